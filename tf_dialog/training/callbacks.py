"""Ends training on its best epoch, and lets it go on after an interruption."""

import json
import logging
import math
import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tf_dialog import disk
from tf_dialog.errors import InputError

_log = logging.getLogger(__name__)


class KeepBest(keras.callbacks.Callback):
    """Early stopping by `val_accuracy` and then `val_loss`, or as the model prefers.

    Attributes:
        best: The best epoch's `val_accuracy` and `val_loss`, and its number from 1 as `epoch`.
        weights: The weights after that epoch.
    """

    def __init__(self, patience: int):
        super().__init__()
        self.patience = patience
        self.best = {"epoch": 0, "val_accuracy": -1.0, "val_loss": math.inf}
        self.weights: list[np.ndarray] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            self.model.stop_training = True
        elif "val_accuracy" not in logs:
            return
        elif self._merit(logs) > self._merit(self.best):
            self.best = {"epoch": epoch + 1} | {x: logs[x] for x in ("val_accuracy", "val_loss")}
            self.weights = self.model.get_weights()
        elif epoch + 1 - self.best["epoch"] >= self.patience:
            self.model.stop_training = True

    def restore(self, model: keras.Model) -> None:
        if not self.weights:
            raise InputError("The loss is not finite after one epoch: lower learning_rate")
        model.set_weights(self.weights)

    def _merit(self, logs: dict[str, Any]) -> tuple[float, float]:
        accuracy = 0.0 if self.model.chosen_by_loss else logs["val_accuracy"]
        return accuracy, -logs["val_loss"]


class Checkpoint(keras.callbacks.Callback):
    """Stores the state of training after each epoch, in one file that is replaced atomically.

    Keras's `BackupAndRestore` writes in place, forgets the best epoch, and cannot tell whether a
    backup is of the same training.

    Args:
        path: The file.
        fingerprint: Stands for the data and the settings. A file with another one is ignored.
        keep_best: Comes before this callback in the list.
    """

    def __init__(self, path: Path, fingerprint: str, keep_best: KeepBest):
        super().__init__()
        self._path = path
        self._fingerprint = fingerprint
        self._keep_best = keep_best

    def resume(self, model: keras.Model) -> int:
        """Puts a compiled model in the stored state, if any. Returns the epochs that are done."""
        try:
            with self._path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                state, *arrays = stored.values()
            fingerprint, epochs, best = json.loads(state.item())
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return 0
        if fingerprint != self._fingerprint:
            _log.info("An earlier training was cut short, but with other data or settings")
            return 0
        variables = _variables(model)
        for variable, values in zip(variables, arrays, strict=False):
            variable.assign(values)
        self._keep_best.best, self._keep_best.weights = best, arrays[len(variables) :]
        _log.info("Resuming after epoch %d", epochs)
        return epochs

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        epochs = self.params["epochs"] if self.model.stop_training else epoch + 1
        state = json.dumps([self._fingerprint, epochs, self._keep_best.best])
        arrays = [variable.numpy() for variable in _variables(self.model)]
        with disk.whole_file(self._path, "wb") as file:
            np.savez(file, state, *arrays, *self._keep_best.weights)

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


def _variables(model: keras.Model) -> list[keras.Variable]:
    return [*model.weights, *model.optimizer.variables]
