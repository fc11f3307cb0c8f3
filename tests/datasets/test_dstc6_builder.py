import functools
import http.server
import json
import pathlib
import shutil
import tempfile
import threading

import pytest
import tensorflow_datasets as tfds

from tf_dialog.datasets import prepared, sources
from tf_dialog.errors import InputError
from tf_dialog.readers import read_dialogs
from tf_dialog.text import recorded
from tfds_dstc6 import Builder

TRAIN, TEST = "dataset-E2E-goal-oriented", "dataset-E2E-goal-oriented-test-v1.0"
TASKS = ["task1API", "task2REFINE", "task3OPTIONS", "task4INFOS", "task5FULL"]
TEST_SETS = [f"kb{kb}_atmosphere{extra}" for extra in ("", "_restrictions") for kb in (1, 2)]


def write_dummy_data(root):
    """Writes a made-up corpus in the official layout: two training dialogs, one for each test."""

    def write(name, content):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def dialog(identifier):
        offered = [{"candidate_id": c, "utterance": f"option {c}"} for c in "ab"]
        return {"dialog_id": identifier, "utterances": ["a table in york"], "candidates": offered}

    write(f"{TRAIN}/extendedkb1.txt", "1 the_inn R_location\tyork\n")
    write(f"{TEST}/extendedkb1.txt", "1 the_inn R_location\tyork\n")
    write(f"{TEST}/extendedkb2.txt", "1 the_pub R_location\tbath\n")
    for task in TASKS:
        answer = {"answer": {"candidate_id": "a", "utterance": "option a"}}
        name = f"{TRAIN}/dialog-{task}-kb1_atmosphere-distr0.5-trn10000.json"
        write(name, [dialog("x") | answer, dialog("y") | answer])
        for number, kind in enumerate(TEST_SETS, 1):
            stem = f"{TEST}/tst{number}/dialog-{task}-{kind}-distr0.5-tst1000"
            write(f"{stem}.json", [dialog(f"{task} test{number}")])
            ranked = [{"candidate_id": "b", "rank": 1}]
            answers = [{"dialog_id": f"{task} test{number}", "lst_candidate_id": ranked}]
            write(f"{stem}.answers.json", answers)


@pytest.fixture(autouse=True)
def no_public_download(monkeypatch):
    monkeypatch.setattr(Builder, "DOWNLOAD_URL", "unset://")


class Dstc6Test(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = Builder
    BUILDER_CONFIG_NAMES_TO_TEST = ["task5"]
    SPLITS = {"train": 2, "test1": 1, "test2": 1, "test3": 1, "test4": 1}

    @classmethod
    def setUpClass(cls):
        cls.EXAMPLE_DIR = cls.enterClassContext(tempfile.TemporaryDirectory())
        write_dummy_data(pathlib.Path(cls.EXAMPLE_DIR))
        super().setUpClass()


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("corpus")
    write_dummy_data(root / "unpacked")
    for name in (TRAIN, TEST):
        shutil.make_archive(root / "zipped" / name, "zip", root / "unpacked", name)
    return root


def build(data_dir, manual_dir, config="task1"):
    builder = tfds.builder("tfds_dstc6", config=config, data_dir=data_dir)
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(manual_dir=manual_dir)
    )
    return builder


def test_archives_in_the_manual_dir_give_examples_and_kbs(corpus, tmp_path):
    build(tmp_path, corpus / "zipped", "task3")
    dataset, info = tfds.load("tfds_dstc6/task3", split="test2", data_dir=tmp_path, with_info=True)
    [example] = tfds.as_numpy(dataset)
    [placeholder], [value] = example["lookup"]["placeholder"], example["lookup"]["value"]
    assert (list(example["delexicalized"]), value) == ([b"a table in " + placeholder], b"york")

    kb = sources.stored_knowledge_base(tmp_path)
    assert [fact[0] for fact in kb.tables["name"]] == ["the_inn", "the_pub"]
    assert info.metadata["fingerprint"] == prepared.fingerprint(kb.to_json())
    for number in range(1, 5):
        [path] = corpus.glob(f"unpacked/*/tst{number}/dialog-task3*0.json")
        assert list(sources.open_dialogs(tmp_path, f"test{number}")) == list(read_dialogs(path))


def test_only_what_another_delexicalizer_prepared_is_delexicalized_again(
    corpus, tmp_path, monkeypatch
):
    def loaded():
        dataset = tfds.load("tfds_dstc6/task1", split="train", batch_size=2, data_dir=tmp_path)
        [batch] = tfds.as_numpy(dataset)
        return batch["delexicalized"].tolist(), batch["lookup"]["value"].tolist()

    older = recorded.Recorded(["as it was"], {})
    with monkeypatch.context() as patch:
        patch.setattr(recorded.Recorder, "delexicalize", lambda _, batch: [older] * len(batch))
        build(tmp_path, corpus / "unpacked")
    assert loaded() == ([[b"as it was"]] * 2, [[]] * 2)
    monkeypatch.setattr(recorded, "VERSION", recorded.VERSION + 1)
    assert loaded() == ([[b"a table in {r_location:1}"]] * 2, [[b"york"]] * 2)


def test_a_split_that_was_not_built_says_how_to_add_it(corpus, tmp_path):
    build(tmp_path, corpus / "unpacked" / TEST)
    advice = f"no split 'train', only test1, .*--overwrite.*{TRAIN}.zip"
    with pytest.raises(InputError, match=advice):
        sources.open_dialogs(tmp_path)
    with pytest.raises(InputError, match=advice):
        tfds.load("tfds_dstc6/task1", split="train", data_dir=tmp_path)


def test_an_empty_manual_dir_downloads_both_archives(corpus, tmp_path, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=corpus / "zipped")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(Builder, "DOWNLOAD_URL", f"http://127.0.0.1:{server.server_port}")
        try:
            splits = build(tmp_path, tmp_path / "nothing").info.splits
        finally:
            server.shutdown()
    assert {name: split.num_examples for name, split in splits.items()} == Dstc6Test.SPLITS
