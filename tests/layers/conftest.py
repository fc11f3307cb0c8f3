import numpy as np
import pytest


@pytest.fixture
def normal():
    """Draws seeded arrays of a given shape."""
    generator = np.random.default_rng(0)
    return lambda *shape: generator.normal(0, 0.5, shape).astype("float32")


@pytest.fixture
def randomize(normal):
    """Builds a layer and redraws its weights, since zeros and ones would hide mistakes."""

    def build_and_redraw(layer, *inputs):
        layer(*inputs)
        layer.set_weights([normal(*weight.shape) for weight in layer.weights])
        return layer

    return build_and_redraw


@pytest.fixture
def numpy_gru():
    """One step of a `GatedGRU`'s GRU, from the textbook equations."""

    def step(gru, inputs, state):
        kernel, recurrent_kernel, bias = gru.get_weights()
        x = np.split(inputs @ kernel + bias, 3, axis=-1)
        h = np.split(state @ recurrent_kernel, 3, axis=-1)
        keep, reset = (1 / (1 + np.exp(-x[i] - h[i])) for i in (0, 1))
        return keep * state + (1 - keep) * np.tanh(x[2] + reset * h[2])

    return step
