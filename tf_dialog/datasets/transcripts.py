"""A TFDS builder that prepares a team's own transcript files on Apache Beam."""

import copy
import dataclasses
import os
import pathlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import apache_beam as beam
import tensorflow_datasets as tfds
from apache_beam.options.pipeline_options import PipelineOptions

from tf_dialog import readers
from tf_dialog.datasets import builder
from tf_dialog.errors import InputError
from tf_dialog.knowledge_base import KnowledgeBase
from tf_dialog.readers.dstc6 import ANSWERS_SUFFIX
from tf_dialog.readers.files import PathLike
from tf_dialog.readers.options import DEFAULT_OPTIONS, ReadOptions, read_options
from tf_dialog.text.recorded import Recorder

_KB_FOLDER = "kb"
_OPTIONS_FILE = "read_options.json"


@dataclasses.dataclass(frozen=True)
class TranscriptFiles:
    """The files of each split, the KB files, and how to read them all."""

    splits: Mapping[str, Sequence[PathLike]]
    kb: Sequence[PathLike] = ()
    options: ReadOptions = DEFAULT_OPTIONS


class DialogTranscripts(builder.DialogBuilder):
    """Transcripts in any format that `tf_dialog.readers` takes.

    Args:
        files: What to prepare. If it is not given, the files are found in `--manual_dir`.
        **kwargs: As for any TFDS builder, such as `data_dir`.
    """

    VERSION = tfds.core.Version("1.0.0")
    RELEASE_NOTES = {"1.0.0": "Initial release."}
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    In --manual_dir, put the transcript files of each split in a folder of that split's name
    (train/, validation/, test/), and any catalogues in kb/.
    """

    def __init__(self, *, files: TranscriptFiles | None = None, **kwargs: Any) -> None:
        self._files = files
        super().__init__(**kwargs)

    def download_and_prepare(
        self, *, download_config: tfds.download.DownloadConfig | None = None, **kwargs: Any
    ) -> None:
        """As in TFDS, but with no runner named it uses one that downloads nothing."""
        config = copy.copy(download_config or tfds.download.DownloadConfig())
        flags = (
            config.beam_options.get_all_options(drop_default=True) if config.beam_options else {}
        )
        if not config.beam_runner and not flags.get("runner"):
            config.beam_runner = "FnApiRunner"
            config.beam_options = config.beam_options or PipelineOptions([])
        super().download_and_prepare(download_config=config, **kwargs)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        files = self._files or _find_files(pathlib.Path(dl_manager.manual_dir))
        if not files.splits or not all(files.splits.values()):
            found = {split: len(paths) for split, paths in files.splits.items()}
            raise InputError(f"there must be a split, and each needs files; found {found}")
        kb = readers.read_knowledge_base(files.kb, files.options)
        self.store_knowledge_base(kb)
        return {
            split: self._generate_examples(paths, kb, files.options)
            for split, paths in files.splits.items()
        }

    def _generate_examples(
        self, paths: Sequence[PathLike], kb: KnowledgeBase, options: ReadOptions
    ) -> beam.PTransform:
        return (
            beam.Create(list(enumerate(map(os.path.abspath, paths))))
            | beam.FlatMap(_read_batches, options)
            | beam.Reshuffle()  # So that all workers share the dialogs of one large file.
            | beam.ParDo(_MakeExamples(kb))
        )


class _MakeExamples(beam.DoFn):
    """Makes examples with a delexicalizer that each worker builds once."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb

    def setup(self) -> None:
        self._recorder = Recorder(self._kb)

    def process(self, batch: Sequence[builder.KeyedDialog]) -> Iterator[builder.KeyedExample]:
        yield from builder.make_examples(batch, self._recorder)


def _read_batches(
    numbered_path: tuple[int, str], options: ReadOptions
) -> Iterator[list[builder.KeyedDialog]]:
    index, path = numbered_path
    yield from builder.batches(readers.read_dialogs(path, options), str(index))


def _find_files(root: pathlib.Path) -> TranscriptFiles:
    options, folders = DEFAULT_OPTIONS, {}
    for entry in sorted(root.glob("[!.]*")):
        if entry.name == _OPTIONS_FILE:
            options = read_options(entry)
        elif entry.is_dir():
            folders[entry.name] = [
                path
                for path in sorted(entry.rglob("[!.]*"))
                if path.is_file() and not path.name.endswith(ANSWERS_SUFFIX)
            ]
        else:
            raise InputError(
                f"{entry}: belongs to no split; move it to a folder such as train/ or {_KB_FOLDER}/"
            )
    kb = folders.pop(_KB_FOLDER, [])
    return TranscriptFiles(folders, kb, options)
