import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from tf_dialog.layers.episodic_memory import EpisodicMemory
from tf_dialog.layers.gated_gru import GatedGRU
from tf_dialog.layers.gru_decoder import PADDING, GRUDecoder


def dense(layer, x):
    kernel, *bias = layer.get_weights()
    return x @ kernel + sum(bias)


def test_gated_gru_with_a_mask_is_the_keras_gru(normal, randomize):
    inputs, mask = normal(2, 4, 3), np.array([[1, 1, 1, 1], [1, 1, 0, 0]], bool)
    gru = randomize(GatedGRU(5), inputs, mask)
    reference = keras.layers.GRU(5)
    reference.build(inputs.shape)
    kernel, recurrent_kernel, bias = gru.get_weights()
    reference.set_weights([kernel, recurrent_kernel, np.stack([bias, 0 * bias])])
    assert_allclose(gru(inputs, mask)[:, -1], reference(inputs, mask=mask), atol=1e-5)


@pytest.mark.parametrize("length", [0, 2, 4])
def test_episodic_memory_follows_the_equations(normal, randomize, numpy_gru, length):
    facts, question = normal(1, 4, 3), normal(1, 3)
    layer = randomize(EpisodicMemory(hops=2, attention_units=5), facts, question)
    mask = np.arange(4)[None] < length
    memory, attention = layer(facts, question, mask=mask, return_attention=True)

    m = q = question[0]
    gates = np.zeros((2, 4))
    for hop in range(2):
        h = np.zeros(3)
        for turn, c in enumerate(facts[0, :length]):
            hidden = dense(layer.question_attention, np.r_[c * q, abs(c - q)])
            hidden += dense(layer.memory_attention, np.r_[c * m, abs(c - m)])
            g = gates[hop, turn] = 1 / (
                1 + np.exp(-dense(layer.attention_gate, np.tanh(hidden))[0])
            )
            h = g * numpy_gru(layer.gru, c, h) + (1 - g) * h
        m = np.maximum(dense(layer.memory_update, np.r_[m, h]), 0)
    assert m.any()
    assert_allclose(memory[0], m, atol=1e-5)
    assert_allclose(attention[0], gates, atol=1e-5)


def test_episodic_memory_needs_a_hop():
    with pytest.raises(ValueError, match="hops=0"):
        EpisodicMemory(hops=0)


def test_decoder_and_its_step_follow_the_equations(normal, randomize, numpy_gru):
    memory, question, words = normal(2, 3), normal(2, 3), np.array([[4, 1, 2], [3, 2, PADDING]])
    decoder = randomize(GRUDecoder(5, embedding_size=4), memory, question, words)
    scores = decoder(memory, question, words)

    # The same GRU with one kernel for the joined input, as the equation has it.
    joined = GatedGRU(3)
    joined.build((None, 7))
    kernel, *rest = decoder.gru.get_weights()
    joined.set_weights([np.vstack([kernel, *decoder.question_projection.get_weights()]), *rest])
    embeddings = decoder.embedding.get_weights()[0]
    state, a, previous = memory, memory, np.full(2, PADDING)
    for index, word in enumerate(words.T):
        a = numpy_gru(joined, np.hstack([embeddings[previous], question]), a)
        logits = dense(decoder.word_logits, a)
        expected = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
        log_probabilities, state = decoder.step(state, question, previous)
        assert_allclose(log_probabilities, expected, atol=1e-5)
        assert_allclose(scores[:, index], expected[[0, 1], word] * (word != PADDING), atol=1e-5)
        previous = word
