"""Chat transcripts: objects that hold a list of `messages`."""

from collections.abc import Mapping
from typing import Any

from tf_dialog.dialog import Dialog
from tf_dialog.errors import InputError
from tf_dialog.messages import flatten
from tf_dialog.readers.checks import dialog_id

_CONVERSATION_KEYS = ("conversation_id", "dialog_id", "session_id", "chat_id", "thread_id")


def to_dialog(record: Mapping[str, Any], index: int, place: str) -> Dialog:
    """Converts one conversation. If it has no id, its index in the file is used."""
    given = (record.get(key) for key in ("id", *_CONVERSATION_KEYS))
    identifier = next((value for value in given if value is not None), index)
    try:
        turns = flatten(record["messages"])
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    for key in sorted(set().union(*record["messages"]).intersection(_CONVERSATION_KEYS)):
        if len({str(message[key]) for message in record["messages"] if key in message}) > 1:
            raise InputError(
                f'{place}: these messages differ in "{key}"; give each conversation an object'
                ' with its own "messages", or save them as CSV'
            )
    return Dialog(dialog_id(identifier, place), turns)
