"""A real model's export, on TF Serving's loader and, where there is one, on TF Serving."""

import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.serving import c_api
from tf_dialog.dialog import Turn
from tf_dialog.serving import protocol
from tf_dialog.serving.client import Client
from tf_dialog.serving.servable import Servable
from tf_dialog.serving.server import Server

DEPLOYMENT = Path(__file__).parents[2] / "export"
LONG = [Turn("user", "Hello!"), Turn("assistant", "How can I help?"), Turn("user", "Zürich 上海")]
DIALOGS = [LONG, LONG[:1]]
CANDIDATES = [["You are welcome.", "Goodbye!"], ["Hello!"]]


def test_the_c_api_gives_the_same_answers_under_tf_servings_padding(export_dir):
    # Batching fills out each request with the first element of its own tensor.
    inputs = {
        "roles": [[turn.role for turn in LONG], ["user"] * 3],
        "texts": [[turn.text for turn in LONG], ["Hello!"] * 3],
        "lengths": [3, 1],
    }
    candidates = {"candidates": [CANDIDATES[0], ["Hello!"] * 2]}
    calls = [("serving_default", inputs), ("rank", inputs | candidates)]
    replies, ranks = c_api.run(export_dir / "1", calls)

    servable = Servable(export_dir / "1")
    assert replies["errors"].tolist() == ranks["errors"].tolist() == ["", ""]
    for row, (dialog, texts) in enumerate(zip(DIALOGS, CANDIDATES, strict=True)):
        alone = servable.run(protocol.make_request([dialog]))
        assert replies["responses"][row, 0] == alone["responses"][0, 0].decode() != ""
        np.testing.assert_allclose(replies["scores"][row], alone["scores"][0], atol=1e-4)
        alone = servable.run(protocol.make_request([dialog], [texts]))
        np.testing.assert_allclose(
            ranks["scores"][row, : len(texts)], alone["scores"][0, : len(texts)], atol=1e-3
        )


@pytest.fixture
def model_server(export_dir, wait_until):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [
        "tensorflow_model_server",
        f"--port={port}",
        "--model_name=dialog",
        f"--model_base_path={export_dir}",
        "--enable_batching",
        f"--batching_parameters_file={DEPLOYMENT / 'batching.config'}",
    ]
    with subprocess.Popen(command) as process:
        try:
            wait_until(is_up)  # It listens only once the model is loaded.
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.mark.skipif(
    not shutil.which("tensorflow_model_server"), reason="tensorflow_model_server is not on the PATH"
)
def test_tf_serving_answers_as_the_embedded_server_does(export_dir, model_server):
    dialogs, candidates = DIALOGS * 8, CANDIDATES * 8
    with (
        Server(export_dir, port=0) as server,
        Client(server.address) as ours,
        Client(model_server) as theirs,
        ThreadPoolExecutor(len(dialogs)) as pool,
    ):
        predictions = pool.map(theirs.suggest, dialogs)
        for got, expected in zip(predictions, ours.suggest_batch(dialogs), strict=True):
            assert got.suggestions[0].text == expected.suggestions[0].text
            assert got.suggestions[0].score == pytest.approx(
                expected.suggestions[0].score, abs=1e-4
            )
        ranks = pool.map(theirs.rank, dialogs, candidates)
        for got, expected in zip(ranks, ours.rank_batch(dialogs, candidates), strict=True):
            assert got == pytest.approx(expected, abs=1e-3)
