"""Lines and JSON values from files, with errors and warnings that name the place."""

import functools
import itertools
import json
import logging
import os
import re
from collections.abc import Iterator
from typing import Any

from tf_dialog.errors import InputError

PathLike = str | os.PathLike[str]

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_VALUE_START = re.compile(r"\S")
_DECODER = json.JSONDecoder()


@functools.cache
def warn_once(message: str) -> None:
    """Logs what a reader left out. Training reads a file many times, and once is enough."""
    logging.getLogger(__package__).warning("%s", message)


def read_lines(path: PathLike, encoding: str) -> Iterator[str]:
    """Streams a text file's lines, with any kind of line ending turned into a newline."""
    advice = "save it as UTF-8 text, or name its encoding with --encoding (cp1252, utf-16, ...)"
    try:
        # Bad bytes are escaped and not raised, so that the error can name their line.
        with open(path, encoding=encoding, errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                if "\0" in line or (not line.isascii() and _NOT_TEXT.search(line)):
                    name = encoding.removesuffix("-sig")
                    raise InputError(f"{path}, line {number}: is not {name} text; {advice}")
                yield line
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: is not {encoding} text; {advice}") from None
    except LookupError:
        raise InputError(f"{path}: --encoding {encoding!r} is not a text encoding") from None


def filled_lines(path: PathLike, encoding: str) -> Iterator[tuple[int, str]]:
    """Streams the lines that are not blank, each with its number."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.isspace():
            yield number, line


def stripped_lines(path: PathLike, encoding: str, limit: int | None = None) -> list[str]:
    """Returns up to `limit` of the lines that are not blank. There must be at least one."""
    lines = [line.strip() for _, line in itertools.islice(filled_lines(path, encoding), limit)]
    if not lines:
        raise InputError(f"{path}: is empty")
    return lines


def read_json(
    path: PathLike, encoding: str, decoder: json.JSONDecoder = _DECODER
) -> Iterator[tuple[int, Any]]:
    """Yields each top-level value of a JSON or JSON Lines file, with the line it starts on."""
    lines = enumerate(read_lines(path, encoding), 1)
    is_json_lines = False
    for number, line in lines:
        if line.isspace():
            continue
        try:
            values = list(_decode(line.rstrip(), path, number, decoder))
        except InputError:
            if is_json_lines:
                raise
            document = "".join(itertools.chain([line], (rest for _, rest in lines)))
            yield from _decode(document.rstrip(), path, number, decoder)
        else:
            is_json_lines = True
            yield from values


def _decode(
    text: str, path: PathLike, line: int, decoder: json.JSONDecoder
) -> Iterator[tuple[int, Any]]:
    start = end = 0
    first = line
    while found := _VALUE_START.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            bad_line = first + error.lineno - 1
            within = f" (in the value that starts on line {line})" if bad_line != line else ""
            cause = f"invalid JSON: {error.msg.removesuffix(' at')}{within}"
            raise InputError(f"{path}, line {bad_line}, column {error.colno}: {cause}") from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: the JSON is nested too deeply") from None
        except ValueError:
            raise InputError(f"{path}, line {line}: a number has too many digits") from None
        yield line, value
