"""Scores given candidates: each is read as templates, and its values as choices for their slots."""

import tensorflow as tf

from tf_dialog.models.pointer import choices
from tf_dialog.models.pointer.state import DialogState
from tf_dialog.preprocessing.tables import NONE
from tf_dialog.text import flat
from tf_dialog.text.delexicalizer import Parsed

# Given that a slot's value is none that the dialog offers, how unlikely any one is.
_UNMENTIONED = 3.0


def rank(state: DialogState, candidates: Parsed, lists: tf.Tensor, group: tf.Tensor) -> tf.Tensor:
    """Returns `[C, group]` log-probabilities, as `DialogModel.rank` describes."""
    tables, recognizer = state.tables, state.tables.recognizer
    readings = flat.stack(
        recognizer.exact(candidates, flat.indices(lists)), recognizer.near(candidates)
    )
    claims = recognizer.claims(candidates, readings.text, readings.wording)
    reading_list = tf.gather(lists, readings.text)

    # Each distinct slot of a list is asked for once at each of the list's queries.
    claim_list, template = flat.take((reading_list, readings.template), claims.reading)
    asked = choices.Requests(claim_list, template, claims.slot)
    first, claim_slot = flat.firsts(flat.mix(*asked))
    member = tf.range(tf.size(first) * group)
    requests = flat.take(asked, tf.gather(first, member // group))
    requests = requests._replace(query=requests.query * group + member % group)
    values = _claimed(state, requests, claim_slot, claims.value, group)

    by_list = tf.reshape(state.templates, [-1, group, tables.template_count + 1])
    scores = tf.gather_nd(
        tf.transpose(by_list, [0, 2, 1]), tf.stack([reading_list, readings.template], 1)
    )
    scores += tf.math.unsorted_segment_sum(values, claims.reading, tf.size(reading_list))
    return flat.log_sum_exp(
        scores - tf.expand_dims(readings.penalty, 1), readings.text, tf.size(lists)
    )


def _claimed(
    state: DialogState,
    requests: choices.Requests,
    slots: tf.Tensor,
    values: tf.Tensor,
    group: tf.Tensor,
) -> tf.Tensor:
    """Returns `[claims, group]`: the log-probability that each slot has the claimed value."""
    offer, scores = state.offer(requests)
    request, count = offer.menu.option_request, tf.size(requests.slot)
    none = tf.gather(scores.constants, flat.ones(tf.equal(offer.menu.constant, NONE)))
    # The generic slot has options of every type, and each competes within its own.
    kind, kinds = flat.group(flat.mix(request, offer.values.type))
    rivals = tf.gather(flat.log_sum_exp(scores.options, kind, kinds), kind)
    options = scores.options - rivals - tf.nn.softplus(tf.gather(none, request) - rivals)
    unmentioned = (
        -tf.nn.softplus(flat.log_sum_exp(scores.options, request, count) - none) - _UNMENTIONED
    )

    first, claim = flat.firsts(flat.mix(slots, values))
    keys = flat.mix(tf.gather(slots, first), tf.gather(values, first))
    matched = flat.join_min(
        keys, flat.indices(keys), flat.mix(request // group, offer.values.value)
    )
    hit = flat.ones(matched < flat.LAST)
    cell = tf.gather(matched, hit) * group + tf.gather(request, hit) % group
    mentioned = flat.log_sum_exp(tf.gather(options, hit), cell, tf.size(keys) * group)
    floor = tf.gather(tf.reshape(unmentioned, [-1, group]), tf.gather(slots, first))
    return tf.gather(tf.maximum(tf.minimum(tf.reshape(mentioned, [-1, group]), 0.0), floor), claim)
