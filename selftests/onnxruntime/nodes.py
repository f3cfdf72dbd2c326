# SPDX-License-Identifier: GPL-2.0 OR MIT
"""ONNX's own tests of single nodes, from Debian's libonnx-testdata."""

import unittest
from pathlib import Path

import ktap
import numpy as np
import onnx
import rig
from onnx import TensorProto, numpy_helper

DATA = Path("/usr/share/libonnx-testdata/data/node")
# What the provider promises. It takes a few more, which must be right too.
OPERATORS = set("""
    MatMul Gemm Conv MaxPool AveragePool GlobalAveragePool Pad LayerNormalization RMSNormalization
    BatchNormalization InstanceNormalization GroupNormalization Softmax Add Sub Mul Div Pow Min Max
    Neg Abs Sqrt Exp Log Erf Sin Cos Tanh Sigmoid Relu Gelu Clip Equal Less LessOrEqual Greater
    GreaterOrEqual And Or Not Where Cast Gather ArgMax ReduceSum ReduceMean ReduceMax Reshape
    Transpose Squeeze Unsqueeze Flatten Expand Tile Slice Split Concat Identity Range
    ConstantOfShape Shape Size Constant""".split())
TYPES = {getattr(TensorProto, name) for name in
         "FLOAT FLOAT16 BOOL INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64".split()}


def tensors(folder, kind, count):
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb"))
            for i in range(count)]


def mistake(session, folder, graph):
    """What is wrong with the session's results, by the tolerance of ONNX's own runner."""
    names = [value.name for value in graph.input]
    try:
        results = session.run(None, dict(zip(names, tensors(folder, "input", len(names)))))
        for got, expected in zip(results, tensors(folder, "output", len(results))):
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
            if got.dtype.kind == "f":
                np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-7)
            else:
                np.testing.assert_array_equal(got, expected)
    except Exception as error:
        return f"{folder.name}: {error!r}"
    return None


def attempt(make, *arguments, **options):
    try:
        return make(*arguments, **options)
    except Exception:
        return None


class Nodes(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.promised, cls.on_device, cls.mixed, cls.mistakes = set(), set(), set(), []
        for folder in sorted(DATA.iterdir()):
            path = folder / "model.onnx"
            graph = onnx.load(path).graph
            types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
            if types <= TYPES and {node.op_type for node in graph.node} <= OPERATORS:
                cls.promised.add(folder.name)
            # NumPy has no bf16, and the others are no plain tensors.
            if not types <= TYPES | {TensorProto.DOUBLE}:
                continue
            session = attempt(rig.on_device, path)
            if session:
                cls.on_device.add(folder.name)
            else:
                # With nodes on the CPU, a case counts only if the CPU provider alone passes it.
                reference = attempt(rig.on_cpu, path)
                if not reference or mistake(reference, folder, graph):
                    continue
                cls.mixed.add(folder.name)
                session = rig.on_device(path, fallback=True)
            cls.mistakes += filter(None, [mistake(session, folder, graph)])

    def test_none_gives_a_wrong_result(self):
        print(f"# {len(self.on_device)} cases ran on the device, {len(self.mixed)} with the CPU")
        self.assertGreater(len(self.on_device), 400)
        self.assertFalse(self.mistakes, "\n".join(self.mistakes))

    def test_most_of_the_promised_ones_need_no_cpu(self):
        ran = self.promised & self.on_device
        print(f"# {len(ran)} of {len(self.promised)}; not:", *sorted(self.promised - ran))
        self.assertGreater(len(self.promised), 300)
        self.assertGreaterEqual(len(ran), 0.85 * len(self.promised))


ktap.main()
