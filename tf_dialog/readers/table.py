"""CSV and TSV as spreadsheets and exports write them: any delimiter, titles, blank rows."""

import collections
import csv
import dataclasses
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence

from tf_dialog.errors import InputError
from tf_dialog.readers.files import PathLike, read_lines, warn_once

Row = tuple[int, list[str]]

_DELIMITERS = "\t,;|"
_SAMPLE_LINES = 100


@dataclasses.dataclass(frozen=True)
class Table:
    """A header, and each row's line number with its stripped cells, as many as the header has."""

    header: list[str]
    header_place: str
    rows: list[Row]

    def columns(self, names: Iterable[str]) -> list[int]:
        """Returns the indices of the columns that have these names, in the order of the names."""
        header = list(map(simplify, self.header))
        return [
            index
            for name in map(simplify, names)
            for index, column in enumerate(header)
            if column == name
        ]


def simplify(name: str) -> str:
    """Returns a name without case, spacing or punctuation, so that `Ticket ID` is `ticket_id`."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def read_table(path: PathLike, encoding: str) -> Table:
    """Reads a whole table. Rows above the header are titles, and are left out with a warning."""
    sample = list(itertools.islice(read_lines(path, encoding), _SAMPLE_LINES))
    delimiter = max(_DELIMITERS, key=lambda delimiter: _regularity(sample, delimiter))
    rows = list(_parse(path, encoding, delimiter))
    if not rows:
        raise InputError(f"{path}: is empty")
    start = _header_index(rows[:_SAMPLE_LINES])
    header_line, header = rows[start]
    if start:
        warn_once(f"{path}: left out the title above the header on line {header_line}")
    body = []
    for line, cells in rows[start + 1 :]:
        if len(cells) > len(header):
            raise InputError(
                f"{path}, line {line}: has {len(cells)} cells, but the header on line {header_line}"
                f" names {len(header)} columns; put quotes around text that holds {delimiter!r}"
            )
        if cells != header:  # Exports that were pasted together repeat it.
            body.append((line, cells + [""] * (len(header) - len(cells))))
    return Table(header, f"{path}, line {header_line}", body)


def _regularity(sample: Sequence[str], delimiter: str) -> tuple[int, int]:
    """Returns how many lines the delimiter cuts into the commonest number of cells, and that."""
    try:
        widths = collections.Counter(map(len, csv.reader(sample, delimiter=delimiter)))
    except csv.Error:  # `_parse` meets the same fault, and names its line.
        return 0, 0
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _parse(path: PathLike, encoding: str, delimiter: str) -> Iterator[Row]:
    lines = read_lines(path, encoding)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}; a cell that starts with a quote must end with one,"
            " and quotes inside it are doubled"
        ) from None


def _header_index(rows: Sequence[Row]) -> int:
    usual_width = statistics.median_high(len(cells) for _, cells in rows)
    for index, ((line, cells), (next_line, _)) in enumerate(itertools.pairwise(rows)):
        is_title = len(cells) < usual_width and (
            sum(map(bool, cells)) == 1 or cells[0].endswith(":") or next_line > line + 1
        )
        if not is_title:
            return index
    return len(rows) - 1
