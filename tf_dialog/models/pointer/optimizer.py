"""Adam with decoupled weight decay, in a fraction of the ops."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="tf_dialog")
class DecayingAdam(keras.optimizers.Adam):
    """Keras's own `weight_decay` works the learning rate's schedule out again for each weight,
    which takes a quarter of the time to trace a step. This uses the rate that it is given."""

    def __init__(self, *args: Any, shrinkage: float = 0.0, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.shrinkage = shrinkage

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: tf.Tensor) -> None:
        self.assign_sub(variable, variable * (learning_rate * self.shrinkage))
        super().update_step(gradient, variable, learning_rate)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"shrinkage": self.shrinkage}
