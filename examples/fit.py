"""Trains and exports a model with plain Keras. Writes data/, model/ and exports/ here."""

import keras
import tensorflow_datasets as tfds

import tf_dialog
import tf_dialog.demo.builder  # Registers the dataset.

splits = ["train[:90%]", "train[90%:]"]
(train, held_out), info = tfds.load(
    "synthetic_bike_rentals", split=splits, data_dir="data", with_info=True
)
keras.utils.set_random_seed(0)
preprocessor = tf_dialog.Preprocessor(
    tf_dialog.KnowledgeBase.from_json(info.metadata["knowledge_base"])
)
preprocessor.adapt(train)

model = tf_dialog.Pointer(preprocessor)
model.compile(keras.optimizers.Adam(5e-3))
model.fit(
    model.batches(train),
    validation_data=model.batches(held_out),
    epochs=10,
    shuffle=False,  # `batches` does it.
    callbacks=[keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True)],
)
tf_dialog.calibrate(model, held_out)
tf_dialog.save(model, "model")
tf_dialog.export(tf_dialog.Responder(model), "exports")
