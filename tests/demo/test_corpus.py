import collections
import csv
import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_dialog.demo import corpus, phrases
from tf_dialog.demo.conversation import BOOKING_TOOL, SEARCH_TOOL

ROWS = corpus.catalogue()
quick = settings(derandomize=True, max_examples=10, deadline=None)


@pytest.fixture(scope="module")
def chats():
    return [chat["messages"] for chat in corpus.conversations(400, seed=1)]


def calls(messages, name):
    for index, message in enumerate(messages):
        for call in message.get("tool_calls", ()):
            if call["function"]["name"] == name:
                assert messages[index + 1]["tool_call_id"] == call["id"]
                yield index, json.loads(call["function"]["arguments"])


@quick
@given(st.integers(1, 11_999))
def test_another_seed_gives_unseen_names(seed):
    rows = corpus.catalogue(seed)
    assert next(iter(rows[0])) == "name"
    assert not {row["name"] for row in rows} & {row["name"] for row in ROWS}
    for field in "name", "phone", "address":
        assert len({row[field] for row in rows}) == len(rows)
    assert len({(r["town"], r["bike"], r["plan"], r["rating"]) for r in rows}) == len(rows)


@quick
@given(st.integers(0, 10**9))
def test_a_seed_fixes_the_conversations(seed):
    first = list(corpus.conversations(3, seed))
    assert first == list(corpus.conversations(5, seed))[:3]
    assert first[0]["messages"] != next(corpus.conversations(1, seed + 1))["messages"]


def test_search_matches_every_argument_case_aside():
    rows = [{"town": "Dunmere", "bike": "tandem"}, {"town": "Dunmere", "bike": "e-bike"}]
    assert corpus.search(rows, {"town": "DUNMERE"}) == rows
    assert corpus.search(rows, {"town": "Dunmere", "bike": "e-bike"}) == rows[1:]
    assert corpus.search(rows, {"colour": "red"}) == []


def test_searches_hold_what_the_user_said_and_return_what_search_finds(chats):
    for messages in chats[:60]:
        for index, arguments in calls(messages, SEARCH_TOOL):
            said = " ".join(m["content"] for m in messages[:index] if m["role"] == "user").lower()
            assert all(value.lower() in said for value in arguments.values())
            assert json.loads(messages[index + 1]["content"]) == corpus.search(ROWS, arguments)


def test_offers_go_down_the_ratings_and_answers_are_about_the_last_offer(chats):
    for messages in chats:
        for message in messages:
            text = message["content"] or ""
            if message["role"] == "tool" and text.startswith("["):
                waiting = sorted(json.loads(text), key=lambda row: row["rating"])
            elif message["role"] != "assistant":
                continue
            elif text.startswith(("The best-rated", "Then how about")):
                shop = waiting.pop()
                assert shop["name"] in text
            elif text in (phrases.NOTHING_FOUND, phrases.NOTHING_LEFT):
                assert not waiting
            elif re.search(r"\d", text):
                assert text in [wording.format(**shop) for wording in phrases.TELL.values()]


def test_a_booking_copies_a_typed_code_that_no_row_holds(chats):
    stored = json.dumps(ROWS)
    bookings = [(chat, *call) for chat in chats for call in calls(chat, BOOKING_TOOL)]
    assert len(bookings) > len(chats) / 2
    for messages, index, arguments in bookings:
        assert arguments["member"] in messages[index - 1]["content"]
        assert arguments["member"] not in stored
        assert arguments["name"] in messages[index + 2]["content"]


def test_equal_histories_get_equal_replies(chats):
    replies = collections.defaultdict(set)
    for messages in chats:
        for index, message in enumerate(messages[:6]):
            if message["role"] == "assistant":
                replies[json.dumps(messages[:index]).lower()].add(json.dumps(message))
    assert {len(each) for each in replies.values()} == {1}


def test_users_vary_their_words(chats):
    said = [m["content"] for messages in chats for m in messages if m["role"] == "user"]
    assert len(set(said)) > len(said) / 3


def test_conversations_end_even_when_no_shop_is_found():
    for chat in corpus.conversations(20, seed=0, rows=[]):
        texts = [message["content"] for message in chat["messages"]]
        assert phrases.NOTHING_FOUND in texts
        assert texts[-1] == phrases.FAREWELL


def test_write_makes_separate_splits_and_their_catalogue(tmp_path):
    folder = tmp_path / "new"
    corpus.write(folder, count=10, seed=2)
    train, test = (
        [json.loads(line) for line in (folder / name).read_bytes().splitlines()]
        for name in ("train.jsonl", "test.jsonl")
    )
    rows = corpus.catalogue(2)
    assert (len(train), len(test)) == (10, 2)
    assert train + test == list(corpus.conversations(12, 2, rows))
    stored = csv.DictReader((folder / "catalogue.csv").read_text("utf-8").splitlines())
    assert [{**row, "rating": float(row["rating"])} for row in stored] == rows


def test_needs_no_tensorflow():
    code = "import sys, tf_dialog.demo.corpus; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
