import types

import pytest

from tf_dialog.cli.main import main


@pytest.fixture
def run(capsys):
    """Runs a command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        try:
            returned = main(list(map(str, arguments)))
        except SystemExit as exit:
            returned = exit.code
        out, err = capsys.readouterr()
        assert returned == status, err
        return types.SimpleNamespace(out=out, err=err)

    return run
