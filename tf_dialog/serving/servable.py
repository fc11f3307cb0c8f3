"""One exported version, loaded and run as TF Serving would: through a session."""

import os
from collections.abc import Mapping
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from tf_dialog.errors import InputError
from tf_dialog.serving import protocol
from tf_dialog.serving.protocol import Refusal

WARMUP_FILE = Path("assets.extra", "tf_serving_warmup_requests")

_STATUS_CODES = {code.value[0]: code for code in grpc.StatusCode}

# Only the session API loads as TF Serving does. Users can do nothing about its being deprecated.
tf.get_logger().addFilter(lambda record: not record.getMessage().startswith(f"From {__file__}"))


class Servable:
    """A loaded, warmed-up version. Its session closes when the last request lets go of it.

    Attributes:
        signatures: The `SignatureDef`s by name.
        warmup_outputs: What each warm-up request gave.

    Raises:
        InputError: The folder does not load, or fails one of its warm-up requests.
    """

    def __init__(self, folder: Path):
        try:
            with tf.Graph().as_default() as graph:
                self._session = tf.compat.v1.Session(graph=graph, config=_session_config())
                meta_graph = tf.compat.v1.saved_model.load(
                    self._session, [tf.saved_model.SERVING], os.fspath(folder)
                )
                records = list(tf.compat.v1.io.tf_record_iterator(os.fspath(folder / WARMUP_FILE)))
            # A copy, as a view would keep the whole serialized graph alive.
            self.signatures = {
                name: type(signature).FromString(signature.SerializeToString())
                for name, signature in meta_graph.signature_def.items()
                if signature.inputs  # Not the initializer, which is stored as a signature too.
            }
            self.warmup_outputs = [
                self.run(PredictionLog.FromString(record).predict_log.request) for record in records
            ]
        except Exception as error:  # A damaged folder fails in the loader in any number of ways.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise InputError(f"{folder}: not a whole, working export: {cause}") from None

    def run(self, request: PredictRequest) -> dict[str, np.ndarray]:
        """Returns the outputs asked for, or raises a `Refusal` with TF Serving's code."""
        name = request.model_spec.signature_name or protocol.RESPOND
        if name not in self.signatures:
            raise Refusal(
                f'Serving signature key "{name:.100}" not found.',
                grpc.StatusCode.FAILED_PRECONDITION,
            )
        signature = self.signatures[name]
        _check_inputs(request.inputs, signature.inputs)
        keys = sorted(signature.outputs)
        wanted = request.output_filter or keys
        if len(set(wanted).intersection(keys)) != len(wanted):
            raise Refusal(f"output_filter takes {keys}, each at most once.")
        inputs = protocol.read_tensors(request.inputs)
        feeds = {signature.inputs[key].name: array for key, array in inputs.items()}
        try:
            # Always fetch everything: each new set of fetches would build and keep an executor.
            arrays = self._session.run([signature.outputs[key].name for key in keys], feeds)
        except tf.errors.OpError as error:
            # TensorFlow's own message holds a stack trace and may quote the dialog.
            message = f"The model failed on this request ({type(error).__name__})."
            raise Refusal(message, _STATUS_CODES[error.error_code]) from None
        return {key: array for key, array in zip(keys, arrays, strict=True) if key in wanted}


def _check_inputs(
    inputs: Mapping[str, TensorProto], expected: Mapping[str, tf.compat.v1.TensorInfo]
) -> None:
    if set(inputs) != set(expected):
        raise Refusal(f"The inputs must be exactly {sorted(expected)}.")
    shapes = {}
    for name, info in expected.items():
        proto, rank = inputs[name], len(info.tensor_shape.dim)
        shapes[name] = [dim.size for dim in proto.tensor_shape.dim]
        if proto.dtype != info.dtype or len(shapes[name]) != rank:
            raise Refusal(f"Input {name} must be {tf.as_dtype(info.dtype).name} of rank {rank}.")
    if len({shape[0] for shape in shapes.values()}) > 1:
        raise Refusal(f"The inputs must agree in dimension 0. Received: {shapes}")
    if shapes.get("roles") != shapes.get("texts"):
        raise Refusal(f"roles and texts must have one shape. Received: {shapes}")


def _session_config() -> tf.compat.v1.ConfigProto:
    # A reply is many tiny ops, so run them on the caller's thread and not through a pool.
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=-1, device_count={"GPU": 0})
    config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"
    # Inlining is the one rewrite that pays: Grappler triples the load time and speeds up no reply.
    config.graph_options.optimizer_options.do_function_inlining = True
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config
