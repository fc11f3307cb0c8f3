import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_dialog.dialog import Turn, replies
from tf_dialog.errors import InputError
from tf_dialog.messages import flatten

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


def calling(*calls):
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls]
    return {"role": "assistant", "tool_calls": [{"function": function} for function in functions]}


def result(content):
    return {"role": "tool", "content": content}


def test_content_is_a_string_null_or_parts():
    parts = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "x"}}]
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "User", "content": parts},
        {"role": "user", "content": None},
        {"role": "assistant", "content": "One moment."} | calling(("look", {})),
    ]
    assert flatten(messages) == (
        Turn("system", "Be brief.", 0),
        Turn("user", "See\n[image]", 1),
        Turn("user", "", 2),
        Turn("assistant", "One moment.", 3),
        Turn("call", "look", 3),
    )


def test_typed_tabs_and_role_names_stay_text():
    text = "hi\nassistant\t{city:1}\tx"
    assert flatten([{"role": "user", "content": text}]) == (Turn("user", text),)


def test_a_second_call_to_one_tool_starts_with_its_name():
    turns = flatten([calling(("find", {"city": "York", "seats": 2}), ("find", {"city": "Rome"}))])
    assert [(turn.text, turn.is_json) for turn in turns] == [
        ("find\tcity\tYork", False),
        ("find\tseats\t2", True),
        ("find", False),
        ("find\tcity\tRome", False),
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("fg"), st.dictionaries(st.sampled_from("ab"), JSON))))
def test_calls_come_back_as_they_were_made(calls):
    found = [reply.tool_call for reply in replies(flatten([calling(call) for call in calls]))]
    assert found == [{"name": name, "arguments": arguments} for name, arguments in calls]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('{"price": 12.50, "open": true, "note": null}', ["0\tprice\t12.50", "0\topen\ttrue"]),
        ([{"name": "A"}, {"name": "B"}], ["0\tname\tA", "1\tname\tB"]),
        ({"tags": ["x", "y"], "at": {"city": "Z"}}, ["0\ttags\tx", "0\ttags\ty", "0\tat.city\tZ"]),
        ({"count": 1, "data": {"results": [{"name": "A"}]}}, ["0\tname\tA", "1\tcount\t1"]),
        ('["9:00", "10:00"]', ["0\tvalue\t9:00", "0\tvalue\t10:00"]),
        ([{"type": "text", "text": '{"a": "b"}'}], ["0\ta\tb"]),
        ("no\tsuch\torder", ["no such order"]),
        *[(empty, [""]) for empty in (None, "", "[]", "{}", "null", '{"results": []}')],
    ],
)
def test_results_become_facts(content, texts):
    assert flatten([result(content)]) == tuple(Turn("tool", text) for text in texts)


def test_rows_of_consecutive_results_have_distinct_subjects():
    row = result({"a": "b"})
    turns = flatten([row, row, {"role": "user", "content": "and?"}, row])
    assert [turn.text[0] for turn in turns if turn.role == "tool"] == ["0", "1", "0"]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hi", "expected an object"),
        ({"role": "boss", "content": ""}, "unknown role 'boss'"),
        ({"role": "user", "text": "hi"}, 'no "content"'),
        ({"role": "user", "content": {"a": 1}}, "must be text"),
        ({"role": "user", "content": "\ud83d"}, "surrogate"),
        ({"role": "assistant", "content": [{"type": "tool_use"}]}, "content part"),
        ({"role": "assistant", "tool_calls": [{"name": "f", "arguments": "{"}]}, "not valid JSON"),
        (calling(("f", [1])), "must be an object"),
        (calling(("", {})), "needs a .name"),
        (result("[" * 100_000), "nested too deeply"),
    ],
)
def test_a_bad_message_is_named(message, cause):
    with pytest.raises(InputError, match=rf"messages\[1\]: .*{cause}"):
        flatten([{"role": "user", "content": "hi"}, message])
