"""Show why a model gives a reply: where its values came from, and what it attended to."""

from pathlib import Path

from tf_dialog.cli import flags, inputs
from tf_dialog.dialog import Dialog, replies
from tf_dialog.errors import InputError
from tf_dialog.evaluation import display


def add_flags(parser: flags.Parser) -> None:
    flags.add_model_dir(parser)
    flags.add_data(parser)
    parser.add_argument("--dialog", metavar="ID", help="The dialog's id (the first dialog).")
    text = "The `turn` of an assistant's reply, as `predict` numbers it (the last, or the next)."
    parser.add_argument("--turn", type=int, metavar="N", help=text)
    text = "The PNG file for the heatmap of a REN, QDREN or DMN (heatmap.png)."
    parser.add_argument("--output", type=Path, metavar="FILE", help=text)


def run(options: flags.Options) -> None:
    source, dialog = _find(inputs.data(options), options.dialog)
    turns = dialog.transcript[: _stop(source, dialog, options.turn)]
    [(_, predictor)] = inputs.with_predictors(options, [source])

    from tf_dialog.evaluation import explanation

    print(*display.transcript_lines(turns), "", *explanation.explain(predictor, turns), sep="\n")
    model = predictor.responder.model
    if hasattr(model, "heatmap") and len(turns) > 1:
        from tf_dialog.evaluation import plots

        path = options.output or Path("heatmap.png")
        values, rows, columns = model.heatmap(turns)
        title = f"{type(model).__name__}, before its reply to {turns[-1].role}: {turns[-1].text}"
        plots.heatmap(values, rows, columns, title, path)
        print(f"Wrote {path}")
    elif options.output:
        print(f"There is no heatmap for this model and turn, so {options.output} was not written.")


def _find(opened: list[inputs.Source], name: str | None) -> tuple[inputs.Source, Dialog]:
    for source in opened:
        for dialog in source.dialogs:
            if name in (None, str(dialog.id)):
                return source, dialog
    raise InputError(f"{', '.join(source.path for source in opened)}: no dialog has id {name!r}")


def _stop(source: inputs.Source, dialog: Dialog, turn: int | None) -> int:
    """Returns how many turns come before the reply to explain."""
    turns, said = dialog.transcript, list(replies(dialog.transcript))
    if turn is None:
        return said[-1].start if said and said[-1].stop == len(turns) else len(turns)
    for reply in said:
        if reply.position == turn:
            return reply.start
    positions = list(dict.fromkeys(reply.position for reply in said))
    raise InputError(
        f"{source.path}, dialog {dialog.id!r}: the assistant's turns are {positions}, not {turn}"
    )
