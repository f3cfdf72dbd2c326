# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What a user of a session sees: partitions, the log, options, binding, threads and failures."""

import concurrent.futures
import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import ktap
import numpy as np
import rig
from onnx import TensorProto, helper
from rig import Graph, ort

INFO = 1
# The hang test need not wait for the default of ten seconds.
os.environ["NPU_TIMEOUT_MS"] = "1500"


def random(*dims):
    return np.random.default_rng(dims).standard_normal(dims, "f")


WEIGHT = random(24, 40)


def layer():
    g = Graph()
    x = g.input(random(3, 24))
    return g.model(g.Relu(g.MatMul(x, g.constant(WEIGHT, "dense.weight"), name="dense")))


def check_layer(session, rows=3):
    x = random(rows, 24)
    rig.assert_close(session.run(None, {"input0": x}), [np.maximum(x @ WEIGHT, 0)])


def resident_bytes():
    ctypes.CDLL(None).malloc_trim(0)
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def traced_commands(g, *outputs):
    """The kinds and labels of the commands of one run, from a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/model", "wb") as file:
            file.write(g.model(*outputs).SerializeToString())
        np.savez(f"{folder}/feed", **g.feed)
        program = (f"import rig; rig.on_device('{folder}/model', optimize=False)"
                   f".run(None, dict(rig.np.load('{folder}/feed.npz')))")
        subprocess.run([sys.executable, "-c", program],
                       check=True, env={**os.environ, "NPU_TRACE": f"{folder}/trace",
                                        "PYTHONPATH": os.pathsep.join(sys.path)})
        with open(f"{folder}/trace") as file:
            events = [event for event in json.load(file)["traceEvents"]
                      if event.get("cat") == "command"]
    last = max(event["args"]["job"] for event in events)
    return [(event["name"], event["args"]["label"]) for event in events
            if event["args"]["job"] == last]


class Partitions(unittest.TestCase):
    def test_the_log_says_what_is_left_to_the_cpu_and_why(self):
        g = Graph()
        x = g.input(random(2, 2, 3, 3, 3))
        early = g.Exp(x)
        y = g.Add(g.Floor(early, name="floor"), early)
        y = g.MaxPool(y, kernel_shape=[2, 2, 2], name="cube")
        model = g.model(g.Neg(y), g.Sqrt(g.Cast(early, to=TensorProto.DOUBLE), name="wide"))
        with rig.captured_stderr() as lines:
            session = rig.on_device(model, fallback=True, log_level=INFO)
        for text in ["Floor floor is left to the CPU: the provider lacks this operator",
                     "MaxPool cube is left to the CPU: it is not known to have one or two spatial",
                     "Sqrt wide is left to the CPU: the device does not compute in f64",
                     "nodes on the device: 4 of 7; partitions: 3"]:
            self.assertIn(text, "\n".join(lines))
        rig.assert_close(session.run(None, g.feed), rig.on_cpu(model).run(None, g.feed))

    def test_what_could_not_be_recorded_is_left_to_the_cpu(self):
        g, deep = Graph(), (1,) * 6 + (2, 2)
        pooled = g.MaxPool(g.input(random(1, 1, 5, 5)), kernel_shape=[2, 2], strides=[2, 2],
                           auto_pad="VALID", ceil_mode=1)
        integers = g.input(np.arange(4).reshape(deep))
        model = g.model(pooled, g.MatMul(integers, integers), g.Neg(integers))
        rig.assert_close(rig.on_device(model, fallback=True).run(None, g.feed),
                         rig.on_cpu(model).run(None, g.feed))

    def test_a_weight_is_stored_once_whatever_reads_it(self):
        weight = random(2048, 2048) / 45

        def in_many_partitions(g, w):
            x = g.input(random(1, 2048))
            for _ in range(6):
                x = g.Atan(g.MatMul(x, w))
            return x

        def as_embedding_and_head(g, w):
            return g.Gemm(g.Gather(w, g.input([1])), w, transB=1)

        for build in [in_many_partitions, as_embedding_and_head]:
            g = Graph()
            with tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_bytes(g.model(build(g, g.constant(weight)))
                                            .SerializeToString())
                expected = rig.on_cpu(file.name).run(None, g.feed)
                before = resident_bytes()
                session = rig.on_device(file.name, fallback=True)
            rig.assert_close(session.run(None, g.feed), expected)
            self.assertLess(resident_bytes() - before, 1.3 * weight.nbytes)
            del session

    def test_a_convolution_of_a_wide_image_does_not_copy_its_windows(self):
        g = Graph()
        y = g.Conv(g.input(random(1, 64, 30, 30)), random(32, 64, 3, 3), pads=[1] * 4)
        kinds = [kind for kind, _ in traced_commands(g, g.GlobalAveragePool(y))]
        self.assertEqual(kinds[:4], ["pad", "matmul", "matmul", "matmul"])

    def test_a_net_with_hundreds_of_large_convolutions_fits_a_command_buffer(self):
        """Computing it would take too long, so the job is made to fail."""
        g = Graph()
        x, weight = g.input(random(1, 64, 256, 256)), g.constant(random(64, 64, 3, 3))
        for _ in range(350):
            # With dilation the windows have to be copied, which is done in many pieces.
            x = g.Relu(g.Conv(x, weight, pads=[2] * 4, dilations=[2, 2]))
        session = rig.on_device(g.model(x), optimize=False)
        self.assertEqual(rig.libnpu.npu_fault_arm(b"error@1"), 0)
        self.addCleanup(rig.libnpu.npu_fault_arm, b"")
        with self.assertRaisesRegex(Exception, "failed at command 0"):
            session.run(None, g.feed)

    def test_random_graphs_of_both_providers(self):
        rng = np.random.default_rng(1)
        for _ in range(60):
            g = Graph()
            values, shared = [g.input(random(4, 4))], g.constant(random(1, 4, 4)[0])
            for _ in range(12):
                a, b = map(str, rng.choice(values, 2))
                values.append([lambda: g.Add(a, b), lambda: g.Tanh(a), lambda: g.MatMul(a, shared),
                               lambda: g.Transpose(a), lambda: g.Atan(a),
                               lambda: g.PRelu(a, shared)][rng.integers(6)]())
            rng.shuffle(g.nodes)
            model = g.model(*values[-3:])
            rig.assert_close(rig.on_device(model, fallback=True).run(None, g.feed),
                             rig.on_cpu(model).run(None, g.feed))

    def test_a_subgraph_may_use_the_values_and_constants_around_it(self):
        g = Graph()
        x, weight = g.Exp(g.input(random(3, 24))), g.constant(WEIGHT)
        branches = {
            name: helper.make_graph(
                [helper.make_node("MatMul", [x, weight], [f"{name}.y"]),
                 helper.make_node(operator, [f"{name}.y"], [f"{name}.z"])],
                name, [], [helper.make_tensor_value_info(f"{name}.z", TensorProto.FLOAT, None)])
            for name, operator in [("then_branch", "Relu"), ("else_branch", "Neg")]}
        model = g.model(g.Abs(g.If(g.Not(g.input(True)), **branches)))
        session = rig.on_device(model, fallback=True)
        for condition in [True, False]:
            feed = {**g.feed, "input1": np.array(condition)}
            rig.assert_close(session.run(None, feed), rig.on_cpu(model).run(None, feed))

    def test_a_layer_of_an_old_opset_takes_two_commands_which_name_their_nodes(self):
        g = Graph(11)
        x = g.input(random(2, 3, 24))
        centred = g.Sub(x, g.ReduceMean(x, axes=[-1]))
        root = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), axes=[-1]), 1e-5))
        y = g.Add(g.Mul(g.Div(centred, root, name="norm"), random(24)), random(24))
        y = g.Add(random(40), g.MatMul(y, WEIGHT, name="dense"))
        y = g.Mul(g.Mul(y, g.Add(g.Erf(g.Div(y, 2 ** 0.5)), 1.0)), 0.5)
        self.assertEqual(traced_commands(g, y), [("norm", "Div norm"), ("matmul", "MatMul dense")])

    def test_rms_norm_silu_and_gelu_by_tanh_are_recognized(self):
        g = Graph(18)
        x = g.input(random(3, 24))
        root = g.Sqrt(g.Add(g.ReduceMean(g.Mul(x, x), [-1]), 1e-5))
        y = g.MatMul(g.Mul(random(24), g.Mul(x, g.Div(1.0, root))), WEIGHT)
        y = g.MatMul(g.Mul(y, g.Sigmoid(y)), WEIGHT.T)
        inner = g.Mul(g.Add(y, g.Mul(g.Pow(y, 3.0), 0.044715)), (2 / np.pi) ** 0.5)
        y = g.Add(x, g.Mul(g.Mul(y, 0.5), g.Add(g.Tanh(inner), 1.0)))
        self.assertEqual([kind for kind, _ in traced_commands(g, y)], ["norm", "matmul", "matmul"])


class Runs(unittest.TestCase):
    def test_the_readmes_program_runs_on_the_device(self):
        """pkg-config gets the file that would be installed, with the build tree's folder in it."""
        readme = (Path(__file__).parents[2] / "README.md").read_text()
        program = re.search(r"```python\n(.*?)```", readme, re.S)[1]
        package = Path("lib/compat/onnxruntime/npu-onnxruntime.pc")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, package.name).write_text(re.sub(
                "provider=/.*/", f"provider={os.path.dirname(rig.PROVIDER)}/", package.read_text()))
            env = {**os.environ, "PKG_CONFIG_PATH": folder, "NPU_TRACE": f"{folder}/trace"}
            subprocess.run([sys.executable, "-c", program + "assert logits.shape == (1, 1000)"],
                           cwd=os.environ["NPU_ONNX_MODELS"], check=True, env=env)
            self.assertIn("GlobalAveragePool", Path(folder, "trace").read_text())

    def test_shapes_may_change_with_every_run(self):
        session = rig.on_device(layer())
        for rows in [*range(40), *range(40, -1, -3)]:
            check_layer(session, rows)

    def test_kept_command_buffers_give_way_when_the_device_is_full_of_them(self):
        """Each takes more than 3 MB of the device's 256 MiB."""
        g = Graph()
        model = g.model(g.Pad(g.input(random(1, 1)), [0, 0, 0, 4000], mode="wrap"))
        for session in [rig.on_device(model) for _ in range(6)]:
            for rows in range(1, 17):
                x = random(rows, 1)
                rig.assert_close(session.run(None, {"input0": x}), [x.repeat(4001, 1)])

    def test_an_input_that_is_a_shape_may_change_with_every_run(self):
        g, x = Graph(), random(12)
        session = rig.on_device(g.model(g.Reshape(g.input(x), g.Abs(g.input([1, 12])))))
        for dims in [(3, 4), (4, 3), (2, 3, 2), (3, 4)]:
            rig.assert_close(session.run(None, {"input0": x, "input1": -np.array(dims)}),
                             [x.reshape(dims)])

    def test_threads_share_a_session(self):
        session = rig.on_device(layer())
        with concurrent.futures.ThreadPoolExecutor(12) as pool:
            list(pool.map(lambda i: check_layer(session, i * 7 % 23 * 9), range(1500)))

    def test_bound_tensors_stay_on_the_device(self):
        g = Graph()
        grown = g.Concat(g.input(random(1, 4)), g.input(random(1, 4)), axis=0)
        sessions = [rig.on_device(g.model(grown)) for _ in range(2)]
        rows = random(9, 4)
        cache = ort.OrtValue.ortvalue_from_numpy(rows[:0])
        for i in range(len(rows)):
            binding = sessions[i % 2].io_binding()
            binding.bind_ortvalue_input("input0", cache)
            binding.bind_cpu_input("input1", rows[i:i + 1])
            binding.bind_output(grown, "npu")
            sessions[i % 2].run_with_iobinding(binding)
            cache = binding.get_outputs()[0]
            self.assertNotEqual(cache.device_name(), "cpu")
        # A copy of the cache would need a buffer, and now none can be made.
        sessions[0].run_with_iobinding(binding)
        self.assertEqual(rig.libnpu.npu_fault_arm(b"nomem@1"), 0)
        self.addCleanup(rig.libnpu.npu_fault_arm, b"")
        sessions[0].run_with_iobinding(binding)
        rig.assert_close(binding.copy_outputs_to_cpu(), [rows])
        binding.bind_input("input0", "npu", 0, np.float32, [8, 4], rows.ctypes.data)
        with self.assertRaisesRegex(Exception, "memory"):
            sessions[0].run_with_iobinding(binding)

    def test_memory_that_is_only_said_to_be_on_the_device_works_too(self):
        session, x, y = rig.on_device(layer()), random(3, 24), np.zeros((3, 40), "f")
        binding = session.io_binding()
        binding.bind_input("input0", "npu", 0, np.float32, x.shape, x.ctypes.data)
        binding.bind_output(session.get_outputs()[0].name, "npu", 0, np.float32, y.shape,
                            y.ctypes.data)
        session.run_with_iobinding(binding)
        rig.assert_close([y], [np.maximum(x @ WEIGHT, 0)])


class Options(unittest.TestCase):
    def test_weights_are_rounded_only_on_request(self):
        g, weight = Graph(), np.full([1, 1], 1 + 2 ** -9 + 2 ** -20, "f")
        model = g.model(g.MatMul(g.input(np.ones([1, 1], "f")), weight))
        for options, expected in [({}, weight), ({"weights": "f16"}, 1 + 2 ** -9),
                                  ({"weights": "bf16"}, 1)]:
            self.assertEqual(rig.on_device(model, **options).run(None, g.feed)[0], expected)

    def test_a_weight_that_would_overflow_is_named(self):
        for dtype, largest in [("f16", 65519.996), ("bf16", 3.3961773e38)]:
            def model(value):
                g = Graph()
                weight = g.constant(np.array([[1, np.inf, -value]], "f"), "dense.weight")
                return g.model(g.MatMul(g.input(random(1, 1)), weight))

            rig.on_device(model(largest), weights=dtype)
            with self.assertRaisesRegex(Exception, f"dense.weight holds .* overflows {dtype}"):
                rig.on_device(model(np.nextafter(np.float32(largest), np.float32("inf"))),
                              fallback=True, weights=dtype)

    def test_a_wrong_option_is_an_error(self):
        with self.assertRaisesRegex(Exception, 'weights is "f8", but must be f16 or bf16'):
            rig.on_device(layer(), fallback=True, weights="f8")
        with self.assertRaisesRegex(Exception, 'no option "wieghts"'):
            rig.on_device(layer(), fallback=True, wieghts="f16")


class Failures(unittest.TestCase):
    """Falling back is allowed here, as it is by default, and must not happen."""

    def arm(self, faults):
        self.assertEqual(rig.libnpu.npu_fault_arm(faults.encode()), 0)
        self.addCleanup(rig.libnpu.npu_fault_arm, b"")

    def test_a_session_works_again_after_a_job_has_failed_or_hung(self):
        session = rig.on_device(layer(), fallback=True)
        for fault, message in [("error@1", "failed"), ("hang@1", "hung|timed out")]:
            self.arm(fault)
            with self.assertRaisesRegex(Exception, message):
                check_layer(session)
            check_layer(session)
        self.assertIn(rig.NAME, session.get_providers())

    def test_a_slow_job_is_waited_for(self):
        session, fired = rig.on_device(layer()), ctypes.c_uint32()
        self.arm("delay:50@1")
        check_layer(session)
        rig.libnpu.npu_fault_status(None, ctypes.byref(fired))
        self.assertEqual(fired.value, 1)

    def test_after_the_device_is_lost_only_a_new_session_works(self):
        session = rig.on_device(layer(), fallback=True)
        self.arm("lost@1")
        for _ in range(2):
            with self.assertRaisesRegex(Exception, "lost"):
                check_layer(session)
        check_layer(rig.on_device(layer()))
        with self.assertRaisesRegex(Exception, "lost"):
            check_layer(session)

    def test_every_allocation_and_job_may_fail(self):
        for kind, message in [("nomem", "memory"), ("error", "failed")]:
            fired, number = ctypes.c_uint32(1), 0
            while fired.value:
                number += 1
                self.arm(f"{kind}@{number}")
                try:
                    check_layer(rig.on_device(layer(), fallback=True), 100 * number)
                    problem = ""
                except Exception as error:
                    problem = str(error)
                rig.libnpu.npu_fault_status(None, ctypes.byref(fired))
                self.assertRegex(problem, message if fired.value else "^$")
            self.assertGreater(number, 2)

    def test_an_error_names_its_node(self):
        g = Graph()
        rows = g.Gather(WEIGHT, g.input([1, 2]), name="lookup")
        session = rig.on_device(g.model(g.Add(rows, g.input(random(2, 40)), name="sum")), True)
        with self.assertRaisesRegex(Exception, "Gather lookup"):
            session.run(None, {**g.feed, "input0": np.array([1, 24])})
        with self.assertRaisesRegex(Exception, "Add sum: 2x40 and 3x40 do not broadcast"):
            session.run(None, {**g.feed, "input1": random(3, 40)})
        rig.assert_close(session.run(None, g.feed), [WEIGHT[1:3] + random(2, 40)])


ktap.main()
