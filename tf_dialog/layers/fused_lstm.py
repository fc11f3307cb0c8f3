"""An LSTM that runs as one op, for replies in which dispatch costs more than arithmetic."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="tf_dialog")
class FusedLSTM(keras.layers.Layer):
    """Maps `[T, B, D]`, time first, to the state after each step, `[T, B, units]`.

        i, g, f, o = split([x; h] W + b)
        c = sigmoid(f + 1) * c + sigmoid(i) * tanh(g)
        h = sigmoid(o) * tanh(c)

    TensorFlow's own gradient for the op finds the weights' gradient step by step. This one finds
    it in one product at the end, which is several times faster on a CPU.
    """

    def __init__(self, units: int, seed: int | None = None, **kwargs: Any):
        super().__init__(**kwargs)
        self.units, self.seed = units, seed

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        shape = (input_shape[-1] + self.units, 4 * self.units)  # type: ignore[operator]
        self.kernel = self.add_weight(shape, keras.initializers.GlorotUniform(self.seed))
        self.bias = self.add_weight(shape[1:], "zeros")

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        arguments = inputs, tf.convert_to_tensor(self.kernel), tf.convert_to_tensor(self.bias)
        return _differentiable(*arguments) if training else _forward(*arguments).h

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "seed": self.seed}


def _forward(inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Any:
    units = kernel.shape[1] // 4
    start, unused = tf.zeros([tf.shape(inputs)[1], units]), tf.zeros([units])
    return tf.raw_ops.BlockLSTM(
        seq_len_max=tf.shape(inputs, tf.int64)[0],
        x=inputs,
        cs_prev=start,
        h_prev=start,
        w=kernel,
        wci=unused,
        wcf=unused,
        wco=unused,
        b=bias,
        cell_clip=-1.0,
    )


@tf.custom_gradient
def _differentiable(
    inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
) -> tuple[tf.Tensor, Callable]:
    i, cells, f, o, g, squashed, states = _forward(inputs, kernel, bias)
    width, units = inputs.shape[-1], kernel.shape[1] // 4

    def previous(sequence: tf.Tensor) -> tf.Tensor:
        return tf.pad(sequence, [[1, 0], [0, 0], [0, 0]])[:-1]

    def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
        slopes = [
            g * i * (1 - i),
            i * (1 - g * g),
            previous(cells) * f * (1 - f),
            squashed * o * (1 - o),
        ]
        recurrent = tf.transpose(kernel[width:])

        def step(later: tuple[tf.Tensor, ...], now: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, ...]:
            (gates, cell), (state, slope, through, forget) = later, now
            state += tf.matmul(gates, recurrent)
            cell += state * through
            return slope * tf.concat([cell, cell, cell, state], 1), cell * forget

        sequences = (upstream, tf.concat(slopes, 2), o * (1 - squashed * squashed), f)
        last = (tf.zeros_like(sequences[1][0]), tf.zeros_like(upstream[0]))
        gates = tf.reshape(tf.scan(step, sequences, last, reverse=True)[0], [-1, 4 * units])
        joined = tf.reshape(tf.concat([inputs, previous(states)], 2), [-1, width + units])
        return (
            tf.reshape(tf.matmul(gates, kernel[:width], transpose_b=True), tf.shape(inputs)),
            tf.matmul(joined, gates, transpose_a=True),
            tf.reduce_sum(gates, 0),
        )

    return states, gradient
