"""The input encoder of the Recurrent Entity Network."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops


@keras.saving.register_keras_serializable(package="tf_dialog")
class InputEncoder(keras.layers.Layer):
    """Sums a sentence's word embeddings, each multiplied by a learned vector for its position.

        s = Σᵣ eᵣ ⊙ fᵣ

    The vectors `f` start at one, so training starts from a bag of words. Words past the last
    position all use the last vector: none is dropped, but their order is lost.

    Args:
        positions: How many positions have a vector of their own.
    """

    def __init__(self, positions: int = 32, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if positions < 1:
            raise ValueError(f"`positions` must be at least 1. Received: positions={positions}")
        self.positions = positions

    def build(self, embeddings_shape: tuple[int, ...]) -> None:
        self.position_vectors = self.add_weight(
            name="position_vectors",
            shape=(self.positions, embeddings_shape[-1]),
            initializer="ones",
        )

    def call(self, embeddings: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        """Encodes `[..., L, D]` as `[..., D]`, leaving out words where `mask [..., L]` is false."""
        positions = ops.minimum(tf.range(tf.shape(embeddings)[-2]), self.positions - 1)
        words = embeddings * tf.gather(self.position_vectors, positions)
        if mask is not None:
            words = ops.where(mask[..., None], words, 0.0)
        return ops.sum(words, axis=-2)

    def compute_mask(self, embeddings: tf.Tensor, previous_mask: tf.Tensor | None) -> None:
        """Passes no mask on: a sentence with no words is not always a padded turn."""

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "positions": self.positions}
