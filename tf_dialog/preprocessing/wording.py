"""Tells values from words: which matches in replies are plain wording, and which were missed."""

import collections
import re
from collections.abc import Collection, Mapping, Sequence

from tf_dialog.preprocessing.evidence import Evidence, LoggedReply, Mention
from tf_dialog.text.catalogue import NUMBER
from tf_dialog.text.delexicalizer import CONTEXT_WIDTHS

Replies = Mapping[LoggedReply, Sequence[int]]
Words = tuple[str, ...]

_DOMINANT = 0.9
_OFTEN_UNGROUNDED = 0.1
_MOSTLY = 0.8
_MAX_VALUE_WORDS = 8


def fixed_wording(replies: Replies, min_dialogs: int) -> list[tuple[str, str]]:
    """Finds phrases in which a value is just a word, as `(value, phrase)`.

    That is so where hardly any other value stands between those neighbours, and the assistant
    says it whether or not the dialog has brought the value up.
    """
    grounded: collections.Counter[tuple[Words, Words, Words]] = collections.Counter()
    frames: collections.Counter[tuple[Words, Words]] = collections.Counter()
    matched: collections.Counter[tuple[Words, Words, Words]] = collections.Counter()
    for reply, dialogs in replies.items():
        for mention in reply.mentions:
            for left, value, right in _contexts(reply, mention):
                grounded[left, value, right] += len(dialogs) * bool(mention.grounds)
                matched[left, value, right] += len(dialogs)
                frames[left, right] += len(dialogs)

    # A value of one dialog's results is not matched in another, where it is still said.
    said: dict[Words, list[int]] = {left + value + right: [] for left, value, right in matched}
    lengths = collections.defaultdict(set)
    for phrase in said:
        lengths[phrase[0]].add(len(phrase))
    for reply, dialogs in replies.items():
        for start, token in enumerate(reply.tokens):
            for phrase in {
                reply.tokens[start : start + length] for length in lengths.get(token, ())
            }:
                if phrase in said:
                    said[phrase].extend(dialogs)

    fixed = []
    for (left, value, right), count in matched.items():
        dialogs = said[left + value + right]
        ungrounded = len(dialogs) - grounded[left, value, right]
        if (
            (left or right)
            and ungrounded >= max(_OFTEN_UNGROUNDED * len(dialogs), 2)
            and len(dialogs) >= _DOMINANT * (len(dialogs) + frames[left, right] - count)
            and len(set(dialogs)) >= min_dialogs
        ):
            fixed.append((" ".join(value), " ".join(left + value + right)))
    return fixed


def without_fixed(replies: Replies, fixed: Collection[tuple[str, str]]) -> Replies:
    """Returns the replies as the delexicalizer reads them once it knows the fixed wording."""
    fixed = set(fixed)
    merged: dict[LoggedReply, list[int]] = collections.defaultdict(list)
    for reply, dialogs in replies.items():
        parts, mentions = [reply.parts[0]], []
        for mention, following in zip(reply.mentions, reply.parts[1:], strict=True):
            contexts = _contexts(reply, mention)
            if any((" ".join(value), " ".join(a + value + b)) in fixed for a, value, b in contexts):
                parts[-1] += mention.written + following
            else:
                parts.append(following)
                mentions.append(mention)
        merged[reply._replace(parts=tuple(parts), mentions=tuple(mentions))].extend(dialogs)
    return merged


def recurring_values(
    evidence: Evidence, listed_types: Collection[str], min_dialogs: int
) -> list[tuple[str, str]]:
    """Returns the values that recur in calls and results, for types that the catalogue lacks."""
    return [
        (name, value)
        for name, value in evidence.values.recurring(min_dialogs)
        if name not in listed_types
        and len(value.split()) <= _MAX_VALUE_WORDS
        and not re.fullmatch(rf"{NUMBER}|(?i:true|false|null)|\W*|.*[][{{}}\"].*", value)
    ]


def missing_values(evidence: Evidence, replies: Replies, min_dialogs: int) -> list[tuple[str, str]]:
    """Finds users' words that replies repeat, and only ever in the place of a known value."""
    slot_types: dict[tuple[tuple, int], collections.Counter[str]] = collections.defaultdict(
        collections.Counter
    )
    blanked = [(_blanked(reply), reply, dialogs) for reply, dialogs in replies.items()]
    for words, reply, dialogs in blanked:
        places = [place for place, word in enumerate(words) if word is None]
        for place, mention in zip(places, reply.mentions, strict=True):
            slot_types[words, place].update(dict.fromkeys(mention.listed, len(dialogs)))

    uses: collections.Counter[str] = collections.Counter()
    in_slots: dict[str, list[int]] = collections.defaultdict(list)
    types: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    longest = max((len(words) for words, _ in slot_types), default=0)
    for words, _, dialogs in blanked:
        for place, word in enumerate(words):
            if word is None:
                continue
            uses[word] += len(dialogs)
            if 1 < len(words) <= longest:
                found = slot_types.get(((*words[:place], None, *words[place + 1 :]), place))
                if found and max(found.values()) >= min_dialogs:
                    in_slots[word].extend(dialogs)
                    types[word].update(found)
    said = evidence.user_words.counts
    return [
        (max(sorted(types[word]), key=types[word].__getitem__), word)
        for word, dialogs in in_slots.items()
        if len(dialogs) >= _MOSTLY * uses[word]
        and len(set(dialogs)) >= min_dialogs
        and word.replace("_", "").isalpha()
        and min(said[part] for part in word.split("_")) >= len(set(dialogs)) / 2
    ]


def synonyms(evidence: Evidence, replies: Replies, min_dialogs: int) -> list[tuple[str, str]]:
    """Finds users' variants of values: similar words after which the assistant names the value."""
    followed = collections.defaultdict(set)
    assistant_words: collections.Counter[str | None] = collections.Counter()
    for reply, dialogs in replies.items():
        assistant_words.update(dict.fromkeys(_blanked(reply), len(dialogs)))
        for mention in reply.mentions:
            for word in sorted(mention.lookalikes):
                followed[word, mention.written.lower()].update(dialogs)
    return [
        (word, value)
        for (word, value), dialogs in followed.items()
        if len(dialogs) >= max(min_dialogs, evidence.user_words.counts[word] / 2)
        and assistant_words[word] < min_dialogs
    ]


def _blanked(reply: LoggedReply) -> tuple[str | None, ...]:
    words: list[str | None] = list(reply.tokens)
    for mention in reversed(reply.mentions):
        words[mention.start : mention.stop] = [None]
    return tuple(words)


def _contexts(reply: LoggedReply, mention: Mention) -> list[tuple[Words, Words, Words]]:
    start, stop, tokens = mention.start, mention.stop, reply.tokens
    return list(
        dict.fromkeys(
            (tokens[max(start - width, 0) : start], tokens[start:stop], tokens[stop : stop + width])
            for width in CONTEXT_WIDTHS
        )
    )
