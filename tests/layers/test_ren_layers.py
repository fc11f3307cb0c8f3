import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from tf_dialog.layers.entity_memory import EntityMemory, EntityMemoryCell
from tf_dialog.layers.input_encoder import InputEncoder
from tf_dialog.layers.output_module import OutputModule
from tf_dialog.layers.unroll import pack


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
    words, splits = normal(7, 4), np.array([0, 5, 5, 7], "int32")
    encoder = randomize(InputEncoder(positions=3), words, splits)
    weighted = words * encoder.get_weights()[0][[0, 1, 2, 2, 2, 0, 1]]
    expected = [weighted[:5].sum(axis=0), np.zeros(4), weighted[5:].sum(axis=0)]
    assert_allclose(encoder(words, splits), expected, atol=1e-5)


def test_encoder_starts_as_a_bag_of_words(normal):
    words = normal(3, 4)
    encoded = InputEncoder()(words, np.array([0, 3], "int32"))
    assert_allclose(encoded[0], words.sum(axis=0), atol=1e-6)


@pytest.mark.parametrize("activation", ["prelu", "relu"])
@pytest.mark.parametrize("question_dependent", [False, True])
def test_memory_and_cell_follow_the_equations(normal, randomize, activation, question_dependent):
    sentences, question = normal(5, 4), normal(3, 4) * question_dependent
    spans = [(1, 3), (2, 2), (0, 5)]
    dialogs = pack(*zip(*spans, strict=True))
    inputs = (sentences, dialogs, question if question_dependent else None)
    cell = EntityMemoryCell(4, 3, activation, question_dependent)
    memories, gates = randomize(EntityMemory(cell), *inputs)(*inputs, return_gates=True)
    for row, (start, stop) in enumerate(spans):
        expected, expected_gates = numpy_memory(cell, sentences[start:stop], question[row])
        places = dialogs.after(row, np.arange(len(expected)))
        assert_allclose(memories.numpy()[places], expected, atol=1e-5)
        expected_gates = np.reshape(expected_gates, (-1, 3))
        assert_allclose(gates[dialogs.owner == row], expected_gates, atol=1e-5)

    if question_dependent:
        sentences = np.hstack([sentences, np.tile(question[2], (5, 1))])
    states = keras.layers.RNN(cell, return_sequences=True)(sentences[None])
    assert_allclose(np.reshape(states, (5, 3, 4)), expected[1:], atol=1e-5)


def test_a_memory_of_zeros_stays_finite():
    memory = EntityMemory(EntityMemoryCell(4, 2))
    inputs = np.zeros((2, 4), "float32"), pack([0], [2])
    memory(*inputs)
    memory.set_weights([np.zeros(weight.shape) for weight in memory.weights])
    assert np.isfinite(memory(*inputs)).all()


def test_wrong_arguments_are_named(normal):
    with pytest.raises(ValueError, match="positions=0"):
        InputEncoder(0)
    with pytest.raises(ValueError, match="must be 4 wide"):
        EntityMemoryCell(4).build((None, 5))
    with pytest.raises(ValueError, match="question_dependent=True"):
        EntityMemory(EntityMemoryCell(4, question_dependent=True))(normal(2, 4), pack([0], [2]))


@pytest.mark.parametrize("activation", ["prelu", "relu"])
def test_output_module_follows_the_equations(normal, randomize, activation):
    memory, question = normal(6, 3, 4), normal(6, 4)
    output = randomize(OutputModule(7, activation), memory, question)
    h, r = output.get_weights()[:2]
    p = np.exp(np.einsum("bzd,bd->bz", memory, question))
    u = np.einsum("bz,bzd->bd", p / p.sum(axis=-1, keepdims=True), memory)
    expected = activate(output, question + u @ h) @ r.T
    assert_allclose(output(memory, question), expected, atol=1e-5)
