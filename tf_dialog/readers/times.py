"""Puts logged messages in the order of their times, however those are written."""

import contextlib
import datetime
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from tf_dialog.errors import InputError
from tf_dialog.readers.files import PathLike

_NUMBER = re.compile(r"[0-9]+([.,][0-9]+)?")
_DATE_PUNCTUATION = re.compile(r"[-/.,](?=[^:]*\s[0-9]+:|[^:]*$)|\b(at|UTC|GMT)\b")
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%H:%M:%S.%f", "%H:%M:%S %z")
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y")
_DAY_FIRST = (*_PLAIN_DATES, "%d %m %Y", "%d %m %y", "%d %b %y")
_MONTH_FIRST = (*_PLAIN_DATES, "%m %d %Y", "%m %d %y")
_ADVICE = "give its form with --time_format, or keep the file's order with --time_column ''"


class Stamp(NamedTuple):
    """When a message was sent, as written on a line of the file."""

    line: int
    text: str


def time_order(
    conversations: Sequence[Sequence[Stamp]], time_format: str | None, path: PathLike
) -> list[list[int]]:
    """Returns, for each conversation, the indices of its messages from first to last.

    A date such as 01/02/2024 is read both ways, and is an error only if the order depends on it.
    """
    texts = dict.fromkeys(stamp.text for stamps in conversations for stamp in stamps)
    file_order = [list(range(len(stamps))) for stamps in conversations]
    if not any(texts):
        return file_order
    if time_format:
        readings = [_read({text: text for text in texts}, [time_format])]
    else:
        readings = _usual_readings(list(texts))
    orders = [_sort(conversations, times) for times in readings if len(times) == len(texts)]
    if not orders:
        best = max(readings, key=len)
        stamp = min(s for stamps in conversations for s in stamps if s.text not in best)
        raise InputError(
            f"{path}, line {stamp.line}: cannot read the time {stamp.text!r:.60}; {_ADVICE}"
        )
    if not time_format and _read({text: text for text in itertools.islice(texts, 1)}, _CLOCKS):
        orders.append(file_order)  # With no dates, a step back in time may be midnight.
    for stamps, *alternatives in zip(conversations, *orders, strict=True):
        if any(order != alternatives[0] for order in alternatives):
            raise InputError(
                f"{path}, line {stamps[0].line}: the order of this conversation depends on which"
                f" day a time such as {stamps[0].text!r} means; {_ADVICE}"
            )
    return orders[0]


def _usual_readings(texts: Sequence[str]) -> list[dict[str, float]]:
    plain, written = {}, {}
    for text in texts:
        if _NUMBER.fullmatch(text):
            plain[text] = float(text.replace(",", "."))
            continue
        try:
            plain[text] = _seconds(datetime.datetime.fromisoformat(text))
        except ValueError:
            written[text] = " ".join(_DATE_PUNCTUATION.sub(" ", text[:80]).split())
    return [
        plain | _read(written, [f"{d} {c}".strip() for d in (*dates, "") for c in (*_CLOCKS, "")])
        for dates in (_MONTH_FIRST, _DAY_FIRST)
    ]


def _read(texts: dict[str, str], formats: Sequence[str]) -> dict[str, float]:
    """Returns the seconds of each time, as far as the first one that fits no format."""
    times: dict[str, float] = {}
    formats = list(formats)
    for text, cleaned in texts.items():
        for index, form in enumerate(formats):
            with contextlib.suppress(ValueError, re.error):
                times[text] = _seconds(datetime.datetime.strptime(cleaned, form))
                formats.insert(0, formats.pop(index))  # The next time most likely has it too.
                break
        else:
            break
    return times


def _seconds(moment: datetime.datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def _sort(conversations: Sequence[Sequence[Stamp]], times: dict[str, float]) -> list[list[int]]:
    seconds = [[times[stamp.text] for stamp in stamps] for stamps in conversations]
    steps = [after - before for row in seconds for before, after in itertools.pairwise(row)]
    # In an export that lists the newest first, so do the messages of one and the same minute.
    newest_first = max(steps, default=0) <= 0 and any(steps)
    return [
        sorted(range(len(row))[:: -1 if newest_first else 1], key=row.__getitem__)
        for row in seconds
    ]
