"""The episodic memory of the Dynamic Memory Network (Shin and Cha, 2017, section 3.1)."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from tf_dialog.layers.gated_gru import GatedGRU


@keras.saving.register_keras_serializable(package="tf_dialog")
class EpisodicMemory(keras.layers.Layer):
    """Reads the facts `cₜ` several times, each hop attending by what the last one found.

    The memory `m` starts as the question `q`. Each hop, with the same weights and `h₀ = 0`, does:

        zₜ = [cₜ ⊙ q; |cₜ − q|; cₜ ⊙ m; |cₜ − m|]
        gₜ = σ(w·tanh(A·zₜ + a) + b)
        hₜ = gₜ·GRU(cₜ, hₜ₋₁) + (1 − gₜ)·hₜ₋₁
        m ← ReLU(W·[m; h_T] + d)

    Args:
        hops: How many times the facts are read.
        attention_units: The width of the attention gate's hidden layer.
    """

    def __init__(self, hops: int = 3, attention_units: int = 100, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if hops < 1:
            raise ValueError(f"`hops` must be at least 1. Received: hops={hops}")
        self.hops = hops
        self.attention_units = attention_units

    def build(self, facts_shape: tuple[int, ...]) -> None:
        units = facts_shape[-1]
        # A is kept in two halves, so that the question's half is worked out once for all hops.
        self.question_attention = keras.layers.Dense(self.attention_units)
        self.memory_attention = keras.layers.Dense(self.attention_units, use_bias=False)
        self.attention_gate = keras.layers.Dense(1, "sigmoid")
        self.gru = GatedGRU(units)
        self.memory_update = keras.layers.Dense(units, "relu")
        for layer in self.question_attention, self.memory_attention, self.memory_update:
            layer.build((None, 2 * units))
        self.attention_gate.build((None, self.attention_units))
        self.gru.build(facts_shape)

    def call(
        self,
        facts: tf.Tensor,
        question: tf.Tensor,
        mask: tf.Tensor | None = None,
        return_attention: bool = False,
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        """Returns the last memory, `[B, D]`.

        Args:
            facts: `[B, T, D]`, one for each turn before the question.
            question: `[B, D]`.
            mask: `[B, T]`, false at padded turns, which get no attention.
            return_attention: Whether to return the gates `g` too, `[B, hops, T]`.
        """
        projected = self.gru.project(facts)
        question_terms = self.question_attention(_features(facts, question))
        memory, attention = question, []
        for _ in range(self.hops):
            hidden = ops.tanh(question_terms + self.memory_attention(_features(facts, memory)))
            gates = self.attention_gate(hidden)[..., 0]
            if mask is not None:
                gates = ops.where(mask, gates, 0.0)
            episode = self.gru.states(projected, gates)[:, -1]
            memory = self.memory_update(ops.concatenate([memory, episode], axis=-1))
            attention.append(gates)
        return (memory, ops.stack(attention, axis=1)) if return_attention else memory

    def compute_mask(self, facts: tf.Tensor, previous_mask: tf.Tensor | None) -> None:
        """Passes no mask on: the memory has no time axis."""

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "hops": self.hops, "attention_units": self.attention_units}


def _features(facts: tf.Tensor, probe: tf.Tensor) -> tf.Tensor:
    probe = probe[:, None]
    return ops.concatenate([facts * probe, ops.abs(facts - probe)], axis=-1)
