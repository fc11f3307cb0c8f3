import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

from tf_dialog.layers.fused_lstm import FusedLSTM


def by_the_equations(inputs, kernel, bias):
    cell = state = tf.zeros([inputs.shape[1], kernel.shape[1] // 4])
    states = []
    for step in tf.unstack(inputs):
        i, g, f, o = tf.split(tf.concat([step, state], 1) @ kernel + bias, 4, 1)
        cell = tf.sigmoid(f + 1) * cell + tf.sigmoid(i) * tf.tanh(g)
        state = tf.sigmoid(o) * tf.tanh(cell)
        states.append(state)
    return tf.stack(states)


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (2, 3, 5, 4), (9, 2, 3, 6)])
def test_values_and_gradients_follow_the_equations(shape):
    steps, batch, width, units = shape
    generator = np.random.default_rng(0)
    inputs = tf.Variable(generator.normal(size=(steps, batch, width)), dtype=tf.float32)
    upstream = tf.constant(generator.normal(size=(steps, batch, units)), tf.float32)
    layer = FusedLSTM(units, seed=0)
    layer.build(inputs.shape)
    layer.bias.assign(generator.normal(size=4 * units))
    sources = [inputs, layer.kernel.value, layer.bias.value]
    with tf.GradientTape(persistent=True) as tape:
        fused = layer(tf.convert_to_tensor(inputs), training=True)
        expected = by_the_equations(*sources)
    assert_allclose(fused, expected, atol=1e-5)
    assert_allclose(layer(tf.convert_to_tensor(inputs)), expected, atol=1e-5)
    gradients = (tape.gradient(states, sources, upstream) for states in (fused, expected))
    for ours, theirs in zip(*gradients, strict=True):
        assert_allclose(ours, theirs, atol=1e-4)


def test_the_cell_is_not_clipped():
    layer, inputs = FusedLSTM(1), tf.constant([[[1.0]]] * 8 + [[[-1.0]]] * 7)
    layer.build(inputs.shape)
    layer.set_weights([np.array([[0, 9, 0, 0], [0] * 4]), np.array([9, 0, 9, 9])])
    assert_allclose(layer(inputs), by_the_equations(inputs, *layer.get_weights()), atol=1e-4)
