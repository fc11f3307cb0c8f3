"""The TFDS builder of DSTC6 track 1, end-to-end goal-oriented dialog learning."""

import glob
import pathlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

import tensorflow_datasets as tfds

from tf_dialog import readers
from tf_dialog.datasets import builder
from tf_dialog.errors import InputError
from tf_dialog.readers.files import PathLike
from tf_dialog.text.recorded import Recorder

_COMMIT = "432f4f897f64b7052571f3d15f91974aec081d19"
_ARCHIVES = ("dataset-E2E-goal-oriented.zip", "dataset-E2E-goal-oriented-test-v1.0.zip")
_KB_FILES = ("extendedkb1.txt", "extendedkb2.txt")
_TASKS = (
    "Issuing API calls.",
    "Updating API calls.",
    "Displaying options.",
    "Providing extra information.",
    "Conducting full dialogs.",
)
# What follows `dialog-task<N><NAME>-` in the name of each split's file.
_SPLIT_FILES = {
    "train": r"kb1_atmosphere-distr0\.5-trn\d+\.json",
    "test1": r"kb1_atmosphere-distr0\.5-tst\d+\.json",
    "test2": r"kb2_atmosphere-distr0\.5-tst\d+\.json",
    "test3": r"kb1_atmosphere_restrictions-distr0\.5-tst\d+\.json",
    "test4": r"kb2_atmosphere_restrictions-distr0\.5-tst\d+\.json",
}


class Builder(builder.DialogBuilder):
    """A config for each task, with whichever of the training set and four test sets are there."""

    VERSION = tfds.core.Version("1.0.0")
    RELEASE_NOTES = {"1.0.0": "Initial release."}
    BUILDER_CONFIGS = [
        tfds.core.BuilderConfig(name=f"task{number}", description=description)
        for number, description in enumerate(_TASKS, 1)
    ]
    HOMEPAGE = "https://github.com/perezjln/dstc6-goal-oriented-end-to-end"
    DOWNLOAD_URL = f"{HOMEPAGE}/raw/{_COMMIT}/data"
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"""
    Put {_ARCHIVES[0]} (train) and {_ARCHIVES[1]} (test1 to test4),
    zipped or unpacked, in --manual_dir. They are at {HOMEPAGE}.
    If --manual_dir holds no DSTC6 files, both are downloaded.
    """

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        files = _manual_files(dl_manager)
        if not files:
            urls = [f"{self.DOWNLOAD_URL}/{name}" for name in _ARCHIVES]
            files = _find_files(dl_manager.download_and_extract(urls))
        paths = _split_paths(files, self.builder_config.name)
        kb_paths = [files[name] for name in _KB_FILES if name in files]
        if not paths or not kb_paths:
            missing = _KB_FILES[0] if paths else f"dialog-{self.builder_config.name}*.json"
            raise InputError(
                f"found no {missing} with {next(iter(files.values()), 'the download')}."
                + self.MANUAL_DOWNLOAD_INSTRUCTIONS
            )
        kb = readers.read_knowledge_base(kb_paths)
        self.store_knowledge_base(kb)
        recorder = Recorder(kb)
        return {split: self._generate_examples(path, recorder) for split, path in paths.items()}

    def _generate_examples(
        self, path: pathlib.Path, recorder: Recorder
    ) -> Iterator[builder.KeyedExample]:
        for batch in builder.batches(readers.read_dialogs(path), path.name):
            yield from builder.make_examples(batch, recorder)


def _manual_files(dl_manager: tfds.download.DownloadManager) -> dict[str, pathlib.Path]:
    try:
        manual_dir = dl_manager.manual_dir
    except AssertionError:  # How TFDS says that the folder is missing or empty.
        return {}
    files = _find_files([manual_dir])
    archives = [files[name] for name in _ARCHIVES if name in files]
    return _find_files(dl_manager.extract(archives)) | files if archives else files


def _find_files(folders: Iterable[PathLike]) -> dict[str, pathlib.Path]:
    """Returns the corpus's files by name, from any depth."""
    paths = (
        pathlib.Path(folder, name)
        for folder in folders
        for name in sorted(glob.glob("**", root_dir=folder, recursive=True))
    )
    return {
        path.name: path
        for path in paths
        if path.name in _ARCHIVES + _KB_FILES or path.match("dialog-task*.json")
    }


def _split_paths(files: dict[str, pathlib.Path], task: str) -> dict[str, pathlib.Path]:
    paths: dict[str, pathlib.Path] = {}
    for split, ending in _SPLIT_FILES.items():
        for name, path in files.items():
            if re.fullmatch(f"dialog-{task}[A-Z]+-{ending}", name):
                if split in paths:
                    raise InputError(f"{path} and {paths[split]} are both {split}; keep only one")
                paths[split] = path
    return paths
