# SPDX-License-Identifier: GPL-2.0 OR MIT
"""llama.cpp's unchanged Ascend back end on the aclnn front, against its own CPU back end.

NPU_LLAMA names the folder that the script "prepare" has made.
"""

import collections
import glob
import json
import os
import signal
import subprocess
import tempfile
import unittest

import ktap
import numpy as np

FOLDER = os.environ.get("NPU_LLAMA")
LAYERS = 30
# logits.py evaluates one batch and three single tokens.
BATCHES = 4
# The largest difference of a logit, as a share of the range of its token's logits. Beside quantized
# weights the CPU back end rounds the activations to 8 bits, which the device does not. So those
# files are held to the loose bound, and to the tight one against the same weights in F16.
TIGHT, LOOSE = 0.005, 0.08


@unittest.skipUnless(FOLDER, "NPU_LLAMA is not set")
class SmolLM2(unittest.TestCase):
    def setUp(self):
        self.scratch = self.enterContext(tempfile.TemporaryDirectory())

    def start(self, kind, where, attention, wrapper=(), package=None, **settings):
        """Run llama.cpp. @package is a folder with another build of it."""
        package = package or glob.glob(f"{FOLDER}/lib/*/site-packages")[0]
        front = os.path.abspath("lib/compat/acl/.libs")
        return subprocess.run(
            [*wrapper, "env", f"LD_LIBRARY_PATH={package}/lib:{front}", f"PYTHONPATH={package}",
             f"{FOLDER}/bin/python", os.path.join(os.path.dirname(__file__), "logits.py"),
             f"{FOLDER}/{kind}.gguf", where, attention, f"{self.scratch}/logits.npy"],
            env={**os.environ, "NPU_DEVICE": "embedded", **settings},
            capture_output=True, text=True)

    def logits(self, *arguments, **settings):
        run = self.start(*arguments, **settings)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.word = run.stdout.strip()
        return np.load(f"{self.scratch}/logits.npy")

    def traced(self, *arguments):
        """The logits, and how often each operator ran each command."""
        with tempfile.NamedTemporaryFile() as trace:
            logits = self.logits(*arguments, NPU_TRACE=trace.name)
            events = json.load(trace)["traceEvents"]
        return logits, collections.Counter((event["args"].get("label"), event["name"])
                                           for event in events if event.get("cat") == "command")

    def assert_within(self, bound, got, wanted, what):
        error = (np.abs(got - wanted).max(axis=1) / np.ptp(wanted, axis=1)).max()
        print(f"# against {what}, the largest error is {error:.2%} of the range")
        self.assertLessEqual(error, bound)

    def compare(self, kind, attention):
        wanted, commands = self.traced(kind, "cpu", attention)
        self.assertFalse(commands)
        word = self.word
        got, commands = self.traced(kind, "npu", attention)
        self.assert_within(TIGHT if kind == "F16" else LOOSE, got, wanted, kind)
        self.assertEqual(self.word, word)
        if kind != "F16":
            twin = f"{kind}-expanded"
            self.assert_within(TIGHT, got, self.logits(twin, "cpu", attention), twin)

        # A layer has seven weights and two products of attention. One more weight gives the logits.
        of_weights = ("aclnnMm", "matmul") if kind == "F16" else \
            ("aclnnWeightQuantBatchMatmulV2", "quantized_matmul")
        of_attention = "aclnnFusedInferAttentionScoreV2" if attention == "flash" else "aclnnMatmul"
        self.assertEqual(commands[of_weights], BATCHES * (7 * LAYERS + 1))
        self.assertEqual(commands[of_attention, "matmul"], BATCHES * 2 * LAYERS)
        self.assertEqual(commands["aclnnTransMatmulWeight", "copy"],
                         2 * 7 * LAYERS if kind == "F16" else 0)

    def test_f16_with_flash_attention_knows_the_capital_of_france(self):
        self.compare("F16", "flash")
        self.assertEqual(self.word, "Paris")

    def test_f16_with_plain_attention(self):
        self.compare("F16", "plain")

    def test_q8_0_with_flash_attention(self):
        self.compare("Q8_0", "flash")

    def test_q8_0_with_plain_attention(self):
        self.compare("Q8_0", "plain")

    def test_q4_0_with_flash_attention(self):
        self.compare("Q4_0", "flash")

    def test_q4_0_with_plain_attention(self):
        self.compare("Q4_0", "plain")

    def test_a_guest_gives_the_same_bits(self):
        portable = f"{FOLDER}/portable"
        package = portable if os.path.exists(portable) else None
        wanted = self.logits("Q4_0", "npu", "flash", package=package)
        os.remove(f"{self.scratch}/logits.npy")
        trace = f"{self.scratch}/trace.json"
        guest = ["npu-vm", "--rw", self.scratch, "--", "env", f"NPU_TRACE={trace}"]
        got = self.logits("Q4_0", "npu", "flash", guest, package)
        self.assertEqual(got.tobytes(), wanted.tobytes())
        with open(trace) as file:
            self.assertIn("npu (vhost-user)", file.read())

    def test_the_sanitizer_finds_no_mistake_and_changes_no_bit(self):
        wanted = self.logits("F16", "npu", "flash")
        got = self.logits("F16", "npu", "flash", NPU_SANITIZE="all")
        self.assertEqual(got.tobytes(), wanted.tobytes())

    def test_an_injected_fault_reaches_llama_cpp(self):
        # Loading the model takes a few hundred jobs, and each batch over a thousand.
        run = self.start("Q8_0", "npu", "flash", NPU_FAULT="error@2000", GGML_NO_BACKTRACE="1")
        self.assertEqual(run.returncode, -signal.SIGABRT)
        self.assertRegex(run.stderr,
                         r"CANN error: aclrt\w+: .*job \d+ of stream \d+ failed .* aclnn")
        self.assertFalse(os.path.exists(f"{self.scratch}/logits.npy"))


ktap.main()
