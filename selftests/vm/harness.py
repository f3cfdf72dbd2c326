# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the tests of npu-vm share."""

import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

NPU_VM = shutil.which("npu-vm")
LIMIT = 600


def vm(*args, backend="kernel", **options):
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    result = subprocess.run([NPU_VM, "--backend", backend, *args], capture_output=True,
                            timeout=LIMIT, **options)
    # Whether this line comes depends on the machine.
    result.stderr, result.kvm_notes = re.subn(rb"\Anpu-vm: not using KVM: .*\n", b"", result.stderr)
    return result


def sh(script):
    return "--", "sh", "-c", script


def children(pid):
    """By name."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, tail = stat.read_text().rsplit(")", 1)
        except OSError:
            continue
        if int(tail.split()[1]) == pid:
            found[head.split("(", 1)[1]] = int(stat.parent.name)
    return found


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


class Case(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def wait_for(self, condition):
        deadline = time.monotonic() + LIMIT
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def start(self, *args):
        """Returns once the command has printed its first line."""
        process = self.enterContext(subprocess.Popen(
            [NPU_VM, *args], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, cwd=self.dir, env={**os.environ, "TMPDIR": str(self.dir)}))
        self.addCleanup(process.kill)
        if not process.stdout.readline():
            self.fail(process.stderr.read().decode())
        return process

    def assert_ends(self, result, status, *messages):
        stderr = result.stderr.decode(errors="replace")
        self.assertEqual(result.returncode, status, stderr)
        for message in messages:
            self.assertIn(message, stderr)

    def module(self, kdir, body):
        """Builds bad.ko, whose init function is body."""
        (self.dir / "Kbuild").write_text("obj-m := bad.o\n")
        (self.dir / "bad.c").write_text(
            "#include <linux/fs.h>\n#include <linux/module.h>\n#include <linux/slab.h>\n"
            f"static int __init bad_init(void) {{ {body}; return 0; }}\n"
            'module_init(bad_init);\nMODULE_LICENSE("GPL");\n')
        subprocess.run(["make", "-C", kdir, f"M={self.dir}", "CONFIG_DEBUG_INFO_BTF_MODULES=",
                        "modules"], check=True, capture_output=True,
                       env={**os.environ, "MAKEFLAGS": ""})
        return self.dir / "bad.ko"
