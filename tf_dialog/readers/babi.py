"""Dialog bAbI: numbered dialogs, candidate lists, and the KB files that DSTC6 has too."""

import re
from collections.abc import Iterator, Sequence

from tf_dialog.dialog import ASSISTANT, TOOL, USER, Dialog, Turn
from tf_dialog.errors import InputError
from tf_dialog.knowledge_base import DEFAULT_KEY, KnowledgeBase
from tf_dialog.readers.checks import checked
from tf_dialog.readers.files import PathLike, filled_lines, stripped_lines
from tf_dialog.readers.options import DEFAULT_OPTIONS, ReadOptions

_NUMBERED_LINE = re.compile(r"\s*([0-9]+)[ \xa0](.*)")
_KB_LINE = re.compile(r"\b1 \S+ [rR]_")
_NO_RESULT = "api_call no result"
_CANDIDATE_PREFIXES = ("1 ", "1\xa0")


def is_numbered(first_lines: Sequence[str]) -> bool:
    """Whether a file that starts so has one of these formats, even if its first line is amiss."""
    return bool(_NUMBERED_LINE.match(first_lines[0])) or any(map(_KB_LINE.search, first_lines))


def fact_text(line: str) -> str | None:
    """Returns a `name R_field value` line as the text of a tool turn, or None for other lines."""
    if " r_" not in line and " R_" not in line:
        return None
    parts = line.split(None, 2)
    is_fact = len(parts) == 3 and parts[1][:2] in ("r_", "R_") and parts[0] != "api_call"
    return "\t".join(parts) if is_fact else None


def read_dialogs(path: PathLike, options: ReadOptions) -> Iterator[Dialog]:
    """Streams dialogs of `number user<TAB>assistant` lines. Each starts again at number 1."""
    turns: list[Turn] = []
    index, place = 0, ""
    for number, line in filled_lines(path, options.encoding):
        numbered = _NUMBERED_LINE.match(line)
        if not numbered:
            raise InputError(f"{path}, line {number}: a dialog bAbI line starts with its number")
        if numbered[1] == "1" and turns:
            yield checked(Dialog(index, tuple(turns)), place)
            turns, index = [], index + 1
        if not turns:
            place = f"{path}, line {number}"
        user, tab, assistant = numbered[2].partition("\t")
        user, assistant = user.strip(), assistant.strip()
        if assistant or (tab and not fact_text(user)):
            turns += Turn(USER, user, len(turns)), Turn(ASSISTANT, assistant, len(turns) + 1)
        elif (fact := fact_text(user)) or user == _NO_RESULT:
            turns.append(Turn(TOOL, fact or user, len(turns)))
        else:
            raise InputError(
                f"{path}, line {number}: expected a tab between the user's and the assistant's"
                f" words, or a result such as 'name R_field value', got {user!r:.60}"
            )
    yield checked(Dialog(index, tuple(turns)), place)


def read_knowledge_base(path: PathLike, options: ReadOptions) -> KnowledgeBase:
    """Reads `1 name R_field value` lines."""
    facts = []
    for number, line in filled_lines(path, options.encoding):
        parts = line.split(None, 3)
        if len(parts) < 4 or not parts[0].isdigit() or parts[2][:2] not in ("r_", "R_"):
            raise InputError(
                f"{path}, line {number}: expected '1 name R_field value', got {line.strip()!r:.60}"
            )
        facts.append((parts[1], parts[2], parts[3].rstrip()))
    return KnowledgeBase({DEFAULT_KEY: facts})


def read_candidates(path: PathLike, options: ReadOptions = DEFAULT_OPTIONS) -> list[str]:
    """Reads a reply from each line, less the leading "1 " if every line has it."""
    lines = stripped_lines(path, options.encoding)
    if all(line.startswith(_CANDIDATE_PREFIXES) for line in lines):
        return [line[1:].lstrip() for line in lines]
    return lines
