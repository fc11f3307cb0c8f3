"""One pass of the trained network over some dialogs, which suggesting and ranking both use."""

from tf_dialog.models.pointer import choices, inputs
from tf_dialog.models.pointer import options as options_lib
from tf_dialog.models.pointer.encoder import Encoder
from tf_dialog.models.pointer.heads import Scores, SlotHead, TemplateHead
from tf_dialog.preprocessing.tables import Tables
from tf_dialog.text.delexicalizer import History
from tf_dialog.text.queries import Queries


class DialogState:
    """What the network makes of a history at each of `Q` queries.

    Attributes:
        described, encoded: The encoder's input and output.
        summary: `[Q, types, SUMMARIES]`, the types of value that each query has seen.
        exchanges: `[Q]`, the exchange that each stands at the end of.
        templates: `[Q, templates + 1]`, log-probabilities.
    """

    def __init__(
        self,
        history: History,
        queries: Queries,
        tables: Tables,
        encoder: Encoder,
        template_head: TemplateHead,
        slot_head: SlotHead,
    ):
        self._history, self._queries, self._slot_head = history, queries, slot_head
        self.tables = tables
        self.described = inputs.describe(history, tables)
        self.encoded = encoder.call(self.described.inputs)
        self._options = options_lib.collect(history, queries, tables)
        self.summary = options_lib.summarize(self._options, queries, tables)
        self.exchanges = self.described.exchange_at(queries)
        self._hidden, self.templates = template_head.call(
            self.encoded, self.described.inputs, self.exchanges, self.summary
        )

    def offer(self, requests: choices.Requests) -> tuple[choices.Offer, Scores]:
        """Returns what these slots can choose from, and the logit of each choice."""
        offer = choices.offer(
            self._history, self._queries, self._options, requests, self.described, self.tables
        )
        return offer, self._slot_head.call(self.encoded, self._hidden, requests, offer.menu)
