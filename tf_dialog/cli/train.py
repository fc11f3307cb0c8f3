"""Learn a model from transcripts."""

import os

from tf_dialog.cli import flags, inputs
from tf_dialog.models import DEFAULT_MODEL


def add_flags(parser: flags.Parser) -> None:
    flags.add_data(parser)
    flags.add_model_dir(parser)
    flags.add_training(parser)
    flags.add_precision(parser)
    parser.add_argument("--init_from", metavar="DIR", help="A model to go on training from.")
    parser.add_argument("--overwrite", action="store_true", help="Replace a model in --model_dir.")


def run(options: flags.Options) -> None:
    is_default = options.model in (None, DEFAULT_MODEL)
    if is_default:  # Its ops are too small to gain from being split among threads.
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    data, validation_data, knowledge_base = inputs.training_data(options)

    import tensorflow as tf

    from tf_dialog.models.folder import TEMPLATES
    from tf_dialog.training.train import train

    if is_default:
        # Rewriting its graphs takes seconds, and makes no step faster.
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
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
