"""Write a model as the next version of a SavedModel, for TF Serving or `serve`."""

from tf_dialog.cli import flags, inputs


def add_flags(parser: flags.Parser) -> None:
    flags.add_model_dir(parser)
    flags.add_export_dir(parser)
    flags.add_kb(parser)
    flags.add_precision(parser)


def run(options: flags.Options) -> None:
    knowledge_base = inputs.given_kb(options)

    from tf_dialog.inference.responder import Responder
    from tf_dialog.models import folder
    from tf_dialog.serving.export import export

    responder = Responder(folder.load(options.model_dir), knowledge_base, options.precision)
    print(f"Exported {export(responder, options.export_dir)}")
