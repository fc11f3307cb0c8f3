"""What the builders share: their features, their metadata and the making of examples."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import tensorflow_datasets as tfds

from tf_dialog.datasets import prepared
from tf_dialog.dialog import Dialog
from tf_dialog.knowledge_base import KnowledgeBase
from tf_dialog.text.recorded import Recorder

KeyedDialog = tuple[str, Dialog]
KeyedExample = tuple[str, dict[str, Any]]

_BATCH_SIZE = 256


class DialogBuilder(tfds.core.GeneratorBasedBuilder):
    """A builder of raw and delexicalized dialogs, whose KB travels in the dataset's metadata."""

    def _info(self) -> tfds.core.DatasetInfo:
        return self.dataset_info_from_configs(
            features=prepared.features(), metadata=tfds.core.MetadataDict()
        )

    def store_knowledge_base(self, kb: KnowledgeBase) -> Recorder:
        """Fills in the metadata, and returns the delexicalizer that it describes."""
        recorder = Recorder(kb)
        self.info.metadata[prepared.KNOWLEDGE_BASE] = kb.to_json()
        self.info.metadata[prepared.FINGERPRINT] = recorder.fingerprint
        self.info.metadata[prepared.INSTRUCTIONS] = self.MANUAL_DOWNLOAD_INSTRUCTIONS or ""
        return recorder

    def as_dataset(self, split: Any = None, **kwargs: Any) -> Any:
        """As in TFDS, but the error for a split that was not built says how to add it."""
        try:
            return super().as_dataset(split, **kwargs)
        except ValueError as error:
            if "Unknown split" in str(error):
                raise prepared.missing_split(self, split) from None
            raise


def batches(dialogs: Iterable[Dialog], source: str) -> Iterator[list[KeyedDialog]]:
    """Groups a file's dialogs for `make_examples`. Keys go by position, since ids may repeat."""
    keyed = ((f"{source}:{index}", dialog) for index, dialog in enumerate(dialogs))
    while batch := list(itertools.islice(keyed, _BATCH_SIZE)):
        yield batch


def make_examples(batch: Sequence[KeyedDialog], recorder: Recorder) -> Iterator[KeyedExample]:
    """Yields each dialog's raw form, with its delexicalized turns and their lookup table."""
    records = recorder.delexicalize([dialog.turns for _, dialog in batch])
    for (key, dialog), record in zip(batch, records, strict=True):
        lookup = {"placeholder": list(record.lookup), "value": list(record.lookup.values())}
        yield key, dialog.to_example() | {"delexicalized": record.texts, "lookup": lookup}
