import json

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes bytes, text, or any other value as JSON, and returns the path."""

    def write(name, content):
        if not isinstance(content, bytes | str):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
