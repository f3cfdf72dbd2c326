# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Real models, which export.py has put into NPU_ONNX_MODELS, wholly on the device."""

import os
import subprocess
import sys
import unittest

import ktap
import numpy as np
import rig
import workloads
from rig import ort

# Prints the bytes by which a session and two runs of it make the process grow.
MEASURE = """
import ctypes, re, sys, rig, workloads
def resident():
    ctypes.CDLL(None).malloc_trim(0)
    return int(re.search(r"VmRSS:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
g = rig.Graph()
rig.on_device(g.model(g.Neg(g.input([1])))).run(None, g.feed)
before = resident()
session = rig.on_device(rig.downloaded(sys.argv[1]))
for _ in range(2):
    session.run(None, eval(sys.argv[2]))
print(resident() - before)
"""


class Models(unittest.TestCase):
    def open(self, name, **options):
        with rig.captured_stderr() as lines:
            session = rig.on_device(rig.downloaded(name), log_level=1, **options)
        self.assertRegex("\n".join(lines), r"on the device: (\d+) of \1; partitions: 1\b")
        return session

    def compare(self, name, feeds):
        reference = rig.on_cpu(rig.downloaded(name))
        expected = [reference.run(None, feed) for feed in feeds]
        for options, tolerance in [({}, 1e-5), ({"weights": "f16"}, 4e-3),
                                   ({"weights": "bf16"}, 3e-2)]:
            session = self.open(name, **options)
            for feed, results in zip(feeds, expected):
                rig.assert_close(session.run(None, feed), results, tolerance)

    def test_minilm(self):
        self.compare("minilm", [workloads.sentence(32), workloads.sentence(1),
                                workloads.sentence(77, batch=3)])

    def test_resnet(self):
        self.compare("resnet", [workloads.picture(), workloads.picture(batch=2)])

    def test_llama_decodes_with_its_cache_on_the_device(self):
        session, reference = self.open("llama"), rig.on_cpu(rig.downloaded("llama"))
        # "The capital of France is"
        tokens, past = [504, 3575, 282, 4649, 314], 0
        theirs = workloads.empty_cache(session)
        ours = {name: ort.OrtValue.ortvalue_from_numpy(empty) for name, empty in theirs.items()}
        for _ in range(6):
            feed, binding = workloads.continuation(tokens, past), session.io_binding()
            binding.bind_output("logits")
            for name, array in feed.items():
                binding.bind_cpu_input(name, array)
            for name, value in ours.items():
                binding.bind_ortvalue_input(name, value)
                binding.bind_output(name.replace("past", "present"), "npu")
            session.run_with_iobinding(binding)
            expected = reference.run(None, {**feed, **theirs})
            rig.assert_close(binding.copy_outputs_to_cpu(), expected, 1e-4)
            ours, theirs = dict(zip(ours, binding.get_outputs()[1:])), dict(zip(ours, expected[1:]))
            tokens, past = [int(np.argmax(expected[0][0, -1]))], past + len(tokens)

    def test_a_session_takes_little_more_memory_than_its_weights(self):
        """The activations are small here, and count against the bound too."""
        for name, feed in [
            ("minilm", "workloads.sentence(32)"), ("resnet", "workloads.picture()"),
            ("llama", "workloads.continuation([1], 0) | workloads.empty_cache(session)"),
        ]:
            grown = int(subprocess.check_output(
                [sys.executable, "-c", MEASURE, name, feed],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}))
            ratio = grown / os.path.getsize(rig.downloaded(name))
            print(f"# {name} takes {ratio:.2f} times its weights")
            self.assertLess(ratio, 1.3)


ktap.main()
