"""The whole way from transcripts to a conversation over gRPC, on the synthetic corpus."""

import contextlib
import io
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds

from tf_dialog.datasets import sources
from tf_dialog.demo import corpus
from tf_dialog.demo.builder import SyntheticBikeRentals
from tf_dialog.demo.conversation import SEARCH_TOOL
from tf_dialog.evaluation import display, reports
from tf_dialog.evaluation.evaluate import evaluate
from tf_dialog.inference.predictor import Predictor
from tf_dialog.inference.responder import Responder
from tf_dialog.serving.client import Client
from tf_dialog.serving.export import export
from tf_dialog.serving.server import Server
from tf_dialog.training.train import train

CUSTOMER = (
    "Hi! I need a cargo bike in port ellery.",
    "Actually, make that a tandem.",
    "A day pass, please.",
    "No thanks, what else is there?",
    "What's their phone number?",
    "Yes, book it.",
    "My code is QX-4471.",
    "That's all, thanks!",
)
_REPLIES_IN_A_ROW = 4


def tour(folder: Path, dialogs: int) -> None:
    """Runs each step, printing what happens, and leaves what they make in `folder`."""
    with _step(f"Building a TFDS dataset of {dialogs:,} synthetic chats about bike rentals"):
        corpus.write(folder / "corpus", dialogs)  # The same chats as files, to try commands on.
        builder = SyntheticBikeRentals(dialogs=dialogs, data_dir=folder / "data")
        tfds.disable_progress_bar()
        with contextlib.redirect_stdout(io.StringIO()):
            builder.download_and_prepare()
    with _step("Training"):
        knowledge_base = sources.stored_knowledge_base(builder.data_dir)
        model = train(sources.open_dialogs(builder.data_dir), knowledge_base, folder / "model")
    with _step("Evaluating"):
        responder, test = Responder(model), list(sources.open_dialogs(builder.data_dir, "test"))
        measures = evaluate(Predictor(responder), test).measures
        print(reports.evaluation("Test split (synthetic, so easier than real chats)", measures))
    with _step("Exporting a SavedModel"):
        export(responder, folder / "export")
    with (
        _step("Serving it, and talking to it over gRPC as a scripted customer"),
        Server(folder / "export", port=0) as server,
        Client(server.address) as client,
    ):
        converse(client)


def converse(client: Client) -> None:
    """Plays the customer and the shop's tools, and prints the conversation."""
    shops = corpus.catalogue()
    messages: list[dict[str, Any]] = []
    for text in CUSTOMER:
        messages.append({"role": "user", "content": text})
        print(display.labelled("user", text))
        for count in range(_REPLIES_IN_A_ROW):
            prediction = client.suggest(messages)
            if (count and prediction.waits) or not prediction.suggestions:
                break
            best = prediction.suggestions[0]
            role = "call" if best.tool_call else "assistant"
            print(display.labelled(role, f"{display.describe(best)}  [{best.score:.2f}]"))
            if best.tool_call is None:
                messages.append({"role": "assistant", "content": best.text})
                continue
            result: Any = {"status": "confirmed"}
            summary = "confirmed"
            if best.tool_call["name"] == SEARCH_TOOL:
                result = corpus.search(shops, best.tool_call["arguments"])
                summary = ", ".join(f"{row['name']} ({row['rating']})" for row in result)
            print(display.labelled("tool", summary or "nothing"))
            messages.append({"role": "assistant", "tool_calls": [best.tool_call]})
            messages.append({"role": "tool", "content": result})


@contextlib.contextmanager
def _step(title: str) -> Iterator[None]:
    print(f"== {title}", flush=True)
    start = time.monotonic()
    yield
    print(f"   ({time.monotonic() - start:.1f} s)\n", flush=True)
