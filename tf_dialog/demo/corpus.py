"""A synthetic corpus of bike rentals. Every shop, town, customer and conversation is made up."""

import csv
import functools
import itertools
import json
import math
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tf_dialog.demo.conversation import Conversation, Row
from tf_dialog.demo.phrases import CHOICES

_SHOPS_PER_SEARCH = (0, 2, 2, 3, 3, 3, 3, 4, 4, 4)
_MOST_SHOPS = max(_SHOPS_PER_SEARCH) * math.prod(map(len, CHOICES.values()))
_SYLLABLES = [consonant + vowel for consonant in "bcdfghjklmnprstv" for vowel in "aeiou"]
_ENDINGS = ("l", "ld", "m", "n", "nd", "nt", "r", "rd", "rn", "s", "th", "x")
_TRADES = ("Cycles", "Cycle Works", "Pedal Club", "Spokes & Gears", "Velo", "Wheelhouse")
_STREETS = ("Alder", "Canal", "Foundry", "Kiln", "Larch", "Old Mill", "Orchard", "Quarry")
_STREET_KINDS = ("Lane", "Row", "Street", "Way")


def catalogue(seed: int = 0) -> list[Row]:
    """Returns about 340 shops, keyed by `name`.

    No two of the first 12,000 seeds share a name. Within a catalogue each shop has its own phone
    and address, and the shops that one search finds have different ratings.
    """
    chance = random.Random(seed)
    phones = chance.sample(range(10_000), _MOST_SHOPS)
    house_numbers = chance.sample(range(100, 1000), _MOST_SHOPS)
    rows: list[Row] = []
    for values in itertools.product(*CHOICES.values()):
        for rating in chance.sample(range(25, 50), chance.choice(_SHOPS_PER_SEARCH)):
            index = len(rows)
            street = f"{chance.choice(_STREETS)} {chance.choice(_STREET_KINDS)}"
            rows.append(
                {
                    "name": f"{_coin_word(seed * _MOST_SHOPS + index)} {chance.choice(_TRADES)}",
                    **dict(zip(CHOICES, values, strict=True)),
                    "rating": rating / 10,
                    "phone": f"555-{phones[index]:04d}",
                    "address": f"{house_numbers[index]} {street}",
                }
            )
    return rows


def search(rows: Sequence[Row], arguments: Mapping[str, Any]) -> list[Row]:
    """Returns the rows that match every argument, case aside.

    They come in catalogue order, so that a model has to learn to rank them by rating.
    """
    wanted = {field: str(value).casefold() for field, value in arguments.items()}
    return [
        row
        for row in rows
        if all(str(row.get(field)).casefold() == value for field, value in wanted.items())
    ]


def conversations(
    count: int, seed: int, rows: Sequence[Row] | None = None
) -> Iterator[dict[str, Any]]:
    """Yields chats as `{"id", "messages"}`. A larger count only adds to a smaller one.

    Args:
        count: How many.
        seed: Decides what the customers want and say.
        rows: The shops that the assistant searches; `catalogue()` if not given.
    """
    shops = catalogue() if rows is None else rows
    chance = random.Random(seed)

    @functools.cache
    def find(**arguments: str) -> list[Row]:
        return search(shops, arguments)

    for index in range(count):
        messages = Conversation(chance, lambda arguments: find(**arguments)).play()
        yield {"id": f"synthetic-{seed}-{index}", "messages": messages}


def write(folder: str | os.PathLike[str], count: int = 1000, seed: int = 0) -> None:
    """Writes `count` chats to train.jsonl, a fifth as many to test.jsonl, and catalogue.csv."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    rows = catalogue(seed)
    with open(folder / "catalogue.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    sizes = {"train.jsonl": count, "test.jsonl": math.ceil(count / 5)}
    chats = conversations(sum(sizes.values()), seed, rows)
    for name, size in sizes.items():
        with open(folder / name, "w", encoding="utf-8") as file:
            file.writelines(json.dumps(chat) + "\n" for chat in itertools.islice(chats, size))


def _coin_word(number: int) -> str:
    """Spells a number as a made-up word, a different one for each of six million numbers."""
    # Multiplying by a large prime only reorders the words, so that neighbours look unalike.
    number, ending = divmod(number * 2_750_159, len(_ENDINGS))
    word = _ENDINGS[ending]
    for _ in range(3):
        number, syllable = divmod(number, len(_SYLLABLES))
        word = _SYLLABLES[syllable] + word
    return word.capitalize()
