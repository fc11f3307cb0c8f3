"""What every layer must do: be saved, train under XLA, and export for any length without it."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from tf_dialog.layers.entity_memory import EntityMemory, EntityMemoryCell
from tf_dialog.layers.episodic_memory import EpisodicMemory
from tf_dialog.layers.gated_gru import GatedGRU
from tf_dialog.layers.gru_decoder import GRUDecoder
from tf_dialog.layers.input_encoder import InputEncoder
from tf_dialog.layers.output_module import OutputModule

# For each layer, how to make it and its inputs' shapes after the batch, with None for time.
LAYERS = {
    "encoder": (lambda: InputEncoder(2), [(None, 4)]),
    "ren": (lambda: EntityMemory(EntityMemoryCell(4, 2)), [(None, 4)]),
    "qdren": (lambda: EntityMemory(EntityMemoryCell(4, 2, "relu", True)), [(None, 4), (4,)]),
    "output": (lambda: OutputModule(3), [(None, 2, 4), (None, 4)]),
    "gru": (lambda: GatedGRU(3), [(None, 4), (None,)]),
    "episodic": (lambda: EpisodicMemory(2, 3), [(None, 4), (4,)]),
    "decoder": (lambda: GRUDecoder(5, 3), [(4,), (4,), (None,)]),
}


@pytest.fixture(params=LAYERS)
def model(request, normal):
    make, shapes = LAYERS[request.param]
    layer = make()
    inputs = [
        keras.Input(shape, dtype="int32" if shape == (None,) else "float32") for shape in shapes
    ]
    model = keras.Model(inputs, layer(*inputs))
    model.set_weights([normal(*weight.shape) for weight in model.weights])
    return model


def batch_for(model, normal, length):
    shapes = [(2, *(size or length for size in each.shape[1:])) for each in model.inputs]
    return [
        np.ones(shape, "int32") if each.dtype == "int32" else normal(*shape)
        for each, shape in zip(model.inputs, shapes, strict=True)
    ]


def test_save_and_load(model, normal, tmp_path):
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    batch = batch_for(model, normal, 3)
    assert_allclose(loaded(batch), model(batch), atol=1e-6)


def test_the_cell_is_saved_inside_a_keras_rnn(normal, tmp_path):
    model = keras.Sequential([keras.Input((None, 4)), keras.layers.RNN(EntityMemoryCell(4, 2))])
    model.set_weights([normal(*weight.shape) for weight in model.weights])
    model.save(tmp_path / "model.keras")
    batch = normal(2, 3, 4)
    assert_allclose(keras.saving.load_model(tmp_path / "model.keras")(batch), model(batch))


def test_xla_gives_every_weight_the_same_gradient(model, normal):
    def gradients(batch):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.sin(model(batch)))
        return [tf.convert_to_tensor(each) for each in tape.gradient(loss, model.weights)]

    batch = batch_for(model, normal, 3)
    compiled = tf.function(gradients, jit_compile=True, autograph=False)(batch)
    for actual, expected in zip(compiled, gradients(batch), strict=True):
        assert_allclose(actual, expected, atol=1e-4)


def test_one_export_takes_any_length(model, normal, tmp_path):
    archive = keras.export.ExportArchive()
    archive.track(model)
    specs = [tf.TensorSpec(each.shape, each.dtype) for each in model.inputs]
    archive.add_endpoint("serve", lambda *batch: model(list(batch)), specs)
    archive.write_out(tmp_path, verbose=False)
    exported = tf.saved_model.load(tmp_path)
    for length in 0, 1, 4:
        batch = batch_for(model, normal, length)
        assert_allclose(exported.serve(*batch), model(batch), atol=1e-5)
