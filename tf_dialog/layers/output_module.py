"""The output module of the Recurrent Entity Network."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from tf_dialog.layers.entity_memory import activation_layer, paper_initializer


@keras.saving.register_keras_serializable(package="tf_dialog")
class OutputModule(keras.layers.Layer):
    """Scores each reply template from the memory blocks `hᵢ` and the question `q`.

        pᵢ = softmax(qᵀhᵢ)
        u = Σᵢ pᵢ·hᵢ
        logits = R·φ(q + H·u)

    Args:
        templates: The number of logits.
        activation: φ, as "prelu" or the name of a Keras activation.
    """

    def __init__(self, templates: int, activation: str = "prelu", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.templates = templates
        self.activation = activation

    def build(self, memory_shape: tuple[Any, ...]) -> None:
        units = memory_shape[-1]
        self.summary_kernel = self.add_weight(
            (units, units), paper_initializer(), name="summary_kernel"
        )
        self.template_kernel = self.add_weight(
            (self.templates, units), paper_initializer(), name="template_kernel"
        )
        self.activate = activation_layer(self.activation, units)

    def call(self, memory: tf.Tensor, question: tf.Tensor) -> tf.Tensor:
        """Maps `memory [B, Z, D]` and `question [B, D]` to logits `[B, templates]`."""
        attention = tf.nn.softmax(ops.sum(memory * ops.expand_dims(question, -2), axis=-1))
        summary = ops.sum(memory * ops.expand_dims(attention, -1), axis=-2)
        total = question + ops.matmul(summary, self.summary_kernel)
        return tf.matmul(self.activate(total), self.template_kernel, transpose_b=True)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "templates": self.templates, "activation": self.activation}
