"""A bad row is refused through `errors`, and harms no other."""

import numpy as np
import pytest
import tensorflow as tf

from tests import cases
from tests.cases import said
from tf_dialog import InputError, limits
from tf_dialog.dialog import Turn
from tf_dialog.inference import guards
from tf_dialog.serving import protocol
from tf_dialog.text.turns import pad

GOOD = said("paint it red")
OWN = ["Painted red.", "No problem!"]
LONGEST = "x" * limits.MAX_TEXT_BYTES
FULL = limits.MAX_DIALOG_BYTES // limits.MAX_TEXT_BYTES
MANY = [str(index) for index in range(limits.MAX_CANDIDATES)]
AT_THE_LIMIT = {
    "spoken turns": (said("hi") * limits.MAX_SPOKEN_TURNS, Turn("system", "")),
    "facts": ([Turn("tool", "")] * limits.MAX_FACTS, Turn("call", "")),
    "A text is longer": (said(LONGEST), Turn("user", LONGEST[1:] + "é")),
    "The dialog is longer": (said(LONGEST) * FULL, Turn("user", "x")),
    "A role": (GOOD, Turn("User", "hi")),
}


def batched(*requests):
    """Joins requests' candidates as TF Serving does, each padded with its own first element."""
    width = max(len(rows[0]) for rows in requests)
    padded = [row + rows[0][:1] * (width - len(row)) for rows in requests for row in rows]
    return (*pad([GOOD] * len(padded)), np.array(padded, object))


def errors(*inputs):
    return [error.decode() for error in guards.errors(*map(tf.constant, inputs)).numpy()]


@pytest.mark.parametrize("reason", AT_THE_LIMIT)
def test_a_dialog_past_a_limit_fails_alone(reason):
    turns, last = AT_THE_LIMIT[reason]
    assert errors(*pad([turns])) == [""]
    together, alone = cases.respond(GOOD, [*turns, last], GOOD), cases.respond(GOOD)
    assert reason in together["errors"][1] and together["abstain"][1]
    assert (together["responses"][1], together["scores"][1]) == ([""] * 5, [0] * 5)
    for row in (0, 2):
        assert together["errors"][row] == ""
        assert together["responses"][row] == alone["responses"][0]
        assert together["scores"][row] == pytest.approx(alone["scores"][0], abs=1e-4)


def test_a_wrong_length_fails_alone_and_turns_past_a_length_are_ignored():
    roles, texts, _ = pad([[*GOOD, Turn("nobody", LONGEST * 2)]] * 3)
    answers = cases.decoded(cases.responder().respond(roles, texts, [-1, 1, 3]))
    assert [error[:7] for error in answers["errors"]] == ["lengths", "", "lengths"]
    assert answers["responses"][1][0] == "Painted red."


def test_a_batch_may_be_empty_but_not_too_large():
    assert cases.respond()["responses"] == []
    assert not any(errors(*pad([GOOD] * limits.MAX_BATCH)))
    assert all("batch" in x for x in cases.respond(*[GOOD] * (limits.MAX_BATCH + 1))["errors"])


def test_invalid_utf8_is_answered_in_valid_utf8():
    bad = b"\xff\xc3(\xed\xa0\x80\0"
    histories = [[Turn(role, b"\t".join([bad] * 3)), *GOOD] for role in ("user", "call", "tool")]
    histories.append([Turn("user", b"where is my order A-1" + bad)])
    answers = cases.respond(*histories, [Turn(bad, "")])
    assert list(map(bool, answers["errors"])) == [False] * 4 + [True]
    assert all(row[0] for row in answers["responses"][:4])
    assert np.isfinite(cases.rank(histories[2], [bad, *OWN])).all()


@pytest.mark.parametrize(
    ("candidates", "reason"),
    [
        ([*MANY, "one more"], "more than"),
        ([*MANY, "one more", MANY[0]], "more than"),
        (["alike"] * (len(MANY) + 1), "more than"),
        (["a", *["b"] * len(MANY)], "more than"),
        (["a", LONGEST + "x"], "A candidate is longer"),
        ([LONGEST] * (FULL + 1), "together"),
    ],
)
def test_a_list_past_a_limit_is_refused_and_its_batch_mates_are_scored(candidates, reason):
    assert errors(*batched([candidates])) != [""]
    mates = [OWN, OWN[::-1]]
    answers = cases.decoded(cases.responder().rank(*batched([candidates], mates)))
    assert reason in answers["errors"][0] and answers["errors"][1:] == ["", ""]
    for scores, texts in zip(answers["scores"][1:], mates, strict=True):
        assert scores[:2] == pytest.approx(cases.rank(GOOD, texts), abs=1e-4)


def test_a_list_past_the_limit_cannot_pass_for_a_padded_one():
    assert "more than" in errors(*batched([[*MANY, MANY[0]]], [OWN]))[0]


def test_padding_counts_towards_no_limit():
    assert errors(*batched([MANY], [[LONGEST, "b"], ["c", ""]])) == [""] * 3
    assert errors(*batched([[*MANY, "one more"]], [MANY]))[1] == ""


def test_the_clients_lone_candidate_is_told_from_its_padding():
    request = protocol.make_request([GOOD], [[LONGEST]])
    [sent] = protocol.read_tensors(request.inputs)["candidates"].tolist()
    assert errors(*batched([MANY], [sent])) == ["", ""]


def test_candidates_that_look_like_padding_get_their_own_scores():
    rows = [[*OWN, *OWN[:1] * 2], [OWN[1], "", "", ""], OWN[1:] * 4, [*OWN, "a", "b"]]
    scores = cases.responder().rank(*batched(rows))["scores"].numpy()
    texts = [*OWN, "", "a", "b"]
    expected = dict(zip(texts, cases.rank(GOOD, texts), strict=True))
    np.testing.assert_allclose(scores, [[expected[x] for x in row] for row in rows], atol=1e-4)


def test_python_raises_on_a_refusal():
    with pytest.raises(InputError, match="A role"):
        cases.rank([Turn("nobody", "")], OWN)
