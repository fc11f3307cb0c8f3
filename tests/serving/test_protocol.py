import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis.predict_pb2 import PredictRequest

from tf_dialog.dialog import Turn
from tf_dialog.serving import protocol

SHAPES = arrays.array_shapes(max_dims=2, min_side=0, max_side=3)
ARRAYS = arrays.arrays(object, SHAPES, elements=st.binary(max_size=4)) | arrays.arrays(
    st.sampled_from([np.int32, np.float32, bool]), SHAPES
)


def tensor(dtype, shape, **values):
    dims = [{"size": size} for size in shape]
    return TensorProto(dtype=dtype.as_datatype_enum, tensor_shape={"dim": dims}, **values)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ARRAYS)
def test_tensors_agree_with_tensorflow_in_each_encoding(array):
    written = PredictRequest().inputs
    protocol.write_tensors({"x": array}, written)
    np.testing.assert_array_equal(tf.make_ndarray(written["x"]), array, strict=True)
    constant = tf.constant(array, tf.as_dtype(array.dtype))
    packed = TensorProto.FromString(tf.io.serialize_tensor(constant).numpy())
    for proto in (written["x"], tf.make_tensor_proto(constant), packed):
        np.testing.assert_array_equal(protocol.read_tensors({"x": proto})["x"], array, strict=True)


def test_left_out_values_repeat_the_last():
    read = protocol.read_tensors({"x": tensor(tf.string, [1, 3], string_val=[b"a", b"b"])})
    assert read["x"].tolist() == [[b"a", b"b", b"b"]]


@pytest.mark.parametrize(
    "proto",
    [
        tensor(tf.int32, [1], int_val=[1, 2]),
        tensor(tf.int32, [-1], int_val=[1]),
        tensor(tf.int32, [2], tensor_content=b"123"),
        tensor(tf.string, [2], tensor_content=b"\xff"),
        tensor(tf.string, [10**6, 10**6]),
        tensor(tf.string, [0, 10**12]),
        tensor(tf.string, [1000, 1000], string_val=[b"x" * 1000]),
    ],
)
def test_a_tensor_that_belies_its_shape_is_refused(proto):
    with pytest.raises(protocol.Refusal, match="Tensor x"):
        protocol.read_tensors({"x": proto})


def test_requests_are_padded_and_never_empty():
    inputs = protocol.read_tensors(
        protocol.make_request([[Turn("user", "é")], []], [[], []]).inputs
    )
    assert {name: array.tolist() for name, array in inputs.items()} == {
        "roles": [[b"user"], [b""]],
        "texts": [["é".encode()], [b""]],
        "lengths": [1, 0],
        "candidates": [[b"", b""], [b"", b""]],
    }
