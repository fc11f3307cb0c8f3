"""Help-desk exports: CSV or TSV with a row for each message."""

import functools
from collections.abc import Iterator

from tf_dialog.dialog import ASSISTANT, USER, Dialog, Turn
from tf_dialog.errors import InputError
from tf_dialog.readers import senders
from tf_dialog.readers.checks import checked
from tf_dialog.readers.files import PathLike, warn_once
from tf_dialog.readers.options import ReadOptions
from tf_dialog.readers.table import Row, Table, read_table
from tf_dialog.readers.times import Stamp, time_order

# For each option, the columns that stand in for it, best first.
_USUAL_COLUMNS = {
    "conversation_column": "conversation_id ticket_id chat_id dialog_id dialogue_id thread_id"
    " session_id case_id conv_id ticket_number case_number conversation ticket chat dialog"
    " dialogue thread session case id",
    "sender_column": "role sender_type author_type sender_role author_role from_type user_type"
    " actor_type speaker sender author from sent_by who actor participant direction sender_name"
    " author_name message_type type",
    "text_column": "text message_text message_body plain_body body message content"
    " message_content utterance comment comment_body msg",
    "time_column": "timestamp sent_at message_created_at created_at date_time created_time created"
    " sent message_time time date turn turn_id turn_index sequence",
}
_KIND_COLUMNS = "type kind message_type event_type part_type entry_type event visibility"
_PRIVATE_COLUMNS = "private is_private internal is_internal private_note internal_note is_note"
_PUBLIC_COLUMNS = "public is_public"
_IS_TRUE = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "x"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], False
)


def read_dialogs(path: PathLike, options: ReadOptions) -> Iterator[Dialog]:
    """Yields conversations in order of first appearance, each in order of time."""
    table = read_table(path, options.encoding)
    conversation = _columns(table, "conversation_column", options)[0]
    text = _columns(table, "text_column", options)[0]
    sender = max(
        _columns(table, "sender_column", options),
        key=lambda column: _known_senders(table, column, options),
    )
    roles = {name: senders.role_of(name, options) for name in {c[sender] for _, c in table.rows}}

    conversations: dict[str, list[Row]] = {}
    for line, cells in _messages(table, sender, roles, path, options):
        if not cells[conversation]:
            raise InputError(f"{path}, line {line}: {table.header[conversation]!r} is empty")
        if roles[cells[sender]] is None:
            raise InputError(
                f"{path}, line {line}: unknown sender {cells[sender]!r:.60} in the column"
                f" {table.header[sender]!r}; name it in --user_senders, --assistant_senders or"
                " --ignored_senders, or choose another --sender_column"
            )
        conversations.setdefault(cells[conversation], []).append((line, cells))
    if not options.conversation_column and len(conversations) == len(table.rows) > 1:
        raise InputError(
            f"{table.header_place}: {table.header[conversation]!r} differs on every row, so it"
            " does not name conversations; choose the column that does with --conversation_column"
        )

    times = _time_columns(table, options)
    stamps = [
        [Stamp(line, " ".join(cells[column] for column in times).strip()) for line, cells in rows]
        for rows in conversations.values()
    ]
    orders = time_order(stamps, options.time_format, path)
    for (identifier, rows), order in zip(conversations.items(), orders, strict=True):
        turns = (
            Turn(str(roles[cells[sender]]), cells[text], position)
            for position, (_, cells) in enumerate(rows[index] for index in order)
        )
        yield checked(Dialog(identifier, tuple(turns)), f"{path}, line {rows[0][0]}")


def _columns(table: Table, option: str, options: ReadOptions) -> list[int]:
    given = getattr(options, option)
    found = table.columns([given] if given else _USUAL_COLUMNS[option].split())
    if not found:
        wanted = f"column {given!r}" if given else option.replace("_", " ")
        raise InputError(
            f"{table.header_place}: found no {wanted} among {table.header!r:.300};"
            f" name one of them with --{option}"
        )
    name = table.header[found[0]]
    if len(table.columns([name])) > 1:
        raise InputError(f"{table.header_place}: more than one column is called {name!r}")
    return found


def _time_columns(table: Table, options: ReadOptions) -> list[int]:
    if options.time_column is not None:
        return _columns(table, "time_column", options) if options.time_column else []
    date_and_time = table.columns(["date", "time"])
    if len(date_and_time) == 2:
        return date_and_time
    return table.columns(_USUAL_COLUMNS["time_column"].split())[:1]


def _known_senders(table: Table, column: int, options: ReadOptions) -> int:
    """Counts the sides, of user and assistant, that a column names."""
    names = {cells[column] for _, cells in table.rows}
    return len({senders.role_of(name, options) for name in names} & {USER, ASSISTANT})


def _messages(
    table: Table, sender: int, roles: dict[str, str | None], path: PathLike, options: ReadOptions
) -> Iterator[Row]:
    """Yields the rows that are neither private notes nor events, and warns of the others."""
    kinds = [column for column in table.columns(_KIND_COLUMNS.split()) if column != sender]
    hidden_when = dict.fromkeys(table.columns(_PRIVATE_COLUMNS.split()), True)
    hidden_when |= dict.fromkeys(table.columns(_PUBLIC_COLUMNS.split()), False)
    is_note_or_event = functools.cache(lambda kind: senders.is_note_or_event(kind, options))
    left_out = []
    for line, cells in table.rows:
        is_hidden = roles[cells[sender]] == senders.IGNORED
        is_hidden |= any(is_note_or_event(cells[column]) for column in kinds)
        for column, hiding_value in hidden_when.items():
            flag = _IS_TRUE.get(cells[column].casefold())
            if flag is None and cells[column]:
                raise InputError(
                    f"{path}, line {line}: {table.header[column]!r} must be true or false,"
                    f" not {cells[column]!r:.60}"
                )
            is_hidden |= flag == hiding_value
        if is_hidden:
            left_out.append(line)
        else:
            yield line, cells
    if left_out:
        warn_once(
            f"{path}: left out {len(left_out):,} of {len(table.rows):,} rows as private notes,"
            f" events or ignored senders, the first on line {left_out[0]}"
        )
