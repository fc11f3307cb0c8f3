"""The answer module of the Dynamic Memory Network."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from tf_dialog.layers.gated_gru import GatedGRU

PADDING = 0  # Also stands for "no word yet" at the start of a reply.


@keras.saving.register_keras_serializable(package="tf_dialog")
class GRUDecoder(keras.layers.Layer):
    """Writes a reply word by word, from the memory `m` and the question `q`.

        a₀ = m
        aₜ = GRU([E·yₜ₋₁; q], aₜ₋₁)
        P(yₜ) = softmax(W·aₜ + b)

    Calling the layer scores given replies; `step` is for searching for one. The caller ends each
    reply with a word of its own choice, so that the decoder learns where to stop.

    Args:
        vocabulary_size: The number of word ids `V`, `PADDING` included.
        embedding_size: The width of `E`.
    """

    def __init__(self, vocabulary_size: int, embedding_size: int = 100, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.embedding_size = embedding_size

    def build(self, memory_shape: tuple[int, ...]) -> None:
        units = memory_shape[-1]
        self.embedding = keras.layers.Embedding(self.vocabulary_size, self.embedding_size)
        self.gru = GatedGRU(units)
        # The question's share of the GRU's input is the same for each word, so it is kept apart.
        self.question_projection = keras.layers.Dense(3 * units, use_bias=False)
        self.word_logits = keras.layers.Dense(self.vocabulary_size)
        self.embedding.build((None,))
        self.gru.build((None, self.embedding_size))
        self.question_projection.build(memory_shape)
        self.word_logits.build(memory_shape)

    def call(self, memory: tf.Tensor, question: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
        """Scores replies by teacher forcing.

        Args:
            memory: `[B, D]`.
            question: `[B, D]`.
            words: `[B, L]` word ids, followed by `PADDING`.

        Returns:
            `[B, L]`, each word's log-probability given those before it, and zero at padding.
        """
        is_word = ops.not_equal(words, PADDING)
        previous = tf.pad(words, [[0, 0], [1, 0]], constant_values=PADDING)[:, :-1]
        projected = self._project(previous) + self.question_projection(question)[:, None]
        logits = self.word_logits(self.gru.states(projected, is_word, memory)[:, 1:])
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(words, logits)
        return ops.where(is_word, -losses, 0.0)

    def step(
        self, state: tf.Tensor, question: tf.Tensor, previous: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Takes one step of a search, on a layer that is built.

        Args:
            state: `[B, D]`; the memory, at the first step.
            question: `[B, D]`.
            previous: `[B]`, the word chosen last; `PADDING`, at the first step.

        Returns:
            The log-probabilities of the next word, `[B, V]`, and the next state.
        """
        state = self.gru.step(state, self._project(previous) + self.question_projection(question))
        return ops.log_softmax(self.word_logits(state)), state

    def _project(self, words: tf.Tensor) -> tf.Tensor:
        return self.gru.project(self.embedding(words))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary_size": self.vocabulary_size,
            "embedding_size": self.embedding_size,
        }
