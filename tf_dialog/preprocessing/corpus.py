"""Walks through training dialogs in batches, and counts what recurs among them."""

import collections
import concurrent.futures
import dataclasses
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, Generic, TypeAlias, TypeVar

import tensorflow as tf

from tf_dialog.dialog import Dialog, Turn
from tf_dialog.text import turns as turns_lib

Data: TypeAlias = Iterable[Dialog] | tf.data.Dataset
Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")

_AHEAD = 2
_TURNS_IN_A_BATCH = 30_000
_PADDED_TURNS_IN_A_BATCH = 500_000


def as_dialogs(data: Data) -> Iterable[Dialog]:
    """Takes dialogs, or the unbatched examples of a dataset that one of our builders made."""
    if isinstance(data, tf.data.Dataset):
        return map(Dialog.from_example, data.as_numpy_iterator())
    if isinstance(data, Iterator):
        raise TypeError(f"Dialogs are read more than once: pass a list, not {data!r}")
    return data


def mapped_ahead(function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """`map` on threads, a few items ahead, so that TensorFlow's ops run while Python does."""
    pending: collections.deque[concurrent.futures.Future[Result]] = collections.deque()
    with concurrent.futures.ThreadPoolExecutor(_AHEAD) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def analysed(data: Data, analyse: Callable[..., Any]) -> Iterator[tuple[list[Turn], Any]]:
    """Yields batches as their turns, end to end, and what `analyse` makes of them in NumPy.

    A dialog that stands twice in the data, with the same id, is one dialog.
    """

    def run(batch: list[tuple[Turn, ...]]) -> tuple[list[Turn], Any]:
        result = tf.nest.map_structure(lambda x: x.numpy(), analyse(*turns_lib.pad(batch)))
        return list(itertools.chain.from_iterable(batch)), result

    return mapped_ahead(run, _distinct_batches(data))


def _distinct_batches(data: Data) -> Iterator[list[tuple[Turn, ...]]]:
    seen: set[int] = set()
    batch: list[tuple[Turn, ...]] = []
    total = longest = 0
    for dialog in as_dialogs(data):
        turns = dialog.transcript
        identity = hash((dialog.id, turns))
        if identity in seen:
            continue
        seen.add(identity)
        padded = max(longest, len(turns)) * (len(batch) + 1)
        if total > _TURNS_IN_A_BATCH or padded > _PADDED_TURNS_IN_A_BATCH:
            yield batch
            batch, total, longest = [], 0, 0
        batch.append(turns)
        total, longest = total + len(turns), max(longest, len(turns))
    if batch:
        yield batch


@dataclasses.dataclass
class Tally(Generic[Item]):
    """Counts the different dialogs that items occur in, which is what privacy is judged by."""

    counts: collections.Counter[Item] = dataclasses.field(default_factory=collections.Counter)

    def add(self, dialogs: Iterable[int], items: Iterable[Item]) -> None:
        """Adds one batch of occurrences. A dialog must not be spread over two calls."""
        self.counts.update(item for _, item in dict.fromkeys(zip(dialogs, items, strict=True)))

    def recurring(self, min_dialogs: int) -> list[Item]:
        """Returns the items of at least `min_dialogs` dialogs, commonest first."""
        return [item for item, count in self.counts.most_common() if count >= min_dialogs]


def grown(known: list[Item], found: Iterable[Item]) -> list[Item]:
    """Appends what is new, so that known items keep their indices."""
    return list(dict.fromkeys([*known, *found]))
