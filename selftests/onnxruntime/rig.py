# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Sessions on the provider of the build tree and on the CPU, and small models to run in them."""

import contextlib
import ctypes
import os
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np  # noqa: E402
import onnx  # noqa: E402
import onnxruntime as ort  # noqa: E402
from onnx import helper, numpy_helper  # noqa: E402

NAME = "NpuExecutionProvider"
PROVIDER = os.path.abspath("lib/compat/onnxruntime/.libs/libnpu-onnxruntime.so")
LIBNPU = os.path.abspath("lib/npu/.libs/libnpu.so")
# The tests provoke errors, which reach them as exceptions.
FATAL = 4

ort.set_default_logger_severity(FATAL)
ort.register_execution_provider_library(NAME, PROVIDER)
libnpu = ctypes.CDLL(LIBNPU)


def as_source(model):
    return model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)


def on_device(model, fallback=False, optimize=True, log_level=FATAL, **options):
    """Unless @fallback is set, a node that is left to the CPU is an error."""
    settings = ort.SessionOptions()
    settings.log_severity_level = log_level
    settings.add_provider_for_devices([d for d in ort.get_ep_devices() if d.ep_name == NAME],
                                      options)
    if not fallback:
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    if not optimize:
        settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(as_source(model), settings)
    assert NAME in session.get_providers()
    return session


def on_cpu(model, optimize=True):
    settings = ort.SessionOptions()
    settings.log_severity_level = FATAL
    settings.intra_op_num_threads = 1
    if not optimize:
        settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(as_source(model), settings, providers=["CPUExecutionProvider"])


def downloaded(name):
    """The path of one of the models of export.py."""
    return os.path.join(os.environ["NPU_ONNX_MODELS"], f"{name}.onnx")


class Graph:
    """Builds a model: g.Add(g.input(x), y). An operand that is no name becomes a constant."""

    def __init__(self, opset=21):
        self.opset, self.nodes, self.inputs, self.constants, self.feed = opset, [], [], [], {}

    def input(self, array):
        """An input of any dims, for which @array is fed."""
        array, name = np.asarray(array), f"input{len(self.inputs)}"
        self.feed[name] = array
        self.inputs.append(helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), [None] * array.ndim))
        return name

    def constant(self, array, name=None):
        name = name or f"constant{len(self.constants)}"
        array = np.float32(array) if type(array) is float else array
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def __getattr__(self, operator):
        def add(*operands, outputs=1, name=None, **attributes):
            inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
            results = [f"value{len(self.nodes)}.{i}" for i in range(outputs)]
            self.nodes.append(helper.make_node(operator, inputs, results, name, **attributes))
            return results[0] if outputs == 1 else results

        return add

    def model(self, *outputs):
        graph = helper.make_graph(self.nodes, "test", self.inputs,
                                  [onnx.ValueInfoProto(name=name) for name in outputs],
                                  self.constants)
        return helper.make_model(graph, ir_version=10,
                                 opset_imports=[helper.make_opsetid("", self.opset)])


def assert_close(got, expected, tolerance=1e-5):
    """Integers must be equal. For floats, @tolerance is relative to the largest expected one."""
    assert len(got) == len(expected)
    for ours, theirs in zip(got, expected):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), \
            f"{ours.dtype} {ours.shape} should be {theirs.dtype} {theirs.shape}"
        if ours.dtype.kind != "f":
            np.testing.assert_array_equal(ours, theirs)
            continue
        largest = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=0,
                                   atol=tolerance * largest)


@contextlib.contextmanager
def captured_stderr():
    """Yields a list, to which the lines are added at the end."""
    lines, saved = [], os.dup(2)
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            lines += file.read().splitlines()
