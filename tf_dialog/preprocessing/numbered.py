"""Learns the vocabulary and the numbered templates that REN and the DMN work with."""

import collections
import dataclasses
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_dialog.dialog import Turn
from tf_dialog.knowledge_base import KnowledgeBase
from tf_dialog.preprocessing import corpus
from tf_dialog.preprocessing import symbols as symbols_lib
from tf_dialog.preprocessing.base import BasePreprocessor, find_filler
from tf_dialog.preprocessing.numbered_tables import FIRST_WORD, NumberedTables, spell
from tf_dialog.preprocessing.symbols import Candidates, Symbols
from tf_dialog.text import lexicalizer
from tf_dialog.text import queries as queries_lib
from tf_dialog.text import turns as turns_lib
from tf_dialog.text.delexicalizer import History, Parsed
from tf_dialog.text.numbering import Lookup
from tf_dialog.text.queries import Queries
from tf_dialog.text.templates import MAX_SLOTS, Slot, Template

MAX_NUMBER = 100
MAX_DUMMIES = 2_000
_QUERY_SHARE = 0.2


class Reading(NamedTuple):
    """A batch's turns as sentences of symbols, and its lookup tables."""

    symbols: Symbols
    lookup: Lookup


@keras.saving.register_keras_serializable(package="tf_dialog")
class NumberedPreprocessor(BasePreprocessor[NumberedTables]):
    """Recorded delexicalization: each value becomes its type and its order of appearance.

    Args:
        knowledge_base: The entities known beforehand, if any.
        min_dialogs: How many dialogs must have a word, a type or a template, its numbers aside.
        delexicalize: If not, values are words like any other and each reply is a template.
    """

    match_numbers = False

    def __init__(
        self,
        knowledge_base: KnowledgeBase | None = None,
        min_dialogs: int = 3,
        delexicalize: bool = True,
    ):
        super().__init__(knowledge_base, min_dialogs)
        self.delexicalize = delexicalize

    @property
    def vocabulary_size(self) -> int:
        return FIRST_WORD + len(self.inventory.words)

    def read(self, history: History) -> Reading:
        return Reading(*symbols_lib.read_turns(self._chosen(history)))

    def read_candidates(
        self, parsed: Parsed, lists: tf.Tensor, group: tf.Tensor, queries: Queries, lookup: Lookup
    ) -> Candidates:
        parsed = parsed if self.delexicalize else symbols_lib.without_mentions(parsed)
        return symbols_lib.read_candidates(parsed, lists, group, queries, lookup)

    def _chosen(self, history: History) -> History:
        return history if self.delexicalize else symbols_lib.without_values(history)

    def _learn(self, data: corpus.Data) -> None:
        delexicalizer = self.delexicalizer

        @tf.function(input_signature=turns_lib.BATCH_SPEC, autograph=False)
        def analyse(*batch: tf.Tensor) -> tuple:
            history = self._chosen(delexicalizer(*batch))
            symbols, lookup = symbols_lib.read_turns(history)
            sentences = symbols.joined(symbols.text), symbols.joined(symbols.bare)
            return history, symbols, lookup, queries_lib.before_replies(history).turn, *sentences

        counts = _Counts(self.min_dialogs)
        for turns, owners, (history, symbols, lookup, replies, *sentences) in corpus.analysed(
            data, analyse.get_concrete_function()
        ):
            counts.add_symbols(owners, symbols, lookup)
            counts.add_others(turns, owners, history, sentences[1])
            counts.add_replies(turns, owners, history, symbols, lookup, replies, *sentences)

        known, least = self.inventory, self.min_dialogs
        types = counts.types.recurring()
        words = [word.decode() for word in counts.words.recurring()] + [
            symbols_lib.PLACEHOLDER.format(name.decode(), number + 1)
            for name in types
            for number in range(min(counts.highest[name], MAX_NUMBER))
        ]
        dummies = [dummy.decode() for dummy in counts.dummies.recurring()[:MAX_DUMMIES]]
        self.inventory = dataclasses.replace(
            known,
            words=corpus.grown(known.words, words),
            types=corpus.grown(known.types, map(bytes.decode, types)),
            templates=_grown_templates(known.templates, counts.templates(least)),
            dummies=corpus.grown(known.dummies, dummies),
            filler=known.filler or find_filler(counts.user_texts, counts.user_turns),
        )

    def _make_tables(self) -> NumberedTables:
        return NumberedTables(self.inventory)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"delexicalize": self.delexicalize}


class _Counts:
    """What the training dialogs hold. Sentences are keyed by their joined symbols."""

    def __init__(self, min_dialogs: int):
        self.words: corpus.Tally[bytes] = corpus.Tally(min_dialogs)
        self.types: corpus.Tally[bytes] = corpus.Tally(min_dialogs)
        self.dummies: corpus.Tally[bytes] = corpus.Tally(min_dialogs)
        self.wordings: corpus.Tally[bytes] = corpus.Tally(min_dialogs)
        self.replies: corpus.Tally[tuple[bytes, bytes]] = corpus.Tally(min_dialogs)
        self.user_texts: corpus.Tally[str] = corpus.Tally(min_dialogs)
        self.user_turns: collections.Counter[str] = collections.Counter()
        self.highest: collections.Counter[bytes] = collections.Counter()
        self.before_results: collections.Counter[bytes] = collections.Counter()
        self.spellings: dict[bytes, collections.Counter[Template]] = collections.defaultdict(
            collections.Counter
        )

    def add_symbols(self, owners: np.ndarray, symbols: Symbols, lookup: Lookup) -> None:
        is_word = symbols.row < 0
        self.words.add(owners[symbols.sentence[is_word]].tolist(), symbols.text[is_word])
        self.types.add(owners[lookup.turn].tolist(), lookup.type_name)
        for name, number in set(zip(lookup.type_name, lookup.number.tolist(), strict=True)):
            self.highest[name] = max(self.highest[name], number)

    def add_others(
        self, turns: list[Turn], owners: np.ndarray, history: History, bare: np.ndarray
    ) -> None:
        roles = history.turns.role
        others = np.isin(roles, [turns_lib.USER, turns_lib.TOOL])
        self.dummies.add(owners[others].tolist(), bare[others])
        users = np.flatnonzero(roles == turns_lib.USER)
        texts = [turns[turn].text for turn in users]
        self.user_texts.add(owners[users].tolist(), texts)
        self.user_turns.update(texts)

    def add_replies(
        self,
        turns: list[Turn],
        owners: np.ndarray,
        history: History,
        symbols: Symbols,
        lookup: Lookup,
        replies: np.ndarray,
        numbered: np.ndarray,
        bare: np.ndarray,
    ) -> None:
        steps = history.steps
        answered = (steps.role == turns_lib.TOOL) & (steps.number > 0)
        before_results = set(steps.turn[np.flatnonzero(answered) - 1].tolist())
        cuts = lexicalizer.cut(history.turns.body, history.parsed, replies)
        dialogs, keys = [], []
        for turn, parts in zip(replies.tolist(), cuts, strict=True):
            start, stop = symbols.splits[turn : turn + 2]
            if history.turns.role[turn] == turns_lib.CALL:
                key = symbols.text[start], symbols.text[start]
                template = Template(tool=turns[turn].text.partition("\t")[0])
            else:
                rows = [row for row in symbols.row[start:stop].tolist() if row >= 0]
                # A reply that is the first to name a value could never be filled in.
                if start == stop or len(rows) > MAX_SLOTS or turn in lookup.turn[rows]:
                    continue
                key = numbered[turn], bare[turn]
                slots = (Slot(lookup.type_name[r].decode(), int(lookup.number[r])) for r in rows)
                template = Template(tuple(map(bytes.decode, parts)), tuple(slots))
            self.spellings[key[0]][template] += 1
            self.before_results[key[1]] += turn in before_results
            dialogs.append(owners[turn])
            keys.append(key)
        self.replies.add(dialogs, keys)
        self.wordings.add(dialogs, (wording for _, wording in keys))

    def templates(self, min_dialogs: int) -> list[Template]:
        found = []
        for (numbered, wording), dialogs in self.replies.counts.most_common():
            [(template, _)] = self.spellings[numbered].most_common(1)
            uses = self.wordings.counts[wording]
            if uses >= min_dialogs and all(slot.number <= MAX_NUMBER for slot in template.slots):
                is_query = self.before_results[wording] >= _QUERY_SHARE * uses
                found.append(dataclasses.replace(template, dialogs=dialogs, is_query=is_query))
        return found


def _grown_templates(known: list[Template], found: list[Template]) -> list[Template]:
    """Appends the new templates. One that is known in another case or spacing is not new."""
    sentences = set(map(tuple, spell(known)))
    pairs = zip(found, spell(found), strict=True)
    return known + [template for template, symbols in pairs if tuple(symbols) not in sentences]
