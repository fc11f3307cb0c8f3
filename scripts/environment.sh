# Sourced by the other scripts: goes to the checkout, and makes and activates .venv there.
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "tf-dialog needs Python 3.11 or newer. Name one, as in: PYTHON=python3.11 $0" >&2
    exit 1
fi
[ -x .venv/bin/pip ] || "$python" -m venv .venv
PATH="$PWD/.venv/bin:$PATH"

install() {
    echo "Installing into .venv; the first time takes a few minutes."
    python -m pip install --quiet --disable-pip-version-check --editable "$1"
}
