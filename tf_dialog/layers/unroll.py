"""The one loop that the recurrent layers share."""

from collections.abc import Callable, Sequence

import tensorflow as tf


def unroll(
    step: Callable[..., tf.Tensor], initial_state: tf.Tensor, sequences: Sequence[tf.Tensor]
) -> tf.Tensor:
    """Runs a recurrence, with or without XLA, over a time axis of any length, 0 included.

    Args:
        step: Takes the state and one slice of each sequence, and returns the next state. Slices
            of zeros, which is how a mask or a gate says "padding", must leave the state alone.
        initial_state: `[B, ...]`.
        sequences: Each `[B, T, ...]`.

    Returns:
        `[B, T + 1, ...]`, where index `t` is the state after the first `t` steps.
    """
    # A leading step of padding yields the initial state, and means that the loop is never empty.
    padded = [
        tf.pad(_swap_batch_and_time(sequence), [[1, 0]] + [[0, 0]] * (len(sequence.shape) - 1))
        for sequence in sequences
    ]
    states = tf.scan(lambda state, slices: step(state, *slices), padded, initial_state)
    return _swap_batch_and_time(states)


def _swap_batch_and_time(tensor: tf.Tensor) -> tf.Tensor:
    return tf.transpose(tensor, [1, 0, *range(2, len(tensor.shape))])
