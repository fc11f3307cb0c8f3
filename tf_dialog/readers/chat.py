"""Chat transcripts: objects that hold a list of `messages`."""

from collections.abc import Mapping
from typing import Any

from tf_dialog.dialog import Dialog
from tf_dialog.errors import InputError
from tf_dialog.messages import flatten
from tf_dialog.readers.checks import dialog_id

_ID_KEYS = ("id", "conversation_id", "dialog_id", "session_id", "chat_id", "thread_id")


def to_dialog(record: Mapping[str, Any], index: int, place: str) -> Dialog:
    """Converts one conversation. If it has no id, its index in the file is used."""
    identifier = next((record[key] for key in _ID_KEYS if record.get(key) is not None), index)
    try:
        turns = flatten(record["messages"])
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return Dialog(dialog_id(identifier, place), turns)
