"""Exports a trained model folder as the next version for TF Serving.

    python export/export_model.py MODEL_DIR EXPORT_DIR

`tf-dialog export` does the same, with more options. Copy this to export from your own pipeline.
"""

import argparse
import sys

from tf_dialog.errors import InputError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model_dir")
    parser.add_argument("export_dir")
    arguments = parser.parse_args()

    # These import TensorFlow, which --help should not wait for.
    from tf_dialog.inference.responder import Responder
    from tf_dialog.models import folder
    from tf_dialog.serving.export import export

    try:
        print(export(Responder(folder.load(arguments.model_dir)), arguments.export_dir))
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
