"""Describes the turns of a batch for the encoder, as integers."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog import dialog
from tf_dialog.preprocessing.tables import Tables
from tf_dialog.text import flat, tokenizer
from tf_dialog.text.delexicalizer import History
from tf_dialog.text.turns import ASSISTANT, USER

KINDS = 2 * len(dialog.ROLES)
_STRANGE_SHARE = 0.4


class Inputs(NamedTuple):
    """A batch for the encoder. A sentence that occurs several times is listed once.

    Attributes:
        words, affixes, kinds, sentences: For each unit of the distinct sentences: its word, its
            affixes, twice its role plus one for a value, and its sentence.
        typed_units, types: The types of those units.
        sentence_count: Including sentences with no unit.
        turn_sentences, turn_steps: For each turn.
        step_dialogs, step_numbers, step_roles: For each step.
        step_templates: The template of a reply, or the number of templates.
        size: The number of dialogs.
    """

    words: tf.Tensor
    affixes: tf.Tensor
    kinds: tf.Tensor
    sentences: tf.Tensor
    typed_units: tf.Tensor
    types: tf.Tensor
    sentence_count: tf.Tensor
    turn_sentences: tf.Tensor
    turn_steps: tf.Tensor
    step_dialogs: tf.Tensor
    step_numbers: tf.Tensor
    step_roles: tf.Tensor
    step_templates: tf.Tensor
    size: tf.Tensor


class Described(NamedTuple):
    """`Inputs`, each original unit's place among its units, and which steps are gibberish."""

    inputs: Inputs
    places: tf.Tensor
    is_strange: tf.Tensor


def describe(history: History, tables: Tables) -> Described:
    turns, steps, (tokens, units, skeletons) = history.turns, history.steps, history.parsed
    turn_count = tf.size(turns.role)
    role = tf.gather(turns.role, units.text)
    written = tf.gather(tokens.pieces, tf.gather(tokens.piece, units.start))
    words = tables.vocabulary(written, tf.gather(tokens.folded, units.start))

    # What a name is called says nothing about what to do with it, nor does what a reply quoted.
    fields = tables.find_type(flat.fingerprint(turns.field))
    is_fact = tf.gather(turns.is_fact, units.text)
    is_hidden = tf.gather(tf.gather(tables.is_identifying, fields), units.text)
    is_hidden |= units.is_mention & tf.equal(role, ASSISTANT)
    is_value = units.is_mention | is_fact
    ids = tf.where(is_value, tables.vocabulary.find(units.key), words.ids)
    ids = tf.where(is_hidden, 0, ids)
    affixes = tf.where(tf.expand_dims(is_value, 1), 0, words.affixes)
    kinds = 2 * role + tf.cast(is_value, tf.int32)

    fact_units = flat.ones(is_fact)
    typed_units = tf.concat([history.mentions.unit, fact_units], 0)
    fact_types = tf.gather(fields, tf.gather(units.text, fact_units))
    types = tf.concat([_mention_types(history, tables), fact_types], 0)

    type_keys = flat.mix(types + 1, types)
    type_keys = tf.math.unsorted_segment_sum(type_keys * type_keys, typed_units, tf.size(ids))
    signatures = flat.mix(type_keys, ids, *tf.unstack(affixes, 3, axis=1), kinds + 1)
    first, sentence = flat.firsts(flat.sequence_keys(signatures, units.text, turn_count))
    starts = flat.search(units.text, tf.range(turn_count + 1))
    kept_sentence, kept = flat.members(starts, first)
    offsets = flat.search(kept_sentence, sentence) - starts[:-1]
    places = flat.indices(ids) + tf.gather(offsets, units.text)
    kept_types, _ = flat.firsts(flat.mix(tf.gather(places, typed_units), types))

    texts = tables.recognizer.first_template(tf.gather(skeletons, steps.turn))
    calls = tables.find_call(tokenizer.name_key(tf.gather(turns.subject, steps.turn)))
    inputs = Inputs(
        *(tf.gather(column, kept) for column in (ids, affixes, kinds)),
        kept_sentence,
        tf.gather(places, tf.gather(typed_units, kept_types)),
        tf.gather(types, kept_types),
        tf.size(first),
        sentence,
        turns.step,
        steps.dialog,
        steps.number,
        steps.role,
        tf.where(tf.equal(steps.role, ASSISTANT), texts, calls),
        history.size,
    )

    letters = tf.stack(
        [
            tf.where(is_value, 0, words.strange_letters),
            tf.strings.length(written, unit="UTF8_CHAR"),
        ],
        1,
    )
    letters = tf.math.unsorted_segment_sum(
        letters, tf.gather(turns.step, units.text), tf.size(steps.role)
    )
    strange, total = tf.unstack(tf.cast(letters, tf.float32), 2, axis=1)
    return Described(
        inputs, places, (strange > _STRANGE_SHARE * total) & tf.equal(steps.role, USER)
    )


def _mention_types(history: History, tables: Tables) -> tf.Tensor:
    """A value that the catalogue lacks takes the type of the first fact that gave it."""
    mentions, cells = history.mentions, flat.stack(history.subjects, history.facts)
    dialogs = history.turns.dialog
    cell_types = tables.find_type(cells.type)
    since = cells.turn - flat.search(dialogs, tf.gather(dialogs, cells.turn))
    earliest = flat.join_min(
        flat.mix(tf.gather(dialogs, cells.turn), cells.value),
        since * tables.type_count + cell_types,
        flat.mix(tf.gather(dialogs, mentions.turn), mentions.value),
    )
    is_listed = tf.gather(history.parsed.units.found, mentions.unit) > 0
    return tf.where(is_listed, tables.find_type(mentions.type), earliest % tables.type_count)
