"""Fills templates with their likeliest values, keeping the values of one row together."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.models.pointer import choices
from tf_dialog.models.pointer.choices import Offer, Requests
from tf_dialog.models.pointer.encoder import Encoded
from tf_dialog.models.pointer.heads import Scores, SlotHead
from tf_dialog.preprocessing.tables import ABSENT, NONE, Tables
from tf_dialog.text import flat, phrasebook
from tf_dialog.text.delexicalizer import History

_LEAST = 1e-20


class Fills(NamedTuple):
    """Values for requests. `constant` is `NONE` for one from the dialog, at `turn`."""

    request: tf.Tensor
    probability: tf.Tensor
    value: tf.Tensor
    text: tf.Tensor
    turn: tf.Tensor
    constant: tf.Tensor


def normalize(offer: Offer, scores: Scores, count: tf.Tensor) -> list[tf.Tensor]:
    """Returns the probabilities of options, constants and copies. None is quite zero."""
    menu = offer.menu
    owners = menu.owners()
    logits = tf.concat(scores[:3], 0)
    probabilities = tf.exp(logits - tf.gather(flat.log_sum_exp(logits, owners, count), owners))
    return tf.split(probabilities + _LEAST, [tf.size(menu.option), tf.size(menu.constant), -1])


def fill(
    history: History,
    encoded: Encoded,
    places: tf.Tensor,
    requests: Requests,
    offer: Offer,
    scores: Scores,
    head: SlotHead,
    tables: Tables,
) -> Fills:
    """Returns one value for each request, with probability 0 where there is none."""
    menu, values, count = offer.menu, offer.values, tf.size(requests.slot)
    of_options, of_constants, of_copies = normalize(offer, scores, count)
    fills = Fills(
        menu.option_request,
        of_options,
        values.value,
        values.spelling,
        values.turn,
        tf.fill(tf.shape(values.turn), NONE),
    )
    if (tables.row_of >= 0).any():
        fills = _tied(fills, values.entity, requests, tables)
    # Every request has the constant NONE, so each has a best fill, if only at probability 0.
    constants = Fills(
        menu.constant_request,
        tf.where(menu.constant > NONE, of_constants, 0.0),
        tf.gather(tables.constant_keys, menu.constant),
        tf.gather(tables.constant_texts, menu.constant),
        -tf.ones_like(menu.constant),
        menu.constant,
    )
    tables_of_fills = [fills, constants]
    if head.can_copy:
        tables_of_fills.append(
            _copied(history, encoded, places, offer, of_copies, scores.enders, head)
        )
    best = _best(flat.stack(*tables_of_fills), count)
    if not tables.is_argument.any():
        return best
    written = phrasebook.json_values(best.text, tf.gather(tables.is_number, requests.slot))
    written = tf.where(best.constant > NONE, best.text, written)
    member = phrasebook.json_members(tf.gather(tables.quoted_names, requests.slot), written)
    member = tf.where(tf.equal(best.constant, ABSENT), "", member)
    return best._replace(
        text=tf.where(tf.gather(tables.is_argument, requests.slot), member, best.text)
    )


def repeated(fills: Fills, owners: tf.Tensor, requests: Requests, tables: Tables) -> tf.Tensor:
    """Marks fills that would say one value twice in a template that never did."""
    number, count = flat.group(
        flat.mix(owners, fills.value, tf.gather(tables.slot_types, requests.slot))
    )
    return (tf.gather(flat.count(number, count), number) > 1) & ~tf.gather(
        tables.repeats, requests.template
    )


def _winners(
    requests: tf.Tensor, values: tf.Tensor, probabilities: tf.Tensor, count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Pools the rows of each value. Returns each request's best value's first row, and its sum.

    A tie goes to the larger key, so that the order of a result's rows makes no difference.
    """
    number, size = flat.group(flat.mix(requests, values))
    pooled = tf.gather(tf.math.unsorted_segment_sum(probabilities, number, size), number)
    highest = tf.math.unsorted_segment_max(pooled, requests, count)
    leading = tf.where(
        pooled >= tf.gather(highest, requests) * (1 - 1e-5), values, np.iinfo(np.int64).min
    )
    wins = tf.equal(
        values, tf.gather(tf.math.unsorted_segment_max(leading, requests, count), requests)
    )
    return tf.math.unsorted_segment_min(
        tf.where(wins, flat.indices(requests), flat.LAST), requests, count
    ), highest


def _best(fills: Fills, count: tf.Tensor) -> Fills:
    rows, pooled = _winners(fills.request, fills.value, fills.probability, count)
    return flat.take(fills, rows)._replace(probability=pooled)


def _tied(fills: Fills, entities: tf.Tensor, requests: Requests, tables: Tables) -> Fills:
    """Leaves a tied slot only the values in one row of its root's best value."""
    count = tf.size(requests.slot)
    rows, _ = _winners(fills.request, fills.value, fills.probability, count)
    chosen = tf.equal(
        fills.value, tf.gather(fills.value, tf.gather(rows, fills.request))
    ) & tf.not_equal(entities, 0)
    row_of = tf.gather(tables.row_of, requests.slot)
    root = (
        tf.range(count)
        - requests.slot
        + tf.gather(tables.template_splits, requests.template)
        + row_of
    )
    # Several rows can hold that value. All slots take the one that they favour together.
    is_root = tf.gather(row_of, fills.request) < 0
    family = tf.where(is_root, fills.request, tf.gather(root, fills.request))
    holds = flat.group_max(tf.cast(chosen & is_root, tf.int32), flat.mix(family, entities)) > 0
    held = tf.where(holds, fills.probability, 0.0)
    favoured, _ = _winners(family, entities, held, count)
    kept = tf.where(entities == tf.gather(entities, tf.gather(favoured, family)), held, 0.0)
    shares = tf.math.divide_no_nan(
        kept, tf.gather(tf.math.unsorted_segment_sum(kept, fills.request, count), fills.request)
    )
    return fills._replace(probability=tf.where(is_root, fills.probability, shares))


def _copied(
    history: History,
    encoded: Encoded,
    places: tf.Tensor,
    offer: Offer,
    probabilities: tf.Tensor,
    enders: tf.Tensor,
    head: SlotHead,
) -> Fills:
    """Returns the best span of the user's words for each request that can copy one."""
    tokens, units, _ = history.parsed
    requests, owner = tf.unique(offer.menu.copy_request)
    count, words = tf.size(requests), tf.gather(units.key, offer.units)
    rows, pooled = _winners(owner, words, probabilities, count)
    # Of several places where the best word stands, the span is read at the likeliest.
    is_best = tf.equal(words, tf.gather(tf.gather(words, rows), owner))
    rows, _ = _winners(
        owner, tf.cast(offer.units, tf.int64), tf.where(is_best, probabilities, 0.0), count
    )
    first = tf.gather(offer.units, rows)
    ends, is_end = choices.span_ends(history, first)
    end_scores = head.end(encoded, tf.gather(enders, requests), tf.gather(places, ends), is_end)
    last = first + tf.argmax(end_scores, 1, tf.int32)
    start, stop = tf.gather(units.start, first), tf.gather(units.stop, last)
    return Fills(
        requests,
        pooled * tf.exp(tf.reduce_max(end_scores, 1)),
        tf.where(last > first, tokens.key(start, stop), tf.gather(units.key, first)),
        tokens.written(start, stop),
        tf.gather(units.text, first),
        tf.fill([count], NONE),
    )
