"""Plays out one synthetic conversation: a customer who acts by chance, an assistant by rule."""

import json
import random
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tf_dialog.demo import phrases

Row = dict[str, Any]
SEARCH_TOOL = "search_shops"
BOOKING_TOOL = "book_bike"


class Conversation:
    """Writes chat messages in which each assistant turn follows from those before it.

    Args:
        chance: The source of the customer's choices.
        find: Returns the shops that match a value for each of `phrases.CHOICES`.
    """

    def __init__(self, chance: random.Random, find: Callable[[Row], list[Row]]) -> None:
        self._chance = chance
        self._find = find
        self._wanted: dict[str, str] = {}
        self._messages: list[dict[str, Any]] = []
        self._types_casually = self._happens(0.25)

    def play(self) -> list[dict[str, Any]]:
        """Returns the messages, from the greeting to the farewell."""
        self._open()
        self._gather_choices()
        if shop := self._choose_shop():
            self._book(shop)
        self._user(phrases.GOODBYES)
        self._assistant(phrases.FAREWELL)
        return self._messages

    def _open(self) -> None:
        greeting = ""
        if self._happens(0.4):
            self._user(phrases.GREETINGS)
            self._assistant(phrases.WELCOME)
        elif self._happens(0.5):
            greeting = self._chance.choice(phrases.GREETINGS) + " "
        details = ""
        count = self._chance.randint(0, len(phrases.CHOICES))
        for field in self._chance.sample(list(phrases.CHOICES), count):
            self._wanted[field] = self._other_value(field)
            details += self._chance.choice(phrases.DETAILS[field]).format(self._wanted[field])
        self._user([greeting + self._chance.choice(phrases.REQUESTS).format(details)])

    def _gather_choices(self) -> None:
        for field in phrases.CHOICES:
            while field not in self._wanted:
                self._assistant(phrases.ASK[field])
                self._maybe_hesitate(field)
                if self._wanted and self._happens(0.1):
                    self._change_mind()
                else:
                    self._wanted[field] = new = self._other_value(field)
                    self._user(phrases.ANSWERS, new=new, old=self._other_value(field))

    def _choose_shop(self) -> Row | None:
        """Searches until the customer takes a shop, or gives up."""
        while True:
            arguments = {field: self._wanted[field] for field in phrases.CHOICES}
            shops = self._find(arguments)
            self._call(SEARCH_TOOL, arguments, shops)
            for rank, shop in enumerate(sorted(shops, key=lambda row: -float(row["rating"]))):
                self._assistant(phrases.OFFER_NEXT if rank else phrases.OFFER_BEST, shop)
                self._maybe_ask_about(shop, 0.15)
                self._maybe_hesitate()
                if self._happens(0.15):
                    break
                if self._happens(0.55):
                    self._user(phrases.ACCEPTS, **shop)
                    return shop
                self._user(phrases.DECLINES, **shop)
            else:
                self._assistant(phrases.NOTHING_LEFT if shops else phrases.NOTHING_FOUND)
                if self._happens(0.3):
                    return None
            self._change_mind()

    def _book(self, shop: Row) -> None:
        self._assistant(phrases.ASK_CODE)
        self._maybe_hesitate()
        letters = "".join(self._chance.choices(string.ascii_uppercase, k=2))
        code = f"{letters}{self._chance.choice(('', '-'))}{self._chance.randrange(1000, 100_000)}"
        self._user(phrases.CODES, code)
        self._call(BOOKING_TOOL, {"name": shop["name"], "member": code}, {"status": "confirmed"})
        self._assistant(phrases.BOOKED, shop)
        self._maybe_ask_about(shop, 0.4)

    def _change_mind(self) -> None:
        field = self._chance.choice(list(self._wanted))
        old, self._wanted[field] = self._wanted[field], self._other_value(field)
        self._user(phrases.CHANGES, new=self._wanted[field], old=old)

    def _maybe_hesitate(self, field: str | None = None) -> None:
        if not self._happens(0.12):
            return
        if field and self._happens(0.5):
            self._user([self._chance.choice(phrases.MUSINGS).format(self._other_value(field))])
        else:
            self._user(phrases.HESITATIONS)
        self._assistant(phrases.WAIT)

    def _maybe_ask_about(self, shop: Row, probability: float) -> None:
        for field in self._chance.sample(list(phrases.QUESTIONS), len(phrases.QUESTIONS)):
            if self._happens(probability):
                self._user(phrases.QUESTIONS[field], **shop)
                self._assistant(phrases.TELL[field], shop)

    def _other_value(self, field: str) -> str:
        current = self._wanted.get(field)
        return self._chance.choice([value for value in phrases.CHOICES[field] if value != current])

    def _happens(self, probability: float) -> bool:
        return self._chance.random() < probability

    def _user(self, wordings: Sequence[str], code: str = "", **values: Any) -> None:
        # The code goes in last, since a tool call has to copy it exactly as it was typed.
        text = self._chance.choice(wordings).format(code="{code}", **values)
        text = text[0].upper() + text[1:]
        if self._happens(0.2):
            text = self._chance.choice(phrases.FILLERS) + text
        if self._types_casually:
            text = text.lower().rstrip(".!?")
        self._messages.append({"role": "user", "content": text.replace("{code}", code)})

    def _assistant(self, wording: str, shop: Mapping[str, Any] | None = None) -> None:
        self._messages.append({"role": "assistant", "content": wording.format_map(shop or {})})

    def _call(self, name: str, arguments: Row, result: Row | list[Row]) -> None:
        call_id = f"call_{len(self._messages)}"
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": call_id, "type": "function", "function": function}
        self._messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)},
        ]
