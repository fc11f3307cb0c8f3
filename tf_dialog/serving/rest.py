"""TF Serving's REST API: predict in row and columnar form, model status and metadata."""

import base64
import contextlib
import http.server
import json
import re
import socket
import socketserver
import urllib.parse
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import json_format
from google.protobuf.message import Message
from grpc import StatusCode
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.apis.predict_pb2 import PredictRequest

from tf_dialog.serving import protocol
from tf_dialog.serving.protocol import Refusal
from tf_dialog.serving.service import METADATA_FIELD, Service, only_refusals

MAX_CONNECTIONS = 512

_PATH = re.compile(
    r"/v1/models/([^/:]+)(?:/versions/([0-9]{1,18})|/labels/([^/:]+))?(:predict|/metadata|)"
)
_HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
}


class RestServer(socketserver.ThreadingTCPServer):
    """A thread for each connection. `server_close` waits for the requests in progress."""

    allow_reuse_address = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, host: str, port: int, service: Service):
        self.service = service
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._connections: set[socket.socket] = set()
        super().__init__((host, port), _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._connections.add(request)
        return len(self._connections) <= MAX_CONNECTIONS

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def server_close(self) -> None:
        # Idle connections see the end of their input and leave; busy ones can still answer.
        for connection in self._connections.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RD)
        super().server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    server: RestServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # The caller hung up.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing: a malformed request line may be a piece of a dialog."""

    def do_POST(self) -> None:
        try:
            body = self._read_body()
            with only_refusals():
                status, answer = 200, _route(self.server.service, self.command, self.path, body)
        except Refusal as refusal:
            status, answer = _HTTP_STATUS.get(refusal.code, 500), {"error": str(refusal)}
        content = json.dumps(answer).encode() + b"\n"
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def _read_body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if (
            "Transfer-Encoding" in self.headers
            or not re.fullmatch("[0-9]{1,18}", length)
            or int(length) > protocol.MAX_MESSAGE_BYTES
        ):
            self.close_connection = True
            raise Refusal(f"Send a Content-Length of at most {protocol.MAX_MESSAGE_BYTES} bytes.")
        return self.rfile.read(int(length))


def _route(service: Service, method: str, path: str, body: bytes) -> dict[str, Any]:
    match = _PATH.fullmatch(path.partition("?")[0])
    if not match or (method == "POST") != (match[4] == ":predict"):
        raise Refusal(f"Malformed request: {method} {path:.200}")
    name, version, label, call = match.groups()
    spec = ModelSpec(name=urllib.parse.unquote(name), version_label=label)
    if version:
        spec.version.value = int(version)
    if call == ":predict":
        return _predict(service, spec, body)
    if call == "/metadata":
        request = GetModelMetadataRequest(model_spec=spec, metadata_field=[METADATA_FIELD])
        answer = _to_json(service.metadata(request))
        del answer["metadata"][METADATA_FIELD]["@type"]
        return answer
    return _to_json(service.status(GetModelStatusRequest(model_spec=spec)))


def _predict(service: Service, spec: ModelSpec, body: bytes) -> dict[str, Any]:
    signatures = service.find(spec)[1].signatures
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"JSON Parse error: {error}") from None
    if not isinstance(document, dict) or ("instances" in document) == ("inputs" in document):
        raise Refusal("Send a JSON object with either 'instances' or 'inputs'.")
    name = document.get("signature_name", "")
    if not isinstance(name, str) or (name or protocol.RESPOND) not in signatures:
        raise Refusal(f"signature_name must be one of {[protocol.RESPOND, protocol.RANK]}.")
    expected = signatures[name or protocol.RESPOND].inputs

    by_row = "instances" in document
    rows = document["instances"] if by_row else [document["inputs"]]
    if not (isinstance(rows, list) and rows) or any(
        not isinstance(row, dict) or set(row) != set(expected) for row in rows
    ):
        what = "'instances' must be a list of objects" if by_row else "'inputs' must be an object"
        raise Refusal(f"{what} with the keys {sorted(expected)}.")
    request = PredictRequest(model_spec=spec)
    request.model_spec.signature_name = name
    for key, info in expected.items():
        values = [row[key] for row in rows] if by_row else rows[0][key]
        protocol.write_tensors({key: _to_array(key, values, info)}, request.inputs)

    outputs = protocol.read_tensors(service.predict(request).outputs)
    columns = {key: _to_lists(array) for key, array in outputs.items()}
    if not by_row:
        return {"outputs": columns}
    return {"predictions": [{key: columns[key][i] for key in columns} for i in range(len(rows))]}


def _to_array(name: str, values: Any, info: tf.compat.v1.TensorInfo) -> np.ndarray:
    dtype, rank = tf.as_dtype(info.dtype), len(info.tensor_shape.dim)
    try:
        cells = np.array(values, object)
        if cells.ndim != rank:
            raise ValueError
        converted = map(_to_bytes if dtype == tf.string else _to_int, cells.flat)
        return np.array(list(converted), dtype.as_numpy_dtype).reshape(cells.shape)
    except (ValueError, TypeError, KeyError, OverflowError):
        raise Refusal(
            f"Input {name} must be {dtype.name} of rank {rank}, with rows of equal length."
        ) from None


def _to_bytes(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="replace")
    return base64.b64decode(value["b64"], validate=True)


def _to_int(value: Any) -> int:
    if type(value) is not int:
        raise TypeError
    return value


def _to_lists(array: np.ndarray) -> list[Any]:
    if array.dtype.hasobject:
        array = np.frompyfunc(lambda text: text.decode(errors="replace"), 1, 1)(array)
    return array.tolist()


def _to_json(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
