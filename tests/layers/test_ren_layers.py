import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tf_dialog.layers.entity_memory import EntityMemory, EntityMemoryCell
from tf_dialog.layers.input_encoder import InputEncoder
from tf_dialog.layers.output_module import OutputModule


def activate(layer, x):
    slope = layer.activate.get_weights()[0] if layer.activation == "prelu" else 0
    return np.where(x > 0, x, slope * x)


def numpy_memory(cell, sentences, question):
    keys, u, v, w, bias = cell.get_weights()[:5]
    memories, gates = [keys], []
    for s in sentences:
        h = memories[-1]
        gates.append(1 / (1 + np.exp(-(h @ s + keys @ s + question @ s))))
        h = h + gates[-1][:, None] * activate(cell, h @ u + keys @ v + s @ w + bias)
        memories.append(h / np.linalg.norm(h, axis=1, keepdims=True))
    return memories, gates


def test_encoder_weights_each_position_and_reuses_the_last(normal, randomize):
    words = normal(2, 3, 5, 4)
    mask = normal(2, 3, 5) > -0.3
    encoder = randomize(InputEncoder(positions=3), words)
    vectors = encoder.get_weights()[0][[0, 1, 2, 2, 2]]
    expected = (words * vectors * mask[..., None]).sum(axis=-2)
    assert_allclose(encoder(words, mask=mask), expected, atol=1e-5)


def test_encoder_starts_as_a_bag_of_words_and_follows_an_embeddings_mask():
    embedding = keras.layers.Embedding(4, 3, mask_zero=True)
    encoded = InputEncoder()(embedding(np.array([[2, 1, 0]])))
    assert_allclose(encoded[0], embedding.get_weights()[0][1:3].sum(axis=0), atol=1e-6)


@pytest.mark.parametrize("activation", ["prelu", "relu"])
@pytest.mark.parametrize("question_dependent", [False, True])
def test_memory_and_cell_follow_the_equations(normal, randomize, activation, question_dependent):
    sentences, question = normal(2, 5, 4), normal(2, 4) * question_dependent
    inputs = (sentences, question) if question_dependent else (sentences,)
    cell = EntityMemoryCell(4, 3, activation, question_dependent)
    memories, gates = randomize(EntityMemory(cell), *inputs)(*inputs, return_gates=True)
    for row in range(2):
        expected_memories, expected_gates = numpy_memory(cell, sentences[row], question[row])
        assert_allclose(memories[row], expected_memories, atol=1e-5)
        assert_allclose(gates[row], expected_gates, atol=1e-5)

    if question_dependent:
        sentences = np.concatenate([sentences, np.repeat(question[:, None], 5, axis=1)], axis=-1)
    states = keras.layers.RNN(cell, return_sequences=True)(sentences)
    assert_allclose(np.reshape(states, (2, 5, 3, 4)), memories[:, 1:], atol=1e-5)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.booleans(), max_size=5))
def test_padded_turns_leave_the_memory_alone(is_turn):
    mask = np.array([is_turn], bool)
    sentences = np.random.default_rng(0).normal(size=(1, len(is_turn), 4)).astype("float32")
    memory = EntityMemory(EntityMemoryCell(4, 2))
    padded, gates = memory(sentences, mask=mask, return_gates=True)
    assert_allclose(padded[:, -1], memory(sentences[:, mask[0]])[:, -1], atol=1e-5)
    assert not gates.numpy()[~mask].any()


def test_a_memory_of_zeros_stays_finite():
    memory = EntityMemory(EntityMemoryCell(4, 2))
    sentences = np.zeros((1, 2, 4), "float32")
    memory(sentences)
    memory.set_weights([np.zeros(weight.shape) for weight in memory.weights])
    assert np.isfinite(memory(sentences)).all()


def test_wrong_arguments_are_named(normal):
    with pytest.raises(ValueError, match="positions=0"):
        InputEncoder(0)
    with pytest.raises(ValueError, match="must be 4 wide"):
        EntityMemory(EntityMemoryCell(4))(normal(1, 2, 5))
    with pytest.raises(ValueError, match="question_dependent=True"):
        EntityMemory(EntityMemoryCell(4, question_dependent=True))(normal(1, 2, 4))


@pytest.mark.parametrize("activation", ["prelu", "relu"])
def test_output_module_follows_the_equations(normal, randomize, activation):
    memory, question = normal(2, 6, 3, 4), normal(2, 6, 4)
    output = randomize(OutputModule(7, activation), memory, question)
    h, r = output.get_weights()[:2]
    p = np.exp(np.einsum("btzd,btd->btz", memory, question))
    u = np.einsum("btz,btzd->btd", p / p.sum(axis=-1, keepdims=True), memory)
    expected = activate(output, question + u @ h) @ r
    assert_allclose(output(memory, question), expected, atol=1e-5)
    assert_allclose(output(memory[:, 0], question[:, 0]), expected[:, 0], atol=1e-5)
