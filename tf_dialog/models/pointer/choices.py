"""Lists what each slot can choose from: the dialog's values, constants, and the user's words."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.models.pointer import options as options_lib
from tf_dialog.models.pointer.inputs import Described
from tf_dialog.models.pointer.options import Features, Options
from tf_dialog.preprocessing.tables import Tables
from tf_dialog.text import flat
from tf_dialog.text.delexicalizer import History, Values
from tf_dialog.text.queries import Queries
from tf_dialog.text.turns import USER

MAX_COPIED_UNITS = 16
COPY_AGES = [2, 3, 4, 6, 8, 12, 16, 24]
_COPY_WINDOW = 400


class Requests(NamedTuple):
    """Slots to be filled: for which query, in which template, and which slot."""

    query: tf.Tensor
    template: tf.Tensor
    slot: tf.Tensor


class Menu(NamedTuple):
    """The choices of all requests, as three lists of pairs.

    Attributes:
        features: Of the options that any request can choose.
        option_request, option: A request and an index into `features`.
        constant_request, constant: A request and a constant.
        unit, unit_exchange: The user's units at which a copied value may start.
        copy_request, copy, copy_age: A request, an index into `unit`, and how long ago it was.
    """

    features: Features
    option_request: tf.Tensor
    option: tf.Tensor
    constant_request: tf.Tensor
    constant: tf.Tensor
    unit: tf.Tensor
    unit_exchange: tf.Tensor
    copy_request: tf.Tensor
    copy: tf.Tensor
    copy_age: tf.Tensor

    def owners(self) -> tf.Tensor:
        """Returns the request of each pair, of all three lists."""
        return tf.concat([self.option_request, self.constant_request, self.copy_request], 0)


class Offer(NamedTuple):
    """A menu, with the value behind each option pair and the original unit behind each copy."""

    menu: Menu
    values: Values
    units: tf.Tensor


def requests_for(
    queries: tf.Tensor, templates: tf.Tensor, tables: Tables
) -> tuple[tf.Tensor, Requests]:
    """Asks for every slot of `templates[i]` at `queries[i]`. Also returns each request's `i`."""
    owner, slot = flat.members(tables.template_splits, templates)
    return owner, Requests(tf.gather(queries, owner), tf.gather(templates, owner), slot)


def offer(
    history: History,
    queries: Queries,
    options: Options,
    requests: Requests,
    described: Described,
    tables: Tables,
) -> Offer:
    """Pairs each request with the options, constants and copies that its slot accepts."""
    splits = flat.search(options.query, tf.range(tf.size(queries.turn) + 1))
    request, option = flat.members(splits, requests.query)
    cell = tf.gather(requests.slot, request) * tables.type_count + tf.gather(
        options.type_id, option
    )
    accepted = flat.ones(tf.gather(tables.accepts.reshape(-1), cell))
    request, option = tf.gather(request, accepted), tf.gather(option, accepted)
    rows, row = tf.unique(option)
    features = options_lib.describe(history, queries, options, rows, described, tables)

    constant_request, constant = flat.members(tables.constant_splits, requests.slot)
    constant = tf.gather(tables.constant_ids, constant)
    copy_request, unit, age = _copies(history, queries, requests, tables)
    units, copy = tf.unique(unit)
    starts = tf.gather(described.places, units), tf.gather(described.exchanges, units)
    menu = Menu(
        features, request, row, constant_request, constant, *starts, copy_request, copy, age
    )
    return Offer(menu, flat.take(options.values, option), unit)


def span_ends(history: History, starts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns `[N, MAX_COPIED_UNITS]`: the units at which a copy may end, and which are valid."""
    texts = history.parsed.units.text
    last = tf.expand_dims(flat.search(texts, tf.gather(texts, starts), right=True) - 1, 1)
    ends = tf.expand_dims(starts, 1) + tf.range(MAX_COPIED_UNITS)
    return tf.minimum(ends, last), ends <= last


def _copies(
    history: History, queries: Queries, requests: Requests, tables: Tables
) -> tuple[tf.Tensor, ...]:
    if not tables.copies.any():
        return (tf.zeros([0], tf.int32),) * 3
    texts = history.parsed.units.text
    typed = flat.ones(tf.equal(tf.gather(history.turns.role, texts), USER))
    turns = tf.gather(texts, typed)
    asked = flat.take(queries, requests.query)
    stop = flat.search(turns, asked.turn)
    start = tf.maximum(flat.search(turns, asked.start), stop - _COPY_WINDOW)
    request, index = flat.expand(
        tf.where(tf.gather(tables.copies, requests.slot), start, stop), stop
    )
    step = tf.gather(history.turns.step, tf.gather(turns, index))
    age = tf.gather(asked.steps, request) - tf.gather(history.steps.number, step)
    return (
        request,
        tf.gather(typed, index),
        tf.raw_ops.Bucketize(input=age, boundaries=COPY_AGES),
    )
