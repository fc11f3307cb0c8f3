"""Learn a model from transcripts."""

from tf_dialog.cli import flags, inputs, runtime


def add_flags(parser: flags.Parser) -> None:
    flags.add_data(parser)
    flags.add_model_dir(parser)
    flags.add_training(parser)
    flags.add_precision(parser)
    parser.add_argument("--init_from", metavar="DIR", help="A model to go on training from.")
    parser.add_argument("--overwrite", action="store_true", help="Replace a model in --model_dir.")


def run(options: flags.Options) -> None:
    with runtime.for_training(options.model):
        data, validation_data, knowledge_base = inputs.training_data(options)

    from tf_dialog.models.folder import TEMPLATES
    from tf_dialog.training.train import train

    train(
        data,
        knowledge_base,
        options.model_dir,
        options.model,
        flags.settings(options),
        validation_data,
        options.init_from,
        options.precision,
        preset=options.preset,
        overwrite=options.overwrite,
    )
    print(f"Saved the model in {options.model_dir}. Review its replies in {TEMPLATES} there.")
