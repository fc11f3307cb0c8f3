"""Catalogues."""

import csv

from tf_dialog.knowledge_base import KnowledgeBase
from tf_dialog.readers.files import PathLike, read_lines
from tf_dialog.readers.options import ReadOptions


def read_table(path: PathLike, options: ReadOptions) -> KnowledgeBase:
    """Reads a `type,value` list."""
    rows = csv.DictReader(read_lines(path, options.encoding))
    return KnowledgeBase(values=[(row["type"], row["value"]) for row in rows])
