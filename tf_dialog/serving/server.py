"""The embedded server: TF Serving's gRPC and REST contract, for machines without TF Serving."""

import concurrent.futures
import contextlib
import gc
import logging
import os
import queue
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from tensorflow_serving.apis import model_service_pb2_grpc, prediction_service_pb2_grpc

from tf_dialog.errors import InputError
from tf_dialog.serving import protocol
from tf_dialog.serving.rest import RestServer
from tf_dialog.serving.service import Service, only_refusals
from tf_dialog.serving.versions import VersionWatcher

DRAIN_SECONDS = 25  # Kubernetes kills a pod 30 seconds after SIGTERM.

_SPARE_THREADS = 16  # These refuse work and answer health checks while the queue is full.
_SERVICES = ("", "tensorflow.serving.PredictionService", "tensorflow.serving.ModelService")
_log = logging.getLogger(__name__)


class Server:
    """Serves the newest working version under `export_dir`, from construction until `close`.

    Args:
        export_dir: The folder that holds the numbered versions.
        port: The gRPC port. 0 picks a free one.
        rest_port: The REST port. 0 picks a free one, and None serves no REST.
        host: The address to listen on. There is no TLS and no authentication.
        model_name: The name that requests must give.
        max_pending: How many predictions may run or wait. The next gets UNAVAILABLE.
        poll_seconds: How often to look for a new version.

    Attributes:
        port: The gRPC port in use.
        rest_port: The REST port in use, or None.
        address: `host:port`, as `Client` takes it.

    Raises:
        InputError: No version loads, or a port cannot be had.
    """

    def __init__(
        self,
        export_dir: str | os.PathLike[str],
        port: int = 8500,
        rest_port: int | None = None,
        host: str = "127.0.0.1",
        model_name: str = "dialog",
        max_pending: int = 64,
        poll_seconds: float = 1.0,
    ):
        for number in (port, rest_port or 0):
            if not 0 <= number <= 65535:
                raise InputError(f"A port must be from 0 to 65535. Received: {number}")
        if not model_name or max_pending < 1 or poll_seconds <= 0:
            raise InputError("model_name must be given; max_pending and poll_seconds, positive.")
        versions = VersionWatcher(Path(export_dir))
        service = Service(model_name, versions, max_pending)
        with contextlib.ExitStack() as cleanup:
            self._cleanup = cleanup
            self._start_watching(versions, poll_seconds)
            self.rest_port = (
                None if rest_port is None else self._start_rest(service, host, rest_port)
            )
            host = f"[{host}]" if ":" in host else host
            self.port = self._start_grpc(service, f"{host}:{port}", max_pending + _SPARE_THREADS)
            self.address = f"{host}:{self.port}"
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Takes no more requests, and waits for those in progress."""
        self._cleanup.close()

    def _start_watching(self, versions: VersionWatcher, poll_seconds: float) -> None:
        stopped = threading.Event()

        def watch() -> None:
            while not stopped.wait(poll_seconds):
                with contextlib.suppress(OSError):  # The folder may be away for a moment.
                    versions.poll()

        self._run_thread(watch, stopped.set)

    def _start_rest(self, service: Service, host: str, port: int) -> int:
        try:
            server = self._cleanup.enter_context(RestServer(host, port, service))
        except OSError as error:
            raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
        self._run_thread(lambda: server.serve_forever(poll_interval=0.1), server.shutdown)
        return server.server_address[1]

    def _start_grpc(self, service: Service, address: str, threads: int) -> int:
        pool = self._cleanup.enter_context(concurrent.futures.ThreadPoolExecutor(threads))
        options = {
            "grpc.so_reuseport": 0,  # Or a second server would silently take half the calls.
            "grpc.max_receive_message_length": protocol.MAX_MESSAGE_BYTES,
        }
        server = grpc.server(pool, options=list(options.items()))
        servicer, checks = _Servicer(service), health.HealthServicer()
        prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(servicer, server)
        model_service_pb2_grpc.add_ModelServiceServicer_to_server(servicer, server)
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        for name in _SERVICES:
            checks.set(name, health_pb2.HealthCheckResponse.SERVING)
        try:
            port = server.add_insecure_port(address)
        except RuntimeError:
            raise InputError(
                f"Cannot listen on {address}: the port is in use, or not ours to take."
            ) from None
        server.start()
        self._cleanup.callback(lambda: server.stop(DRAIN_SECONDS).wait())
        self._cleanup.callback(checks.enter_graceful_shutdown)
        return port

    def _run_thread(self, run: Callable[[], None], stop: Callable[[], None]) -> None:
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._cleanup.callback(thread.join)
        self._cleanup.callback(stop)


def serve(export_dir: str | os.PathLike[str], **options: Any) -> None:
    """Runs a `Server` until SIGTERM or SIGINT, then drains it. Call it on the main thread."""
    gc.freeze()  # Or each full collection would stall requests to walk TensorFlow's modules.
    # Unlike an Event, a SimpleQueue is safe to use from a signal handler.
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    with Server(export_dir, **options) as server:
        previous = {
            number: signal.signal(number, lambda number, _: signals.put(number))
            for number in (signal.SIGTERM, signal.SIGINT)
        }
        rest = "" if server.rest_port is None else f", REST on port {server.rest_port}"
        print(f"Serving {export_dir}: gRPC on {server.address}{rest}", flush=True)
        _log.info("Draining on %s", signal.Signals(signals.get()).name)
        for number, handler in previous.items():  # A second signal does not wait.
            signal.signal(number, handler)


class _Servicer(
    prediction_service_pb2_grpc.PredictionServiceServicer,
    model_service_pb2_grpc.ModelServiceServicer,
):
    def __init__(self, service: Service):
        self._service = service

    def Predict(self, request: Any, context: grpc.ServicerContext) -> Any:
        return _answer(context, self._service.predict, request, context.is_active)

    def GetModelMetadata(self, request: Any, context: grpc.ServicerContext) -> Any:
        return _answer(context, self._service.metadata, request)

    def GetModelStatus(self, request: Any, context: grpc.ServicerContext) -> Any:
        return _answer(context, self._service.status, request)

    def _unimplemented(self, request: Any, context: grpc.ServicerContext) -> None:
        """Refuses quietly, where the generated stubs would log a traceback."""
        context.abort(grpc.StatusCode.UNIMPLEMENTED, "The embedded server lacks this call.")

    Classify = Regress = MultiInference = HandleReloadConfigRequest = _unimplemented


def _answer(context: grpc.ServicerContext, call: Callable[..., Any], *arguments: Any) -> Any:
    try:
        with only_refusals():
            return call(*arguments)
    except protocol.Refusal as refusal:
        context.abort(refusal.code, str(refusal))
