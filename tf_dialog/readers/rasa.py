"""Rasa trackers: objects that hold a list of `events`."""

from collections.abc import Iterator, Mapping
from typing import Any

from tf_dialog.dialog import ASSISTANT, USER, Dialog, Turn
from tf_dialog.errors import InputError
from tf_dialog.readers.checks import dialog_id

_ROLE_OF_EVENT = {"user": USER, "bot": ASSISTANT, "agent": ASSISTANT}
_FRESH_STARTS = ("session_started", "restart")
_NO_TEXT = "[attachment]"


def to_dialogs(tracker: Mapping[str, Any], index: int, place: str) -> Iterator[Dialog]:
    """Yields a dialog for each session: `id`, then `id#2` and so on.

    Only what was said is read. Actions, slots and intents are the bot's own labels.
    """
    identifier = dialog_id(tracker.get("sender_id", tracker.get("conversation_id", index)), place)
    # Without an id, a tracker's index says nothing of who is in that place in another file.
    customer = str(identifier) if tracker.keys() & {"sender_id", "conversation_id"} else place
    events = tracker["events"]
    if not isinstance(events, list):
        raise InputError(f'{place}: "events" must be a list, not {events!r:.60}')
    sessions: list[list[Turn]] = [[]]
    for number, event in enumerate(events):
        if not isinstance(event, dict) or not isinstance(event.get("event"), str):
            raise InputError(
                f'{place}: events[{number}]: expected an object with "event", got {event!r:.60}'
            )
        kind = event["event"].strip().lower()
        if kind in _FRESH_STARTS:
            sessions.append([])
        elif role := _ROLE_OF_EVENT.get(kind):
            text = _NO_TEXT if event.get("text") is None else event["text"]
            if not isinstance(text, str):
                raise InputError(f'{place}: events[{number}]: "text" is not text: {text!r:.60}')
            sessions[-1].append(Turn(role, text.strip(), len(sessions[-1])))
    for number, turns in enumerate([turns for turns in sessions if turns] or [[]], 1):
        name = identifier if number == 1 else f"{identifier}#{number}"
        yield Dialog(name, tuple(turns), customer=customer)
