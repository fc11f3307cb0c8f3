"""`python -m tf_dialog` is `tf-dialog`."""

import sys

from tf_dialog.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
