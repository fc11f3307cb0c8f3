"""Weights for layers that work on flat tables, in few ops and reproducibly from a seed."""

from typing import Any

import keras
import tensorflow as tf


class Affine(keras.layers.Layer):
    """A dense layer for matrices, built at once."""

    def __init__(self, inputs: int, outputs: int, seed: int):
        super().__init__()
        self.kernel = self.add_weight((inputs, outputs), keras.initializers.GlorotUniform(seed))
        self.bias = self.add_weight((outputs,), "zeros")
        self.built = True

    def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(tf.matmul(inputs, self.kernel), self.bias)


class Weighted(keras.layers.Layer):
    """A layer whose weights are made in `__init__`, since the inventory fixes their shapes."""

    def __init__(self, seed: int, **kwargs: Any):
        super().__init__(**kwargs)
        self.seed = seed
        self.built = True

    def table(self, rows: int, width: int, deviation: float = 0.0) -> keras.Variable:
        return self.add_weight(
            (rows, width), keras.initializers.RandomNormal(0, deviation, self._next_seed())
        )

    def dense(self, inputs: int, outputs: int) -> Affine:
        return Affine(inputs, outputs, self._next_seed())

    def rows(self, table: keras.Variable, ids: tf.Tensor) -> tf.Tensor:
        # The reshape makes the gradient dense, which Adam applies faster for tables this small.
        return tf.gather(tf.reshape(table, table.shape), ids)

    def uniform(self, like: tf.Tensor) -> tf.Tensor:
        return tf.random.uniform(tf.shape(like), seed=self._next_seed())

    def drop(self, inputs: tf.Tensor, rate: float, training: bool) -> tf.Tensor:
        return tf.nn.dropout(inputs, rate, seed=self._next_seed()) if training and rate else inputs

    def _next_seed(self) -> int:
        self.seed = (self.seed * 48271 + 11) % (2**31 - 1)
        return self.seed
