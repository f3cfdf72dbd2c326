# SPDX-License-Identifier: GPL-2.0 OR MIT
"""MiniLM in a guest, through the real driver."""

import os
import subprocess
import sys
import tempfile
import unittest

import ktap
import numpy as np
import rig
import workloads

# It imports little, as Python is slow without KVM.
PROGRAM = """
import ctypes, sys, numpy as np, onnxruntime as ort
provider, libnpu, model, folder = sys.argv[1:]
ort.register_execution_provider_library("npu", provider)
options = ort.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
session = ort.InferenceSession(model, options, providers=["NpuExecutionProvider"])
feed = dict(np.load(folder + "/feed.npz"))
for fault in [b"error@1", b"hang@1", b"", b"lost@1"]:
    ctypes.CDLL(libnpu).npu_fault_arm(fault)
    try:
        np.save(folder + "/result.npy", session.run(None, feed)[0])
        print("ran")
    except Exception as error:
        print(str(error).replace("\\n", " "))
"""


class Guest(unittest.TestCase):
    def test_minilm_gives_the_bits_of_the_host_and_faults_reach_python(self):
        model, feed = rig.downloaded("minilm"), workloads.sentence(32)
        with tempfile.TemporaryDirectory(dir=".") as folder:
            np.savez(f"{folder}/feed.npz", **feed)
            run = subprocess.run(["npu-vm", "--", "env", "NPU_DEVICE=/dev/accel/accel0",
                                  "NPU_TIMEOUT_MS=1500", sys.executable, "-c", PROGRAM,
                                  rig.PROVIDER, rig.LIBNPU, model, os.path.abspath(folder)],
                                 capture_output=True, text=True)
            self.assertEqual(run.returncode, 0, run.stderr)
            self.assertRegex(run.stdout, r"\A.*failed.*\n.*(hung|timed out).*\nran\n.*lost.*\n\Z")
            result = np.load(f"{folder}/result.npy")
        rig.assert_close([result], rig.on_cpu(model).run(None, feed))
        np.testing.assert_array_equal(result, rig.on_device(model).run(None, feed)[0])


ktap.main()
