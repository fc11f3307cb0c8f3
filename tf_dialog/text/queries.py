"""The points in a batch of dialogs at which a reply is wanted."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.text import flat
from tf_dialog.text.delexicalizer import History
from tf_dialog.text.turns import ASSISTANT, CALL


class Queries(NamedTuple):
    """Each query sees the turns from `start` up to `turn`, which make `steps` steps.

    Serving asks once for each dialog, at its end. Training and evaluation ask before every
    reply, in one pass. Turns are numbered through the whole batch.
    """

    dialog: tf.Tensor
    start: tf.Tensor
    turn: tf.Tensor
    steps: tf.Tensor


def after(history: History, dialogs: tf.Tensor, lengths: tf.Tensor) -> Queries:
    """Asks after the first `lengths` turns of `dialogs`."""
    start = flat.search(history.turns.dialog, dialogs)
    turn = start + lengths
    steps = flat.search(history.steps.turn, turn) - flat.search(history.steps.turn, start)
    return Queries(dialogs, start, turn, steps)


def before_replies(history: History) -> Queries:
    """Asks before each assistant turn and each call. `turn` is then the reply's first turn."""
    role = history.steps.role
    steps = flat.take(history.steps, flat.ones(tf.equal(role, ASSISTANT) | tf.equal(role, CALL)))
    start = flat.search(history.turns.dialog, steps.dialog)
    return Queries(steps.dialog, start, steps.turn, steps.number)
