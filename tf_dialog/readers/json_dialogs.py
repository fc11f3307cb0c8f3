"""Finds the dialogs in a JSON or JSON Lines file, and hands each to the reader of its format."""

import functools
from collections.abc import Iterator
from typing import Any

from tf_dialog.dialog import Dialog
from tf_dialog.errors import InputError
from tf_dialog.messages import is_rows
from tf_dialog.readers import chat, dstc6, rasa
from tf_dialog.readers.checks import checked
from tf_dialog.readers.files import PathLike, read_json
from tf_dialog.readers.options import ReadOptions

_FORMAT_KEYS = {"messages", "utterances", "events"}


def read_dialogs(path: PathLike, options: ReadOptions) -> Iterator[Dialog]:
    """Yields the dialogs of a file. JSON Lines are read one at a time."""
    answers = functools.cache(lambda: dstc6.read_answers(path, options))
    for index, (place, record) in enumerate(_records(path, options)):
        if key := _bare_list_key(record):
            record = {key: record}
        if not _is_dialog(record):
            raise InputError(
                f'{place}: expected an object with "messages" (chat), "events" (Rasa) or'
                f' "utterances" (DSTC6), got {record!r:.80}'
            )
        if "messages" in record:
            dialogs = [chat.to_dialog(record, index, place)]
        elif "events" in record:
            dialogs = list(rasa.to_dialogs(record, index, place))
        else:
            dialogs = [dstc6.to_dialog(record, answers(), place)]
        for dialog in dialogs:
            yield checked(dialog, place)


def _records(path: PathLike, options: ReadOptions) -> Iterator[tuple[str, Any]]:
    for line, value in read_json(path, options.encoding):
        if isinstance(value, dict) and not _is_dialog(value):
            # An export may wrap its dialogs, as in {"conversations": [...]}.
            lists = [inner for inner in value.values() if is_rows(inner)]
            if len(lists) == 1 and _is_dialog(lists[0][0]):
                value = lists[0]
        if isinstance(value, list) and not _bare_list_key(value):
            for number, item in enumerate(value, 1):
                yield f"{path}, item {number} of the list on line {line}", item
        else:
            yield f"{path}, line {line}", value


def _is_dialog(value: Any) -> bool:
    return isinstance(value, dict) and not _FORMAT_KEYS.isdisjoint(value)


def _bare_list_key(value: Any) -> str | None:
    """Returns "messages" or "events" for one dialog's list that stands with no object around it."""
    if not is_rows(value) or _is_dialog(value[0]):
        return None
    return "messages" if "role" in value[0] else "events" if "event" in value[0] else None
