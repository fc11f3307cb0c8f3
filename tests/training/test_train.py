import dataclasses

import keras
import numpy as np
import pytest

from tf_dialog import (
    REN,
    Dialog,
    InputError,
    Predictor,
    Question,
    Responder,
    Turn,
    evaluate,
    load,
    open_dialogs,
    save,
    train,
)
from tf_dialog.dialog import replies
from tf_dialog.training.callbacks import KeepBest
from tf_dialog.training.settings import resolve
from tf_dialog.training.train import CHECKPOINT

GREETINGS = [
    Dialog(id, (Turn("user", "hello there"), Turn("assistant", "Hi!", 1))) for id in range(15)
]
PARTINGS = [
    Dialog(id, (Turn("user", "bye now"), Turn("assistant", "Farewell.", 1))) for id in range(15)
]


class Epochs(keras.callbacks.Callback):
    def __init__(self, interrupt=None):
        self.begun, self.interrupt = [], interrupt

    def on_epoch_begin(self, epoch, logs=None):
        self.begun.append((epoch, int(self.model.optimizer.iterations.numpy())))
        if epoch == self.interrupt:
            raise KeyboardInterrupt


def test_training_resumes_only_with_the_same_data_and_settings(tmp_path):
    def run(interrupt, **settings):
        epochs = Epochs(interrupt)
        options = {"settings": {"epochs": 4} | settings, "callbacks": [epochs], "verbose": False}
        try:
            train(GREETINGS + PARTINGS, None, tmp_path, "ren", **options)
        except KeyboardInterrupt:
            assert not (tmp_path / "model.keras").exists()
        return epochs.begun

    assert run(interrupt=2) == [(0, 0), (1, 1), (2, 2)]
    assert run(interrupt=0, learning_rate=0.1) == [(0, 0)]
    assert run(interrupt=None) == [(2, 2), (3, 3)]
    assert not (tmp_path / CHECKPOINT).exists()
    events = [path.read_bytes() for path in (tmp_path / "logs").rglob("events.*")]
    assert any(b"epoch_accuracy" in each for each in events)
    assert not any(b"Farewell" in each for each in events)


def test_init_from_grows_the_inventory_and_keeps_edits_settings_and_catalogue(model_dir, tmp_path):
    older = load(model_dir)
    known = older.preprocessor.inventory.templates
    known[0] = dataclasses.replace(known[0], blocked=True)
    save(older, tmp_path)
    unseen = [Dialog("v", (Turn("user", "zebra"), Turn("assistant", "Farewell.")))] * 5
    options = {"init_from": tmp_path, "overwrite": True, "verbose": False}
    train(PARTINGS, None, tmp_path, settings={"epochs": "1"}, validation_data=unseen, **options)
    newer = load(tmp_path)
    inventory = newer.preprocessor.inventory
    assert [each.text for each in inventory.templates] == [*(x.text for x in known), "Farewell."]
    assert [each.blocked for each in inventory.templates] == [True] + [False] * len(known)
    assert "zebra" not in inventory.words
    assert newer.settings == dataclasses.replace(older.settings, epochs=1)
    assert newer.preprocessor.knowledge_base == older.preprocessor.knowledge_base


def test_init_from_learns_a_new_reply_and_keeps_the_old_ones(model_dir, corpus_dir, tmp_path):
    held_out = list(open_dialogs(corpus_dir / "test.jsonl"))
    # These customers leave after the first reply, so the rest of a booking is not seen again.
    openings = (each.turns[: next(replies(each.turns)).stop] for each in held_out)
    new = [Dialog(id, (*turns, *PARTINGS[0].turns)) for id, turns in enumerate(openings)]
    newer = train(new[:30], None, tmp_path, init_from=model_dir, verbose=False)
    predictor = Predictor(Responder(newer))
    endings = predictor.suggest(Question(x.turns, [len(x.turns) - 1]) for x in new[30:])
    assert {each.suggestions[0].text for each in endings} == {"Farewell."}
    assert evaluate(predictor, held_out[30:]).right.mean() > 0.7


def test_mistakes_are_refused_before_the_data_is_read(model_dir, tmp_path):
    for options, message in [
        ({"model_dir": model_dir}, "holds a model already"),
        ({"model": "gpt"}, "no model 'gpt'"),
        ({"model": "ren", "init_from": model_dir}, "holds a pointer model"),
        ({"precision": 80}, "between 0 and 1"),
        ({"preset": "best"}, "no preset 'best'"),
        ({"settings": {"epoch": 1}}, "no setting 'epoch'; it has: epochs"),
        ({"settings": {"epochs": "1.5"}}, "epochs takes a whole number"),
        ({"settings": {"state_size": "1000000000"}}, "state_size must be from 1 to 4096"),
        ({"settings": {"word_dropout": "8"}}, "word_dropout must be below 1"),
        ({"settings": {"state_size": 8}, "init_from": model_dir}, "other shapes.*: state_size"),
    ]:
        with pytest.raises(InputError, match=message):
            train(None, None, **{"model_dir": tmp_path} | options)


def test_settings_are_laid_over_a_preset_and_read_from_text():
    chosen = resolve(REN, {"epochs": "7", "info": "False", "dropout": "0.5"}, "paper")
    assert (chosen.epochs, chosen.info, chosen.dropout, chosen.min_dialogs) == (7, False, 0.5, 1)


def test_the_best_epoch_goes_by_accuracy_then_loss_and_patience_counts_from_it():
    model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1, use_bias=False)])
    model.stop_training = False
    keep_best = KeepBest(patience=2)
    keep_best.set_model(model)
    for epoch, (accuracy, loss) in enumerate([(0.5, 0.1), (0.9, 3), (0.9, 2), (0.9, 4), (0.8, 1)]):
        assert not model.stop_training
        model.set_weights([np.full((1, 1), epoch + 1)])
        keep_best.on_epoch_end(epoch, {"loss": 1, "val_accuracy": accuracy, "val_loss": loss})
    assert model.stop_training
    keep_best.restore(model)
    assert model.get_weights()[0].item() == keep_best.best["epoch"] == 3


def test_with_a_margin_the_last_epoch_near_the_highest_accuracy_is_kept():
    keep_best = KeepBest(patience=5, margin=0.02)
    keep_best.set_model(keras.Sequential([keras.Input([1]), keras.layers.Dense(1)]))
    for epoch, accuracy in enumerate([0.5, 0.9, 0.89, 0.875]):
        keep_best.on_epoch_end(epoch, {"loss": 1, "val_accuracy": accuracy, "val_loss": epoch})
    assert keep_best.best["epoch"] == 3
