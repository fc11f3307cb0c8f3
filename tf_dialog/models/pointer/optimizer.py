"""Adam with decoupled weight decay, in a fraction of the ops."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="tf_dialog")
class DecayingAdam(keras.optimizers.Adam):
    """Gives the results of Keras's `AdamW` through TensorFlow's fused kernel.

    Keras spends some forty ops on each weight, which is a third of the time to trace a step.
    """

    def __init__(self, *args: Any, shrinkage: float = 0.0, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.shrinkage = shrinkage

    def build(self, var_list: Sequence[keras.Variable]) -> None:
        super().build(var_list)
        # The optimizer's variables end with the two moments of each weight.
        first = len(self.variables) - 2 * len(var_list)
        self._moments_at = {id(each.value): first + 2 * i for i, each in enumerate(var_list)}

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: tf.Tensor) -> None:
        at = self._moments_at[id(tf.distribute.get_strategy().extended.value_container(variable))]
        mean, square = (moment.value.handle for moment in self.variables[at : at + 2])
        step = tf.cast(self.iterations.value, tf.float32) + 1
        variable.assign_sub(variable * (learning_rate * self.shrinkage), read_value=False)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=mean,
            v=square,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"shrinkage": self.shrinkage}
