"""TF Serving's calls and error codes, apart from how a request arrives."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable, Iterator

from grpc import StatusCode
from tensorflow_serving.apis.get_model_metadata_pb2 import (
    GetModelMetadataRequest,
    GetModelMetadataResponse,
    SignatureDefMap,
)
from tensorflow_serving.apis.get_model_status_pb2 import (
    GetModelStatusRequest,
    GetModelStatusResponse,
)
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from tf_dialog.serving import protocol
from tf_dialog.serving.protocol import Refusal
from tf_dialog.serving.servable import Servable
from tf_dialog.serving.versions import VersionWatcher

METADATA_FIELD = "signature_def"

_log = logging.getLogger(__name__)


class Service:
    """Answers for one model, with at most `max_pending` predictions running or waiting."""

    def __init__(self, model_name: str, versions: VersionWatcher, max_pending: int):
        self._model_name = model_name
        self._versions = versions
        self._pending = threading.Semaphore(max_pending)
        # More than the cores, so that a few long dialogs do not hold up the short ones.
        self._running = threading.Semaphore(max(8, 2 * (os.cpu_count() or 1)))

    def find(self, spec: ModelSpec) -> tuple[int, Servable]:
        """Returns the version in service, if it is the one that `spec` asks for."""
        self._check_name(spec)
        if spec.HasField("version_label"):
            raise Refusal(f"Unrecognized servable version label: {spec.version_label:.100}")
        number, servable = self._versions.current
        if spec.HasField("version") and spec.version.value != number:
            raise Refusal(
                f"Version {spec.version.value} is not being served.", StatusCode.NOT_FOUND
            )
        return number, servable

    def predict(
        self, request: PredictRequest, is_wanted: Callable[[], bool] = lambda: True
    ) -> PredictResponse:
        """Runs a signature, unless the caller has given up by the time its turn comes."""
        number, servable = self.find(request.model_spec)
        if not self._pending.acquire(blocking=False):
            raise Refusal("The server's queue is full. Try again.", StatusCode.UNAVAILABLE)
        try:
            with self._running:
                if not is_wanted():
                    raise Refusal("The request expired in the queue.", StatusCode.DEADLINE_EXCEEDED)
                outputs = servable.run(request)
        finally:
            self._pending.release()
        response = PredictResponse()
        response.model_spec.name = self._model_name
        response.model_spec.version.value = number
        response.model_spec.signature_name = request.model_spec.signature_name or protocol.RESPOND
        protocol.write_tensors(outputs, response.outputs)
        return response

    def metadata(self, request: GetModelMetadataRequest) -> GetModelMetadataResponse:
        """Describes the signatures."""
        if set(request.metadata_field) != {METADATA_FIELD}:
            raise Refusal(f'metadata_field must be ["{METADATA_FIELD}"].')
        number, servable = self.find(request.model_spec)
        spec = ModelSpec(name=self._model_name, version={"value": number})
        response = GetModelMetadataResponse(model_spec=spec)
        response.metadata[METADATA_FIELD].Pack(SignatureDefMap(signature_def=servable.signatures))
        return response

    def status(self, request: GetModelStatusRequest) -> GetModelStatusResponse:
        """Gives the state of one version, or of all that were tried, highest first."""
        spec, statuses = request.model_spec, self._versions.statuses
        self._check_name(spec)
        numbers = [spec.version.value] if spec.HasField("version") else sorted(statuses)[::-1]
        if numbers[0] not in statuses:
            raise Refusal(f"Could not find version {numbers[0]}.", StatusCode.NOT_FOUND)
        return GetModelStatusResponse(model_version_status=[statuses[n] for n in numbers])

    def _check_name(self, spec: ModelSpec) -> None:
        if not spec.name:
            raise Refusal("Missing ModelSpec: the request names no model.")
        if spec.name != self._model_name:
            raise Refusal(
                f'No model "{spec.name:.100}" here, only "{self._model_name}".',
                StatusCode.NOT_FOUND,
            )


@contextlib.contextmanager
def only_refusals() -> Iterator[None]:
    """Turns an unforeseen exception into INTERNAL, logging only its type: it may quote a dialog."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        _log.error("A request failed with %s", type(error).__name__)
        raise Refusal(f"Internal error ({type(error).__name__}).", StatusCode.INTERNAL) from None
