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
_CANDIDATES_SPEC = (tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32))


def batches(
    data: Data,
    featurize: Callable[..., Any],
    batch_size: int,
    seed: int,
    shuffle: bool = True,
    with_candidates: bool = False,
) -> tf.data.Dataset:
    """Returns featurized batches, of known number, in a new order each epoch.

    Args:
        data: Dialogs, which are streamed: memory does not grow with their number.
        featurize: Makes a batch's tensors from `roles`, `texts` and `lengths`.
        batch_size: Dialogs in a batch. Batches of long dialogs hold fewer.
        seed: For the shuffling.
        shuffle: Whether the order of the batches changes.
        with_candidates: Whether `featurize` also gets the texts of the candidates that compete
            with answers, and the dialog of each.
    """
    failures: list[InputError] = []

    def generate() -> Iterator[tuple[np.ndarray, ...]]:
        try:
            for dialogs in _bucketed(data, batch_size, seed):
                padded = turns_lib.pad([dialog.transcript for dialog in dialogs])
                yield (*padded, *_candidates(dialogs)) if with_candidates else padded
        except InputError as error:
            # tf.data would bury the message in one of its own.
            failures.append(error)

    signature = (*turns_lib.BATCH_SPEC, *(_CANDIDATES_SPEC if with_candidates else ()))
    dataset = tf.data.Dataset.from_generator(generate, output_signature=signature)
    featurize = tf.autograph.experimental.do_not_convert(featurize)
    dataset = dataset.prefetch(2).map(featurize, num_parallel_calls=2)
    # What fits in the buffer for shuffling is in memory anyway, and a kill leaves nothing of it.
    is_large = any(
        itertools.islice(_bucketed(data, batch_size, seed), _BATCHES_SHUFFLED_TOGETHER, None)
    )
    cached = _cached_on_disk(dataset) if is_large else dataset.cache()
    count = sum(1 for _ in cached)
    if failures:
        raise failures[0]
    if not count:
        raise InputError("The dialogs hold no assistant turn to learn from or to check against")
    dataset = cached.apply(tf.data.experimental.assert_cardinality(count))
    if shuffle:
        dataset = dataset.shuffle(_BATCHES_SHUFFLED_TOGETHER, seed)
    return dataset.prefetch(2)


def _cached_on_disk(dataset: tf.data.Dataset) -> tf.data.Dataset:
    folder = tempfile.mkdtemp(prefix="tf-dialog-")
    cached = dataset.cache(f"{folder}/batches")
    weakref.finalize(cached, shutil.rmtree, folder, ignore_errors=True)
    return cached


def _bucketed(data: Data, batch_size: int, seed: int) -> Iterator[list[dialog_lib.Dialog]]:
    generator = random.Random(seed)
    answered = (each for each in as_dialogs(data) if any(dialog_lib.replies(each.transcript)))
    buckets = collections.defaultdict(list)
    while window := list(itertools.islice(answered, _DIALOGS_SHUFFLED_TOGETHER)):
        generator.shuffle(window)
        for dialog in window:
            bucket = ((len(dialog.transcript) - 1) // _SHORT).bit_length()
            buckets[bucket].append(dialog)
            if len(buckets[bucket]) >= batch_size >> bucket:
                yield buckets.pop(bucket)
    yield from buckets.values()


def _candidates(dialogs: list[dialog_lib.Dialog]) -> tuple[np.ndarray, np.ndarray]:
    lists = [dialog.candidates if dialog.answer else () for dialog in dialogs]
    texts = np.array([candidate.text for each in lists for candidate in each], object)
    return texts, np.repeat(np.arange(len(lists), dtype=np.int32), list(map(len, lists)))
