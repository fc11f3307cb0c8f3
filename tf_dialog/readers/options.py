"""What a user can tell the readers about their files."""

import dataclasses
from typing import Any


def _option(default: Any, text: str) -> Any:
    return dataclasses.field(default=default, metadata={"help": text})


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line flag of the same name, described in its `metadata["help"]`."""

    encoding: str = _option("utf-8-sig", "The files' text encoding, such as cp1252 or utf-16.")
    conversation_column: str | None = _option(None, "The column that names the conversation.")
    sender_column: str | None = _option(None, "The column that says who wrote the message.")
    text_column: str | None = _option(None, "The column that holds the message.")
    time_column: str | None = _option(None, "The column that orders messages; '' for file order.")
    time_format: str | None = _option(None, "How times are written, as strptime directives.")
    user_senders: tuple[str, ...] = _option((), "Senders who are the user; '*' for all others.")
    assistant_senders: tuple[str, ...] = _option(
        (), "Senders whose replies are learned; '*' for all others."
    )
    ignored_senders: tuple[str, ...] = _option((), "Senders or message types to leave out.")
    key_column: str | None = _option(None, "The catalogue column that names each item.")


DEFAULT_OPTIONS = ReadOptions()
