"""Numbers a dialog's values by type and order of appearance, as the REN paper does."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.text import flat
from tf_dialog.text.delexicalizer import History


class Lookup(NamedTuple):
    """The lookup tables of a batch: one row for each distinct value of each dialog.

    Attributes:
        dialog, turn: Where the value first appears.
        value, type: Keys. A value of several types takes the one it first appears with: the
            field of its fact, or else its first type in the knowledge base.
        type_name, spelling: The same as strings.
        number: Its place among the dialog's values of that type, from 1.
    """

    dialog: tf.Tensor
    turn: tf.Tensor
    value: tf.Tensor
    type: tf.Tensor
    type_name: tf.Tensor
    spelling: tf.Tensor
    number: tf.Tensor

    def find(self, dialogs: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        """Returns the row of each value in its dialog's table, or `flat.LAST`."""
        keys = flat.mix(self.dialog, self.value)
        return flat.join_min(keys, flat.indices(keys), flat.mix(dialogs, values))


def number_values(history: History) -> Lookup:
    """Returns the lookup tables. Catalogue cells that nobody mentioned get no number."""
    values = flat.stack(history.mentions, history.subjects, history.facts)
    values = flat.take(values, flat.argsort(values.turn))
    dialog = tf.gather(history.turns.dialog, values.turn)
    first, _ = flat.firsts(flat.mix(dialog, values.value))
    dialog, values = tf.gather(dialog, first), flat.take(values, first)
    earliness = tf.size(first) - flat.indices(first)
    number = flat.dense_rank(earliness, flat.group(flat.mix(dialog, values.type))[0]) + 1
    return Lookup(
        dialog, values.turn, values.value, values.type, values.type_name, values.spelling, number
    )
