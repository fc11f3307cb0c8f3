"""Makes a training batch: the inputs, and the right choice at every reply, from the logs alone."""

from typing import Any

import tensorflow as tf

from tf_dialog.models.pointer import choices, inputs
from tf_dialog.models.pointer import options as options_lib
from tf_dialog.preprocessing.tables import NONE, Tables
from tf_dialog.text import flat
from tf_dialog.text import queries as queries_lib
from tf_dialog.text.delexicalizer import History
from tf_dialog.text.queries import Queries
from tf_dialog.text.turns import CALL

# Replies times the turns before them. Past this, only every n-th reply of a batch is learned from.
_BUDGET = 500_000


def training_batch(history: History, tables: Tables) -> dict[str, Any]:
    """Returns what `Pointer.call` takes. A slot with no right choice on offer `is_lost`."""
    described = inputs.describe(history, tables)
    queries = queries_lib.before_replies(history)
    stride = tf.reduce_sum(queries.turn - queries.start) // _BUDGET + 1
    queries = flat.take(queries, tf.range(0, tf.size(queries.turn), stride))
    options = options_lib.collect(history, queries, tables)

    step, exchange = tf.gather(history.turns.step, queries.turn), described.exchange_at(queries)
    is_call = tf.equal(tf.gather(history.steps.role, step), CALL)
    templates, text_requests, text_values = _texts(history, queries, ~is_call, tables)
    templates = tf.where(is_call, tf.gather(described.inputs.templates, exchange + 1), templates)
    calls = flat.ones(is_call & (templates < tables.template_count))
    _, call_requests = choices.requests_for(calls, tf.gather(templates, calls), tables)
    call_values, phrases, lengths = _arguments(
        history, tf.gather(step, call_requests.query), call_requests, tables
    )
    requests, values = (
        flat.stack(call_requests, text_requests),
        tf.concat([call_values, text_values], 0),
    )
    menu, offered, units = choices.offer(history, queries, options, requests, described, tables)

    # A copy is right if the argument's tokens stand from its unit to the end of a nearby one.
    tokens, parsed_units = history.parsed.tokens, history.parsed.units
    start = tf.gather(parsed_units.start, units)
    limit = tf.gather(tokens.splits, tf.gather(parsed_units.text, units) + 1)
    stop = tf.minimum(start + tf.gather(lengths, menu.copy_request), limit)
    end = flat.search(parsed_units.stop, stop)
    is_copy = tf.equal(tokens.key(start, stop), tf.gather(phrases, menu.copy_request)) & (
        stop > start
    )
    is_copy &= tf.equal(tf.gather(parsed_units.stop, end), stop) & (
        end - units < choices.MAX_COPIED_UNITS
    )
    copied = flat.ones(is_copy)
    latest = tf.math.unsorted_segment_max(copied, *flat.group(tf.gather(menu.copy_request, copied)))
    ends, is_end = choices.span_ends(history, tf.gather(units, latest))

    is_option = tf.equal(offered.value, tf.gather(values, menu.option_request))
    is_constant = tf.equal(
        tf.gather(tables.constant_keys, menu.constant), tf.gather(values, menu.constant_request)
    )
    owners = menu.owners()
    is_right = tf.cast(tf.concat([is_option, is_constant, is_copy], 0), tf.int32)
    is_lost = tf.math.unsorted_segment_sum(is_right, owners, tf.size(values)) < 1
    is_constant |= tf.equal(menu.constant, NONE) & tf.gather(is_lost, menu.constant_request)
    return {
        # Keras weights a batch's loss by the length of the tensor whose key sorts first.
        "answers": templates,
        "inputs": described.inputs,
        "is_strange": described.is_strange,
        "exchanges": exchange,
        "summary": options_lib.summarize(options, queries, tables),
        "requests": requests,
        "menu": menu,
        "is_right": tf.concat([is_option, is_constant, is_copy], 0),
        "is_lost": is_lost,
        "span_requests": tf.gather(menu.copy_request, latest),
        "span_ends": tf.gather(described.places, ends),
        "span_is_end": is_end,
        "span_lengths": tf.gather(end - units, latest),
    }


def _texts(
    history: History, queries: Queries, is_text: tf.Tensor, tables: Tables
) -> tuple[tf.Tensor, choices.Requests, tf.Tensor]:
    """Returns each reply's template, and its slots with their values.

    Of the templates with the reply's skeleton, the one is taken whose types fit best.
    """
    texts = flat.ones(is_text)
    readings = tables.recognizer.exact(history.parsed, tf.gather(queries.turn, texts))
    query = tf.gather(texts, readings.text)
    turn = tf.gather(queries.turn, query)
    claims = tables.recognizer.claims(history.parsed, turn, readings.wording)
    values, dialogs = history.values(), history.turns.dialog
    claim_turn = tf.gather(turn, claims.reading)
    since = flat.join_min(
        flat.mix(tf.gather(dialogs, values.turn), values.value, tables.find_type(values.type)),
        values.turn,
        flat.mix(
            tf.gather(dialogs, claim_turn), claims.value, tf.gather(tables.slot_types, claims.slot)
        ),
    )
    misfits = tf.cast(since >= claim_turn, tf.int32) + 2 * tf.cast(since > claim_turn, tf.int32)
    count = tf.size(query)
    costs = tf.math.unsorted_segment_sum(misfits, claims.reading, count) * count + tf.range(count)
    is_best = tf.equal(-costs, flat.group_max(-costs, query))
    best = flat.ones(is_best)
    templates = tf.tensor_scatter_nd_update(
        tf.fill(tf.shape(is_text), tables.template_count),
        tf.expand_dims(tf.gather(query, best), 1),
        tf.gather(readings.template, best),
    )
    claims = flat.take(claims, flat.ones(tf.gather(is_best, claims.reading)))
    query, template = flat.take((query, readings.template), claims.reading)
    return templates, choices.Requests(query, template, claims.slot), claims.value


def _arguments(
    history: History, steps: tf.Tensor, requests: choices.Requests, tables: Tables
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns each argument's value, its phrase and its length in tokens; 0 if it was left out."""
    facts, tokens = history.facts, history.parsed.tokens
    fact = flat.join_min(
        flat.mix(tf.gather(history.turns.step, facts.turn), facts.type),
        flat.indices(facts.turn),
        flat.mix(steps, tf.gather(tables.argument_keys, requests.slot)),
    )
    start, stop = tf.gather(tokens.splits, facts.turn), tf.gather(tokens.splits, facts.turn + 1)
    fact = tf.minimum(fact, tf.size(facts.turn))
    value, phrase, length = (
        tf.gather(tf.pad(column, [[0, 1]]), fact)
        for column in (facts.value, tokens.key(start, stop), stop - start)
    )
    return value, phrase, length
