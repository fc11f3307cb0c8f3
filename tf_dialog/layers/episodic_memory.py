"""The episodic memory of the Dynamic Memory Network (Shin and Cha, 2017, section 3.1)."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from tf_dialog.layers.gated_gru import GatedGRU
from tf_dialog.layers.unroll import Sequences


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

    def build(self, facts_shape: tuple[Any, ...]) -> None:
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
        sequences: Sequences,
        question: tf.Tensor,
        return_attention: bool = False,
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        """Returns the last memory, `[B, D]`.

        Args:
            facts: `[S, D]`.
            sequences: The facts before each question.
            question: `[B, D]`.
            return_attention: Whether to return the gates `g` of each step too, `[N, hops]`.
        """
        projected = tf.gather(self.gru.project(facts), sequences.rows)
        read = tf.gather(facts, sequences.rows)

        def compare(probes: tf.Tensor) -> tf.Tensor:
            probes = tf.gather(probes, sequences.owner)
            return tf.concat([read * probes, tf.abs(read - probes)], 1)

        memory, features, attention = question, compare(question), []
        question_terms = self.question_attention(features)
        for hop in range(self.hops):
            features = compare(memory) if hop else features
            hidden = ops.tanh(question_terms + self.memory_attention(features))
            gates = tf.squeeze(self.attention_gate(hidden), 1)
            episode = sequences.last(self.gru.states(projected, sequences, gates))
            memory = self.memory_update(tf.concat([memory, episode], 1))
            attention.append(gates)
        return (memory, tf.stack(attention, 1)) if return_attention else memory

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "hops": self.hops, "attention_units": self.attention_units}
