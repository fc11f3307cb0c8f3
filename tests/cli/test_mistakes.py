import subprocess
import sys

import pytest

from tf_dialog.cli import train


def test_help_and_missing_files_import_nothing_heavy():
    script = """
import sys
from tf_dialog.cli.main import main, make_parser
make_parser().format_help()
assert main(["train", "--data", "no-such-file.jsonl", "--model_dir", "unused"]) == 1
assert not {"numpy", "tensorflow", "keras", "grpc", "matplotlib"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("", 2, "COMMAND"),
        ("train --data DATA", 2, "--model_dir"),
        ("train --data DATA --model_dir NEW --precision 80", 2, "from 0 to 1, not '80'"),
        ("train --data DATA --model_dir NEW --set epochs", 2, "NAME=VALUE"),
        ("train --data DATA --model_dir NEW --set epochs=x", 1, "epochs takes a whole number"),
        ("train --data DATA --model_dir NEW --validation_split dev", 1, "needs prepared folders"),
        ("train --data DATA --model_dir NEW --kb missing.csv", 1, "missing.csv: cannot be read"),
        ("train --data DATA --model_dir NEW --encoding utf-16", 1, "is not utf-16 text"),
        ("train --data DATA --model_dir MODEL", 1, "--overwrite"),
        ("train --data DATA --model_dir DATA", 1, "is a file"),
        ("train --data DATA --model_dir DATA/below", 1, "Not a directory"),
        ("evaluate --data DATA --model_dir NEW", 1, "no such model folder"),
        ("evaluate --data CORPUS --model_dir MODEL", 1, "no dataset_info.json"),
        ("export --model_dir CORPUS --export_dir NEW", 1, "is not a tf-dialog model folder"),
        ("explain --data DATA --model_dir MODEL --dialog x", 1, "no dialog has id 'x'"),
        ("explain --data DATA --model_dir MODEL --turn 0", 1, "turns are [1, "),
        ("tune --data DATA --grid batch_size=8,0", 1, "batch_size must be"),
        ("serve --export_dir CORPUS --port 0", 1, "no numbered versions"),
        ("demo --output_dir CORPUS", 1, "is not empty"),
    ],
)
def test_a_mistake_gets_one_message(run, corpus_dir, model_dir, tmp_path, command, status, message):
    paths = {"DATA": corpus_dir / "test.jsonl", "CORPUS": corpus_dir, "MODEL": model_dir}
    paths |= {"NEW": tmp_path / "new", "DATA/below": paths["DATA"] / "below"}
    result = run(*(paths.get(word, word) for word in command.split()), status=status)
    assert message in result.err.splitlines()[-1]
    assert status == 2 or result.err.count("\n") == 1
    assert not result.out and not paths["NEW"].exists()


def test_ctrl_c_gets_one_message(run, monkeypatch):
    def interrupt(options):
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "run", interrupt)
    assert run("train", "--data", "a", "--model_dir", "b", status=130).err.endswith("interrupted\n")
