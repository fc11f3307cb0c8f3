"""Model folders that a release wrote must open, and answer as they did, in every later one.

Each folder in `stored/` was trained on the synthetic corpus at tiny sizes. Never write one again:
add a folder for each new format version.
"""

import json
from pathlib import Path

import pytest

import tf_dialog

STORED = Path(__file__).parent / "stored"
ANSWERS = json.loads((STORED / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS["models"])
def test_a_stored_model_answers_as_it_did(name):
    turns = tf_dialog.flatten(ANSWERS["messages"])
    predictor = tf_dialog.Predictor(tf_dialog.Responder(tf_dialog.load(STORED / name)))
    [prediction] = predictor.suggest([tf_dialog.Question(turns, [len(turns)])])
    replies, scores = zip(*ANSWERS["models"][name], strict=True)
    assert tuple(each.text or each.tool_call for each in prediction.suggestions) == replies
    assert [each.score for each in prediction.suggestions] == pytest.approx(scores, abs=1e-3)
