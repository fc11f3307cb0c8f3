"""Checks each row of a request in the graph, so that a bad one fails alone on any server."""

import tensorflow as tf

from tf_dialog import dialog, limits

_REASONS = (
    f"The batch has more than {limits.MAX_BATCH} dialogs",
    "lengths must be between 0 and the number of turns given",
    f"A role is not one of {', '.join(dialog.ROLES)}",
    f"The dialog has more than {limits.MAX_SPOKEN_TURNS} spoken turns",
    f"The dialog has more than {limits.MAX_FACTS} facts and call arguments",
    f"A text is longer than {limits.MAX_TEXT_BYTES} bytes",
    f"The dialog is longer than {limits.MAX_DIALOG_BYTES} bytes",
    f"There are more than {limits.MAX_CANDIDATES} candidates",
    f"A candidate is longer than {limits.MAX_TEXT_BYTES} bytes",
    f"The candidates are longer than {limits.MAX_DIALOG_BYTES} bytes together",
)


def errors(
    roles: tf.Tensor, texts: tf.Tensor, lengths: tf.Tensor, candidates: tf.Tensor | None = None
) -> tf.Tensor:
    """Returns the first thing wrong with each row, or ""."""
    inputs = [roles, texts, lengths] + ([] if candidates is None else [candidates])
    sizes = tf.stack([tf.shape(tensor)[0] for tensor in inputs])
    same_size = tf.raw_ops.Assert(
        condition=tf.reduce_all(tf.equal(sizes, sizes[0])),
        data=[tf.constant("The inputs differ in their first dimension:"), sizes],
        summarize=len(inputs),
    )
    with tf.control_dependencies([same_size]):
        # TF Serving pads each input on its own, so unequal widths must not fail the whole batch.
        width = tf.minimum(tf.shape(roles)[1], tf.shape(texts)[1])
    present = tf.cast(tf.range(width) < tf.expand_dims(lengths, 1), tf.int32)
    is_role = tf.cast(tf.equal(tf.expand_dims(roles[:, :width], 2), dialog.ROLES), tf.int32)
    counts = tf.reduce_sum(is_role * tf.expand_dims(present, 2), 1)
    spoken, facts = tf.reduce_sum(counts[:, :3], 1), tf.reduce_sum(counts[:, 3:], 1)
    broken = [
        tf.fill(tf.shape(lengths), sizes[0] > limits.MAX_BATCH),
        (lengths < 0) | (lengths > width),
        spoken + facts < lengths,
        spoken > limits.MAX_SPOKEN_TURNS,
        facts > limits.MAX_FACTS,
        *_too_long(tf.strings.length(texts[:, :width]) * present),
    ]
    if candidates is not None:
        broken.append(tf.fill(tf.shape(lengths), tf.shape(candidates)[1] > limits.MAX_CANDIDATES))
        broken += _too_long(tf.strings.length(candidates))
    first = tf.where(broken, [[index] for index in range(len(broken))], len(_REASONS))
    return tf.gather([*_REASONS, ""], tf.reduce_min(first, 0))


def _too_long(sizes: tf.Tensor) -> list[tf.Tensor]:
    return [
        tf.reduce_max(sizes, 1) > limits.MAX_TEXT_BYTES,
        tf.reduce_sum(sizes, 1) > limits.MAX_DIALOG_BYTES,
    ]
