"""The synthetic corpus for TFDS. Importing this module registers `synthetic_bike_rentals`."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds

from tf_dialog import readers
from tf_dialog.datasets import builder
from tf_dialog.demo import corpus
from tf_dialog.dialog import Dialog
from tf_dialog.text.recorded import Recorder


class SyntheticBikeRentals(builder.DialogBuilder):
    """Made-up chats about renting bikes: `dialogs` to train on, and a fifth as many to test on."""

    VERSION = tfds.core.Version("1.0.0")
    RELEASE_NOTES = {"1.0.0": "Initial release."}

    def __init__(self, *, dialogs: int = 1000, **kwargs: Any) -> None:
        self._dialogs = dialogs
        super().__init__(**kwargs)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            corpus.write(folder, self._dialogs)
            knowledge_base = readers.read_knowledge_base(Path(folder, "catalogue.csv"))
            splits = {
                split: list(readers.read_dialogs(Path(folder, f"{split}.jsonl")))
                for split in ("train", "test")
            }
        self.store_knowledge_base(knowledge_base)
        recorder = Recorder(knowledge_base)
        return {split: self._generate_examples(each, recorder) for split, each in splits.items()}

    def _generate_examples(
        self, dialogs: Iterable[Dialog], recorder: Recorder
    ) -> Iterator[builder.KeyedExample]:
        for batch in builder.batches(dialogs, self.name):
            yield from builder.make_examples(batch, recorder)
