"""Keeps a model from forgetting as it goes on learning, without its first dialogs."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf


class Anchors:
    """Ties inherited weights to where they were (L2-SP).

    Weights that are new, or that the first training never moved from zero, are left free, so
    new words, types and templates are learned at full speed.

    Args:
        weights: Just after inheriting.
        fresh: Their values just before.
    """

    def __init__(self, weights: Sequence[keras.Variable], fresh: Sequence[np.ndarray]):
        self._ties = [
            (weight, weight.numpy(), (weight.numpy() != before).astype(np.float32))
            for weight, before in zip(weights, fresh, strict=True)
        ]

    def strain(self) -> tf.Tensor:
        """Returns half the squared distance that the tied weights have moved."""
        return tf.add_n(
            [tf.nn.l2_loss((weight - start) * tied) for weight, start, tied in self._ties]
        )
