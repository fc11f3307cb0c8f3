"""Reads dialogs: convolutions within each sentence, then an LSTM over the steps."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_dialog import dialog
from tf_dialog.models.pointer import inputs as inputs_lib
from tf_dialog.models.pointer.inputs import Inputs
from tf_dialog.models.pointer.weights import Weighted
from tf_dialog.preprocessing.tables import Tables
from tf_dialog.preprocessing.vocabulary import AFFIX_BUCKETS
from tf_dialog.text import flat
from tf_dialog.text.turns import ASSISTANT

_WINDOW = 5


class Encoded(NamedTuple):
    """What the encoder makes of a batch.

    Attributes:
        units: `[U + 1, S]`, each unit in its sentence, after a row of zeros.
        states: `[(T + 1) * B, H]`, time first: each dialog's state after 0, 1, ... steps.
        step_states: `[steps + 1, H]`, the state after each step, after a row of zeros.
        templates: `[templates + 1, E]`; the last stands for any other reply.
    """

    units: tf.Tensor
    states: tf.Tensor
    step_states: tf.Tensor
    templates: tf.Tensor


class Encoder(Weighted):
    """Embeddings that training may never reach start at zero, so that what is new does no harm."""

    def __init__(self, tables: Tables, settings: Any, **kwargs: Any):
        super().__init__(settings.seed, **kwargs)
        self.settings = settings
        embedding, sentence, state = (
            settings.embedding_size,
            settings.sentence_size,
            settings.state_size,
        )
        self.wording = tables.wording_words, tables.wording_templates
        self.template_count = tables.template_count + 1
        self.words = self.table(tables.vocabulary.size, embedding, 0.1)
        self.affixes = self.table(AFFIX_BUCKETS, embedding)
        self.kinds = self.table(inputs_lib.KINDS, embedding, 0.1)
        self.types = self.table(2 * tables.type_count, embedding)
        self.templates = self.table(self.template_count, embedding, 0.1)
        self.first = self.dense(_WINDOW * embedding, sentence)
        self.second = self.dense(_WINDOW * sentence, sentence)
        self.bag = self.dense(embedding, embedding)
        self.step_size = sentence + embedding + len(dialog.ROLES) + 1
        self.lstm = self.dense(self.step_size + state, 4 * state)

    def call(self, inputs: Inputs, training: bool = False) -> Encoded:
        settings = self.settings
        words, affixes, types = inputs.words, inputs.affixes, inputs.types
        is_value = inputs.kinds % 2 > 0
        roles = inputs.kinds // 2
        if training:
            rate = tf.where(
                is_value & (roles < ASSISTANT + 1), settings.value_dropout, settings.word_dropout
            )
            chance = self.uniform(words)
            words = tf.where(chance < rate, 0, words)
            affixes = tf.where(tf.expand_dims(chance < rate / 2, 1), 0, affixes)
            types = tf.where(self.uniform(types) < settings.word_dropout, 0, types)
        # A type means one thing in speech and another as the field of a fact.
        in_fact = tf.cast(tf.gather(roles, inputs.typed_units) > 2, tf.int32)
        typed = tf.math.unsorted_segment_sum(
            self.rows(self.types, 2 * types + in_fact), inputs.typed_units, tf.size(words)
        )
        embedded = self.rows(self.words, words) + tf.reduce_sum(self.rows(self.affixes, affixes), 1)

        # Replies are read as bags of words, as templates are. All else is read in order.
        is_reply = tf.equal(roles, ASSISTANT)
        read, bagged = flat.ones(~is_reply), flat.ones(is_reply)
        sentence = tf.gather(inputs.sentences, read)
        units = tf.gather(embedded + typed + self.rows(self.kinds, inputs.kinds), read)
        windows = _windows(sentence)
        units = tf.nn.relu(
            self.first(_around(self.drop(units, settings.dropout, training), windows))
        )
        units += tf.nn.relu(self.second(_around(units, windows)))
        sentences = tf.maximum(
            tf.math.unsorted_segment_max(units, sentence, inputs.sentence_count), 0.0
        )
        step_count = tf.size(inputs.step_roles)
        pooled = tf.math.unsorted_segment_max(
            tf.gather(sentences, inputs.turn_sentences), inputs.turn_steps, step_count
        )

        templates = self._templates()
        sentence = tf.gather(inputs.sentences, bagged)
        bags = _bags(tf.gather(embedded, bagged), sentence, inputs.sentence_count)
        quoted = tf.math.unsorted_segment_sum(
            tf.gather(typed, bagged), sentence, inputs.sentence_count
        )
        first = tf.gather(
            inputs.turn_sentences, flat.search(inputs.turn_steps, tf.range(step_count))
        )
        known = inputs.step_templates
        is_known = known < self.template_count - 1
        if training:
            is_known &= self.uniform(known) >= settings.word_dropout
        unknown = self.bag(tf.gather(bags, first)) + templates[-1]
        replies = tf.where(tf.expand_dims(is_known, 1), tf.gather(templates, known), unknown)
        replies += 0.25 * tf.gather(quoted, first)

        sizes = tf.math.log(tf.cast(flat.count(inputs.turn_steps, step_count), tf.float32)) / 4
        steps = [
            pooled,
            replies,
            tf.one_hot(inputs.step_roles, len(dialog.ROLES)),
            tf.expand_dims(sizes, 1),
        ]
        states, places = self._scan(
            self.drop(tf.concat(steps, 1), settings.dropout, training), inputs
        )
        units = tf.math.unsorted_segment_sum(units, read + 1, tf.size(words) + 1)
        return Encoded(
            units, states, tf.pad(tf.gather(states, places), [[1, 0], [0, 0]]), templates
        )

    def _templates(self) -> tf.Tensor:
        """A template is its own vector plus its words', which rare templates share with others."""
        words, templates = self.wording
        wordings = self.bag(_bags(self.rows(self.words, words), templates, self.template_count))
        return self.templates + wordings

    def _scan(self, steps: tf.Tensor, inputs: Inputs) -> tuple[tf.Tensor, tf.Tensor]:
        """Runs the LSTM as one fused op: a loop would cost more in dispatch than in arithmetic."""
        places = (inputs.step_numbers + 1) * inputs.size + inputs.step_dialogs
        length = tf.maximum(tf.reduce_max(inputs.step_numbers), -1) + 2
        padded = tf.math.unsorted_segment_sum(steps, places, length * inputs.size)
        width = self.settings.state_size
        start, unused = tf.zeros([inputs.size, width]), tf.zeros([width])
        states = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.cast(length, tf.int64),
            x=tf.reshape(padded, [length, inputs.size, self.step_size]),
            cs_prev=start,
            h_prev=start,
            w=self.lstm.kernel,
            wci=unused,
            wcf=unused,
            wco=unused,
            b=self.lstm.bias,
            cell_clip=-1.0,
        ).h
        return tf.reshape(states, [-1, width]), places


def _bags(embedded: tf.Tensor, owners: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    counts = tf.cast(tf.maximum(flat.count(owners, size), 1), tf.float32)
    return tf.math.unsorted_segment_sum(embedded, owners, size) * tf.expand_dims(
        tf.math.rsqrt(counts), 1
    )


def _windows(sentence: tf.Tensor) -> tf.Tensor:
    """Returns `[U, window]`: each unit's neighbours, from 1, or 0 past the sentence's ends."""
    reach = _WINDOW // 2
    places = tf.expand_dims(flat.indices(sentence), 1) + np.arange(_WINDOW, dtype=np.int32)
    owners = tf.gather(tf.pad(sentence, [[reach, reach]], constant_values=-1), places)
    return tf.where(tf.equal(owners, tf.expand_dims(sentence, 1)), places + (1 - reach), 0)


def _around(units: tf.Tensor, windows: tf.Tensor) -> tf.Tensor:
    return tf.reshape(
        tf.gather(tf.pad(units, [[1, 0], [0, 0]]), windows), [-1, _WINDOW * units.shape[1]]
    )
