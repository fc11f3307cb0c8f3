"""Turns a model's scores into probabilities of being right, and says when to abstain."""

import dataclasses

import numpy as np
import tensorflow as tf

from tf_dialog.errors import InputError

DEFAULT_PRECISION = 0.8
_CERTAIN = 1e-6
_PRECISIONS = np.linspace(0, 1, 101)
# How many validation turns it takes to outweigh the belief that scores are right as they are.
_PRIOR_WEIGHT = 5.0


@dataclasses.dataclass(frozen=True)
class Calibration:
    """Platt scaling, `sigmoid(slope * logit(score) + bias)`, for texts and for calls.

    Attributes:
        slopes, biases: For texts, then for calls.
        thresholds: For each whole percentage, the least score that gives that precision.
        precision: The precision that the user asked for.
    """

    slopes: tuple[float, ...] = (1.0, 1.0)
    biases: tuple[float, ...] = (0.0, 0.0)
    thresholds: tuple[float, ...] = tuple((_PRECISIONS**3).tolist())
    precision: float = DEFAULT_PRECISION

    def __post_init__(self) -> None:
        if not 0 <= self.precision <= 1:
            raise InputError(f"--precision must be between 0 and 1, not {self.precision}")

    @property
    def threshold(self) -> float:
        return float(np.interp(self.precision, _PRECISIONS, self.thresholds))

    def __call__(self, scores: tf.Tensor, is_call: tf.Tensor) -> tf.Tensor:
        """Calibrates scores. Zero stays zero."""
        clipped = tf.clip_by_value(scores, 1e-30, 1 - _CERTAIN)
        slope, bias = (tf.where(is_call, pair[1], pair[0]) for pair in (self.slopes, self.biases))
        return tf.sign(scores) * tf.sigmoid(slope * tf.math.log(clipped / (1 - clipped)) + bias)

    @classmethod
    def fit(
        cls, scores: np.ndarray, is_call: np.ndarray, right: np.ndarray, precision: float
    ) -> "Calibration":
        """Fits to the raw scores of best suggestions on validation data, and which were right."""
        slopes, biases = zip(
            *(_platt(scores[kind], right[kind]) for kind in (~is_call, is_call)), strict=True
        )
        calibrated = cls(slopes, biases)(tf.constant(scores, tf.float32), is_call).numpy()
        order = np.argsort(-calibrated, kind="stable")
        reached = np.cumsum(right[order]) / np.arange(1, len(order) + 1)
        thresholds = []
        for wanted in _PRECISIONS:
            enough = np.flatnonzero(reached >= wanted)
            threshold = calibrated[order[enough[-1]]] if enough.size else 1.0
            if enough.size and enough[-1] == len(order) - 1:
                threshold = 0.0
            # Validation data that is all easy says nothing for scores lower than any in it.
            thresholds.append(max(float(threshold), wanted**3 * 0.6))
        return cls(slopes, biases, tuple(map(float, thresholds)), precision)


def _platt(scores: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """Logistic regression by iteratively reweighted least squares, drawn towards the identity."""
    clipped = np.clip(scores.astype(np.float64), _CERTAIN, 1 - _CERTAIN)
    inputs = np.stack([np.log(clipped / (1 - clipped)), np.ones_like(clipped)], 1)
    weights = identity = np.array([1.0, 0.0])
    for _ in range(200):
        predicted = 1 / (1 + np.exp(-inputs @ weights))
        gradient = inputs.T @ (predicted - right) + _PRIOR_WEIGHT * (weights - identity)
        curvature = inputs.T * (predicted * (1 - predicted)) @ inputs + _PRIOR_WEIGHT * np.eye(2)
        weights = weights - np.clip(np.linalg.solve(curvature, gradient), -0.1, 0.1)
    return max(float(weights[0]), 0.1), float(weights[1])
