"""The measures, as functions of plain arrays. A share of nothing is None."""

from collections.abc import Sequence

import numpy as np

from tf_dialog.evaluation.display import Said
from tf_dialog.text.tokenizer import phrase_keys

NEVER = 2**31 - 1
_BINS = 10


def share(flags: np.ndarray | Sequence[bool]) -> float | None:
    return float(np.mean(flags)) if len(flags) else None


def ranks(logged: Sequence[Said], suggested: Sequence[Sequence[Said]]) -> list[int]:
    """Returns the place, from 1, of each logged reply among its suggestions, or `NEVER`.

    Texts are compared token for token, case aside. Calls must have equal names and arguments.
    """
    everything = [*logged, *(each for row in suggested for each in row)]
    texts = list({said.text for said in everything if said.text is not None})
    key = dict(zip([None, *texts], [None, *phrase_keys(texts)[0].tolist()], strict=True))
    places = []
    for reply, row in zip(logged, suggested, strict=True):
        same = [key[x.text] == key[reply.text] and x.tool_call == reply.tool_call for x in row]
        places.append(same.index(True) + 1 if any(same) else NEVER)
    return places


def per_dialog(dialogs: np.ndarray, right: np.ndarray) -> float | None:
    """Returns the share of dialogs, given by number for each reply, with every reply right."""
    return share(~np.isin(np.unique(dialogs), dialogs[~right]))


def calibration_error(scores: np.ndarray, right: np.ndarray) -> float | None:
    """Returns the expected calibration error, over ten bins of equal width."""
    if not scores.size:
        return None
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, scores - right)).sum() / scores.size)


def precision_coverage(scores: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the precision and the coverage at each threshold, the highest first."""
    _, level, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    answered = np.cumsum(counts)
    return np.cumsum(np.bincount(level, right)) / answered, answered / scores.size
