import keras
import numpy as np
import tensorflow as tf

from tf_dialog.models.pointer.optimizer import DecayingAdam


def test_it_moves_weights_as_keras_adamw_does():
    rate = keras.optimizers.schedules.CosineDecay(0.1, 10)
    optimizers = (
        DecayingAdam(rate, beta_2=0.98, shrinkage=0.1),
        keras.optimizers.AdamW(rate, beta_2=0.98, weight_decay=0.1),
    )
    results = []
    for optimizer in optimizers:
        random = np.random.default_rng(0)
        weights = [keras.Variable(random.normal(size=x), dtype="float32") for x in [(3, 2), (4,)]]
        for _ in range(5):
            gradients = [tf.constant(random.normal(size=x.shape), tf.float32) for x in weights]
            optimizer.apply(gradients, weights)
        results.append(np.concatenate([weight.numpy().ravel() for weight in weights]))
    np.testing.assert_allclose(*results, atol=1e-5)
