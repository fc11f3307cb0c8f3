"""The GRU behind every module of the Dynamic Memory Network."""

from typing import Any

import keras
import tensorflow as tf

from tf_dialog.layers.unroll import Sequences, unroll


@keras.saving.register_keras_serializable(package="tf_dialog")
class GatedGRU(keras.layers.Layer):
    """A GRU whose every step is weighted by a gate `g` (Shin and Cha, 2017, equation 4).

        hₜ = gₜ·GRU(xₜ, hₜ₋₁) + (1 − gₜ)·hₜ₋₁

    Without gates, this is a plain GRU. Unlike `keras.layers.GRU`, whose equations it follows, it
    takes sequences of length 0 and never uses cuDNN, so an export runs on any CPU.

    Args:
        units: The width `D` of the state.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, inputs_shape: tuple[int | None, ...]) -> None:
        width = 3 * self.units
        self.kernel = self.add_weight((inputs_shape[-1], width), "glorot_uniform", name="kernel")
        self.recurrent_kernel = self.add_weight(
            (self.units, width), "orthogonal", name="recurrent_kernel"
        )
        self.bias = self.add_weight((width,), "zeros", name="bias")

    def call(
        self, inputs: tf.Tensor, sequences: Sequences, gates: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Returns the last states, `[B, D]`, of sequences of `inputs [S, ...]` with `gates [N]`."""
        projected = tf.gather(self.project(inputs), sequences.rows)
        return sequences.last(self.states(projected, sequences, gates))

    def project(self, inputs: tf.Tensor) -> tf.Tensor:
        """Returns the part of a step that needs no state, `[S, 3D]`."""
        return tf.nn.bias_add(tf.matmul(inputs, self.kernel), self.bias)

    def states(
        self,
        projected: tf.Tensor,
        sequences: Sequences,
        gates: tf.Tensor | None = None,
        initial_state: tf.Tensor | None = None,
    ) -> tf.Tensor:
        """Returns all states, `[B + N, D]`, given the projected input of each step."""
        if initial_state is None:
            initial_state = tf.zeros((tf.size(sequences.order), self.units))
        inputs = [projected] if gates is None else [projected, tf.expand_dims(gates, 1)]
        return unroll(self.step, initial_state, inputs, sequences)

    def step(
        self, state: tf.Tensor, projected: tf.Tensor, gate: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Returns the next state, `[B, D]`."""
        input_keep, input_reset, input_candidate = tf.split(projected, 3, axis=1)
        state_keep, state_reset, state_candidate = tf.split(
            tf.matmul(state, self.recurrent_kernel), 3, axis=1
        )
        keep = tf.sigmoid(input_keep + state_keep)
        reset = tf.sigmoid(input_reset + state_reset)
        candidate = tf.tanh(input_candidate + reset * state_candidate)
        change = (1.0 - keep) * (candidate - state)
        return state + (change if gate is None else gate * change)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
