import pytest

from tf_dialog.dialog import Candidate, Dialog, Turn
from tf_dialog.errors import InputError
from tf_dialog.readers import read_candidates, read_dialogs, read_knowledge_base

OFFERED = [{"candidate_id": "a", "utterance": "hello"}, {"candidate_id": "b", "utterance": "hello"}]
DSTC6 = {
    "dialog_id": "d1",
    "utterances": ["hi", "api_call york", "the_porch r_rating 4", "<silence>"],
    "candidates": OFFERED,
}


def answers(dialog_id, candidate_id):
    ranked = [{"candidate_id": "a", "rank": 2}, {"candidate_id": candidate_id, "rank": 1}]
    return [{"dialog_id": dialog_id, "lst_candidate_id": ranked}]


def test_dstc6_results_belong_to_neither_speaker(write):
    turns = (
        Turn("user", "hi", 0),
        Turn("assistant", "api_call york", 1),
        Turn("tool", "the_porch\tr_rating\t4", 2),
        Turn("user", "<silence>", 3),
    )
    candidates = (Candidate("a", "hello"), Candidate("b", "hello"))
    assert list(read_dialogs(write("t.json", [DSTC6]))) == [Dialog("d1", turns, candidates)]


def test_dstc6_answers_are_in_the_dialog_or_beside_the_file(write):
    [own] = read_dialogs(write("own.json", [DSTC6 | {"answer": OFFERED[1]}]))
    write("t-0.5.answers.json", answers("d1", "b"))
    [beside] = read_dialogs(write("t-0.5.json", [DSTC6]))
    assert own.answer == beside.answer == Candidate("b", "hello")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (answers("other", "b"), "lacks 'd1'"),
        (answers("d1", "z"), "'z' is not among the candidates"),
        ([{"dialog_id": "d1"}], "answers.json, line 1, item 1: expected"),
    ],
)
def test_dstc6_answers_must_fit(write, content, cause):
    write("t.answers.json", content)
    with pytest.raises(InputError, match=cause):
        list(read_dialogs(write("t.json", [DSTC6])))


def test_babi_dialogs(write):
    text = "1 hi\tapi_call R_city\n2 api_call no result\n3 inn R_city york\n4 \t bye\n\n1 yo\thi\n"
    first, second = read_dialogs(write("t.txt", text.replace("\n", "\r\n")))
    assert first.turns == (
        Turn("user", "hi", 0),
        Turn("assistant", "api_call R_city", 1),
        Turn("tool", "api_call no result", 2),
        Turn("tool", "inn\tR_city\tyork", 3),
        Turn("user", "", 4),
        Turn("assistant", "bye", 5),
    )
    assert (first.id, second.id) == (0, 1)


def test_a_babi_line_that_lost_its_tab_is_refused(write):
    with pytest.raises(InputError, match="line 2: expected a tab"):
        list(read_dialogs(write("t.txt", "1 hi\thello\n2 thanks    bye\n")))


def test_kb_files_take_a_tab_or_a_space_and_no_title(write):
    paths = [write("a.txt", "1 inn R_city\tnew york\n"), write("b.txt", "1 pub R_city rome\n")]
    facts = [("inn", "R_city", "new york"), ("pub", "R_city", "rome")]
    assert read_knowledge_base(paths).tables == {"name": facts}
    with pytest.raises(InputError, match="line 1: expected '1 name R_field value'"):
        read_knowledge_base(write("c.txt", "Inns\n1 inn R_city\tyork\n1 pub R_city\trome\n"))


def test_candidates_lose_their_number_only_if_all_have_it(write):
    assert read_candidates(write("a.txt", "1 hello\n1  bye\n\n")) == ["hello", "bye"]
    assert read_candidates(write("b.txt", "1 moment\nbye")) == ["1 moment", "bye"]
