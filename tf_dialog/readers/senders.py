"""Who a help desk's senders are, and which of its rows are not messages."""

import fnmatch
import re

from tf_dialog.dialog import ASSISTANT, USER
from tf_dialog.readers.options import ReadOptions
from tf_dialog.readers.table import simplify

IGNORED = "ignored"

_USUAL_SENDERS = {
    USER: "user customer client visitor enduser contact lead requester guest caller consumer"
    " human inbound incoming in",
    ASSISTANT: "assistant agent admin operator support supportagent staff teammate rep"
    " representative advisor bot chatbot ai outbound outgoing out",
    IGNORED: "system note privatenote internalnote internal private event activity assignment"
    " automation trigger workflow",
}
_ROLE_OF_SENDER = {name: role for role, names in _USUAL_SENDERS.items() for name in names.split()}
_NOT_A_MESSAGE = re.compile(
    "note|private|internal|whisper|draft|assign|activity|^system|^event|event$"
    "|(changed|added|removed|updated|joined|closed|opened|resolved|snoozed|transferred)$"
    # These are whole names only, since a ticket's type may be "order status" or "exchange".
    "|^(tag|transfer|snooze|(re)?open|close|join|leave|(status|priority)?change|status(update)?)$"
)
_EVERYONE_ELSE = "*"


def role_of(sender: str, options: ReadOptions) -> str | None:
    """Returns `USER`, `ASSISTANT`, `IGNORED`, or None for a sender that nothing accounts for."""
    given = {
        IGNORED: options.ignored_senders,
        USER: options.user_senders,
        ASSISTANT: options.assistant_senders,
    }
    for role, patterns in given.items():
        if _matches(sender, patterns):
            return role
    others = next((role for role, patterns in given.items() if _EVERYONE_ELSE in patterns), None)
    return _ROLE_OF_SENDER.get(simplify(sender), others)


def is_note_or_event(kind: str, options: ReadOptions) -> bool:
    """Whether a row's type or visibility says that the customer never saw it as a message."""
    return bool(_NOT_A_MESSAGE.search(simplify(kind))) or _matches(kind, options.ignored_senders)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    name = name.casefold()
    return any(
        name == pattern or fnmatch.fnmatchcase(name, pattern)
        for pattern in map(str.casefold, patterns)
        if pattern != _EVERYONE_ELSE
    )
