"""Runs an export through TensorFlow's C API, with the C++ loader that TF Serving uses.

`run` starts this file as a script in an interpreter that can import only the standard library,
so neither our code nor TensorFlow's Python is there to help.
"""

import ctypes
import importlib.util
import json
import math
import os
import subprocess
import sys
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

STRING = 7
NUMBERS = {1: ctypes.c_float, 3: ctypes.c_int32, 10: ctypes.c_bool}
STRING_BYTES = 24  # sizeof(TF_TString)


def run(version_dir, calls):
    """Returns a dict of NumPy outputs for each `(signature name, dict of inputs)` in `calls`."""
    import numpy as np
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    saved = SavedModel.FromString(Path(version_dir, "saved_model.pb").read_bytes())
    jobs = []
    for name, inputs in calls:
        signature = saved.meta_graphs[0].signature_def[name]
        arrays = {key: np.array(value, object) for key, value in inputs.items()}
        feeds = [
            (info.name, info.dtype, arrays[key].shape, arrays[key].ravel().tolist())
            for key, info in signature.inputs.items()
        ]
        jobs.append((feeds, {key: info.name for key, info in signature.outputs.items()}))
    library = Path(importlib.util.find_spec("tensorflow").origin).with_name("libtensorflow_cc.so.2")
    process = subprocess.run(
        [sys.executable, "-I", "-S", __file__, library, version_dir],
        input=json.dumps(jobs),
        env={**os.environ, "TF_XLA_FLAGS": "--tf_xla_auto_jit=-1", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.returncode == 0, process.stderr
    return [
        {key: np.array(values).reshape(shape) for key, (shape, values) in outputs.items()}
        for outputs in json.loads(process.stdout)
    ]


class Endpoint(ctypes.Structure):
    """TF_Output."""

    _fields_ = [("operation", c_void_p), ("index", c_int)]


class Session:
    """A loaded SavedModel. It frees nothing, as the process is short-lived."""

    def __init__(self, library, version_dir):
        self.library = ctypes.CDLL(library)
        self.status = self.call("TF_NewStatus")
        self.graph = self.call("TF_NewGraph")
        options = self.call("TF_NewSessionOptions")
        self.call("TF_EnableXLACompilation", options, False)
        tags = (c_char_p * 1)(b"serve")
        arguments = (options, None, os.fsencode(version_dir), tags, 1, self.graph, None)
        self.session = self.checked("TF_LoadSessionFromSavedModel", *arguments)

    def call(self, name, *arguments, returns=c_void_p):
        function = getattr(self.library, name)
        function.restype = returns
        result = function(*arguments)
        return c_void_p(result) if returns is c_void_p else result

    def checked(self, name, *arguments):
        result = self.call(name, *arguments, self.status)
        if self.call("TF_GetCode", self.status, returns=c_int):
            sys.exit(self.call("TF_Message", self.status, returns=c_char_p).decode())
        return result

    def run(self, feeds, fetches):
        inputs = (c_void_p * len(feeds))(*(self.write(*feed[1:]) for feed in feeds))
        outputs = (c_void_p * len(fetches))()
        self.checked(
            "TF_SessionRun",
            self.session,
            None,
            *(self.endpoints([feed[0] for feed in feeds]), inputs, len(inputs)),
            *(self.endpoints(fetches.values()), outputs, len(outputs)),
            *(None, 0, None),
        )
        return {key: self.read(c_void_p(out)) for key, out in zip(fetches, outputs, strict=True)}

    def endpoints(self, names):
        parts = [name.encode().split(b":") for name in names]
        found = [
            Endpoint(self.call("TF_GraphOperationByName", self.graph, operation), int(index))
            for operation, index in parts
        ]
        return (Endpoint * len(found))(*found)

    def write(self, dtype, shape, values):
        size = len(values) * (STRING_BYTES if dtype == STRING else ctypes.sizeof(NUMBERS[dtype]))
        dims = (c_int64 * len(shape))(*shape)
        tensor = self.call("TF_AllocateTensor", dtype, dims, len(shape), c_size_t(size))
        data = self.call("TF_TensorData", tensor)
        for index, value in enumerate(values):
            if dtype == STRING:
                cell, text = c_void_p(data.value + index * STRING_BYTES), value.encode()
                self.call("TF_StringInit", cell)
                self.call("TF_StringCopy", cell, text, c_size_t(len(text)))
            else:
                ctypes.cast(data, POINTER(NUMBERS[dtype]))[index] = value
        return tensor

    def read(self, tensor):
        rank = self.call("TF_NumDims", tensor, returns=c_int)
        shape = [self.call("TF_Dim", tensor, axis, returns=c_int64) for axis in range(rank)]
        dtype = self.call("TF_TensorType", tensor, returns=c_int)
        data, count = self.call("TF_TensorData", tensor), math.prod(shape)
        if dtype != STRING:
            return shape, ctypes.cast(data, POINTER(NUMBERS[dtype]))[:count]
        cells = (c_void_p(data.value + index * STRING_BYTES) for index in range(count))
        return shape, [self.read_string(cell) for cell in cells]

    def read_string(self, cell):
        size = self.call("TF_StringGetSize", cell, returns=c_size_t)
        return ctypes.string_at(self.call("TF_StringGetDataPointer", cell), size).decode()


if __name__ == "__main__":
    session = Session(*sys.argv[1:])
    json.dump([session.run(*job) for job in json.load(sys.stdin)], sys.stdout)
