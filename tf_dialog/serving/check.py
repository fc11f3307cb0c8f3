"""Checks that an export will run on a stock CPU build of TF Serving, before it is published."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tf_dialog.errors import InputError
from tf_dialog.serving.servable import Servable

_OP_NEEDS = {"PyFunc": "Python", "Xla": "XLA", "Cudnn": "a GPU", "Nccl": "a GPU"}


def check_ops(folder: Path) -> None:
    """Raises `InputError` if any op needs Python, XLA or a GPU, even in a branch seldom taken."""
    graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    for node in itertools.chain(graph.node, *(body.node_def for body in graph.library.function)):
        needs = [need for mark, need in _OP_NEEDS.items() if mark in node.op]
        if "_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b:
            needs.append("XLA")
        if "GPU" in node.device.upper():
            needs.append("a GPU")
        if needs:
            raise InputError(
                f"op {node.name} ({node.op}) needs {needs[0]}, which stock TF Serving lacks."
            )


class FreshProcess:
    """Another interpreter that loads an export. It imports TensorFlow while we write one."""

    def __init__(self, process: subprocess.Popen[bytes]):
        self._process = process

    def load(self, folder: Path) -> None:
        """Has it load the folder and replay the warm-up requests. Does not wait."""
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # `expect` reports why it died.
            self._process.stdin.write(json.dumps(os.fspath(folder)).encode() + b"\n")

    def expect(self, scores: list[np.ndarray]) -> None:
        """Raises `InputError` unless the warm-up requests got these scores there."""
        output, errors = self._process.communicate()
        if status := self._process.returncode:
            cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"it fails in a fresh process (status {status}): {cause}")
        for theirs, ours in zip(json.loads(output.splitlines()[-1]), scores, strict=True):
            if not np.allclose(theirs, ours, rtol=1e-2, atol=1e-2):  # Ours may come from a GPU.
                raise InputError("its scores in a fresh process are not the model's.")


@contextlib.contextmanager
def fresh_process() -> Iterator[FreshProcess]:
    """Starts a `FreshProcess`. If we are killed it sees the end of its input, and leaves."""
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "CUDA_VISIBLE_DEVICES": "",
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "TF_USE_LEGACY_KERAS": "1",  # Stops TensorFlow from importing Keras, which is slow.
    }
    pipe = subprocess.PIPE
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(
        command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, env=environment
    ) as process:
        try:
            yield FreshProcess(process)
        finally:
            process.kill()


if __name__ == "__main__":
    warmup_outputs = Servable(Path(json.loads(input()))).warmup_outputs
    print(json.dumps([outputs["scores"].tolist() for outputs in warmup_outputs]), flush=True)
    os._exit(0)  # Tearing TensorFlow down takes a second that the export would wait for.
