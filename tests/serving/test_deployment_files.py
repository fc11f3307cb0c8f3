import inspect
import runpy
import sys
from pathlib import Path

from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from tf_dialog.serving.client import Client

DEPLOYMENT = Path(__file__).parents[2] / "export"


def test_the_configs_suit_the_clients_defaults():
    defaults = inspect.signature(Client).parameters
    models = text_format.Parse((DEPLOYMENT / "models.config").read_text(), ModelServerConfig())
    assert models.model_config_list.config[0].name == defaults["model_name"].default
    batching = (DEPLOYMENT / "batching.config").read_text()
    assert f"max_batch_size {{ value: {defaults['batch_size'].default} }}" in batching


def test_the_example_client_prints_suggestions(stand_in_server, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "--address", stand_in_server.address, "Hello"])
    runpy.run_path(DEPLOYMENT / "example_client.py", run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "0.75  first: Hello",
        '0.25  {"name": "find", "arguments": {"count": 2}}',
    ]
