"""Talk to a model in the terminal. Its queries are answered from the catalogue."""

import sys

from tf_dialog.cli import flags, inputs
from tf_dialog.errors import InputError
from tf_dialog.evaluation import display

_HELP = "Type a message. /more shows the runners-up, /new starts again, and /quit or Ctrl-D ends."


def add_flags(parser: flags.Parser) -> None:
    flags.add_model_dir(parser)
    flags.add_kb(parser)
    flags.add_precision(parser)
    parser.add_argument("--runners_up", action="store_true", help="Always show the runners-up.")


def run(options: flags.Options) -> None:
    knowledge_base = inputs.given_kb(options)

    from tf_dialog.cli.conversation import Conversation
    from tf_dialog.models import folder

    conversation = Conversation(folder.load(options.model_dir), knowledge_base, options.precision)
    print(_HELP)
    line = "/new"
    while line != "/quit":
        try:
            if line == "/more":
                lines = conversation.runners_up()
            else:
                lines = conversation.start() if line == "/new" else conversation.say(line)
                lines += conversation.runners_up() if lines and options.runners_up else []
        except InputError as error:
            lines = [f"{error}. Type /new to start again."]
        for each in lines:
            print(each, flush=True)
        line = _read()


def _read() -> str:
    try:
        line = input(display.labelled("user", "")).strip()
    except EOFError:
        print()
        return "/quit"
    except UnicodeError:
        raise InputError(f"The input is not {sys.stdin.encoding} text") from None
    line = line.encode(errors="replace").decode()
    if not sys.stdin.isatty():
        print(display.one_line(line))
    return line
