"""Asks TF Serving or `tf-dialog serve` what to say next.

python export/example_client.py "Hello" "How can I help?" "Where is my order?"
"""

import argparse
import itertools
import json
import sys

import grpc

from tf_dialog.errors import InputError
from tf_dialog.serving.client import Client


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("texts", nargs="+", help="what the user and the assistant said, by turns")
    parser.add_argument("--address", default="localhost:8500")
    parser.add_argument("--model_name", default="dialog")
    arguments = parser.parse_args()

    turns = zip(itertools.cycle(["user", "assistant"]), arguments.texts)
    messages = [{"role": role, "content": text} for role, text in turns]
    try:
        with Client(arguments.address, arguments.model_name) as client:
            prediction = client.suggest(messages, timeout=5)
    except grpc.RpcError as error:
        sys.exit(f"{arguments.address}: {error.code().name}: {error.details()}")
    except InputError as error:
        sys.exit(str(error))

    for suggestion in prediction.suggestions:
        print(f"{suggestion.score:.2f}  {suggestion.text or json.dumps(suggestion.tool_call)}")
    if prediction.abstain:
        print("The model is unsure: hand this one to a person.")


if __name__ == "__main__":
    main()
