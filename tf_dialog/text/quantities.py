"""Reads the number in a value such as "4.5", "$1,200" or "12,5 km", to rank rows by it."""

import tensorflow as tf

QUANTITY = r"[^0-9A-Za-z]{0,2}(?:[A-Z]{3} ?)?[0-9][0-9,]{0,24}(?:\.[0-9]{1,20})? ?[^0-9 ]{0,8}"


def ordinals(values: tf.Tensor) -> tf.Tensor:
    """Maps quantities to int64s in `(0, 2**32)` that sort as they do, and other texts to 0."""
    # ".5" and "0,125" are fractions; any other comma before three digits marks thousands.
    digits = tf.strings.regex_replace(values, r"^[^0-9]*(?:\.|0,)([0-9])", r"0.\1")
    digits = tf.strings.regex_replace(digits, r",([0-9]{3})", r"\1")
    digits = tf.strings.regex_replace(digits, r"[^0-9]*([0-9]+)[.,]?([0-9]*)(?s:.*)", r"\1.\2")
    is_quantity = tf.strings.regex_full_match(values, QUANTITY)
    # The bits of a non-negative float sort as the float does.
    size = tf.bitcast(tf.strings.to_number(tf.where(is_quantity, digits, "0")), tf.int32)
    size = tf.cast(size, tf.int64)
    is_negative = tf.strings.regex_full_match(values, r"[^0-9]*[-−](?s:.*)")
    return tf.where(is_quantity, tf.where(is_negative, -size, size) + 2**31, 0)
