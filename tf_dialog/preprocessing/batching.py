"""The input pipeline: buckets dialogs by length, featurizes them once, and caches the result."""

import collections
import itertools
import random
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf_dialog import dialog as dialog_lib
from tf_dialog.errors import InputError
from tf_dialog.preprocessing.corpus import Data, as_dialogs
from tf_dialog.text import turns as turns_lib

_DIALOGS_SHUFFLED_TOGETHER = 20_000
_BATCHES_SHUFFLED_TOGETHER = 500
# Dialogs up to this long share batches freely, since a mix of kinds trains best.
_SHORT = 256


def batches(
    data: Data, featurize: Callable[..., Any], batch_size: int, seed: int, shuffle: bool = True
) -> tf.data.Dataset:
    """Returns featurized batches, of known number, in a new order each epoch.

    Args:
        data: Dialogs, which are streamed: memory does not grow with their number.
        featurize: Makes a batch's tensors from `roles`, `texts` and `lengths`.
        batch_size: Dialogs in a batch. Batches of long dialogs hold fewer.
        seed: For the shuffling.
        shuffle: Whether the order of the batches changes.
    """
    failures: list[InputError] = []

    def generate() -> Iterator[tuple[np.ndarray, ...]]:
        try:
            yield from map(turns_lib.pad, _bucketed(data, batch_size, seed))
        except InputError as error:
            # tf.data would bury the message in one of its own.
            failures.append(error)

    folder = tempfile.mkdtemp(prefix="tf-dialog-")
    dataset = tf.data.Dataset.from_generator(generate, output_signature=turns_lib.BATCH_SPEC)
    featurize = tf.autograph.experimental.do_not_convert(featurize)
    cached = dataset.prefetch(2).map(featurize, num_parallel_calls=2).cache(f"{folder}/batches")
    weakref.finalize(cached, shutil.rmtree, folder, ignore_errors=True)
    count = sum(1 for _ in cached)
    if failures:
        raise failures[0]
    if not count:
        raise InputError("The dialogs hold no assistant turn to learn from or to check against")
    dataset = cached.apply(tf.data.experimental.assert_cardinality(count))
    if shuffle:
        dataset = dataset.shuffle(_BATCHES_SHUFFLED_TOGETHER, seed)
    return dataset.prefetch(2)


def _bucketed(
    data: Data, batch_size: int, seed: int
) -> Iterator[list[tuple[dialog_lib.Turn, ...]]]:
    generator = random.Random(seed)
    transcripts = (dialog.transcript for dialog in as_dialogs(data))
    answered = (turns for turns in transcripts if any(dialog_lib.replies(turns)))
    buckets = collections.defaultdict(list)
    while window := list(itertools.islice(answered, _DIALOGS_SHUFFLED_TOGETHER)):
        generator.shuffle(window)
        for turns in window:
            bucket = ((len(turns) - 1) // _SHORT).bit_length()
            buckets[bucket].append(turns)
            if len(buckets[bucket]) >= batch_size >> bucket:
                yield buckets.pop(bucket)
    yield from buckets.values()
