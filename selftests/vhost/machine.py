# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A guest that takes shell commands, with vhost-user devices that the test controls."""

import json
import os
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
import unittest
from contextlib import ExitStack
from pathlib import Path

GUEST = Path(os.environ["NPU_BUILDDIR"]).resolve() / "selftests/vhost/guest"
LIMIT = 600
UP = "@up"


def wait_for(condition):
    deadline = time.monotonic() + LIMIT
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.02)


def listener(stack, path):
    server = stack.enter_context(socket.socket(socket.AF_UNIX))
    server.bind(str(path))
    server.listen()
    return server


class Device:
    def __init__(self, stack, path, *options):
        self.path = path
        self.log = path.with_suffix(".log")
        fd = listener(stack, path).fileno()
        with self.log.open("w") as log:
            self.process = stack.enter_context(subprocess.Popen(
                ["npu-vhost-user", "--fd", str(fd), *options], pass_fds=[fd], stderr=log))
        stack.callback(self.process.kill)

    def states(self):
        return {stat.read_text().rsplit(")", 1)[1].split()[0]
                for stat in Path(f"/proc/{self.process.pid}/task").glob("*/stat")}

    def stop(self):
        self.process.send_signal(signal.SIGSTOP)
        wait_for(lambda: self.states() == {"T"})

    def mappings(self):
        return Path(f"/proc/{self.process.pid}/maps").read_text().count("memfd:")


class Impostor:
    """Enough of a device for QEMU to start, with a configuration space of the test's choice."""

    def __init__(self, stack, path, config):
        self.path = path
        threading.Thread(target=self.serve, args=(listener(stack, path), config),
                         daemon=True).start()

    @staticmethod
    def serve(server, config):
        with server.accept()[0] as peer:
            while len(header := peer.recv(12, socket.MSG_WAITALL)) == 12:
                request, _, size = struct.unpack("=III", header)
                payload = peer.recv(size, socket.MSG_WAITALL) if size else b""
                # GET_FEATURES, GET_VRING_BASE, GET_PROTOCOL_FEATURES and GET_CONFIG
                reply = {1: struct.pack("=Q", 1 << 32 | 1 << 30), 11: payload,
                         15: struct.pack("=Q", 1 << 9), 24: payload[:12] + config}.get(request)
                if reply:
                    peer.sendall(struct.pack("=III", request, 5, len(reply)) + reply)


class Machine(unittest.TestCase):
    """One boot serves the tests of a class."""

    @classmethod
    def setUpClass(cls):
        cls.stack = cls.enterClassContext(ExitStack())
        cls.dir = Path(cls.stack.enter_context(tempfile.TemporaryDirectory()))

    @classmethod
    def device(cls, *options):
        return Device(cls.stack, cls.dir / f"{len(list(cls.dir.iterdir()))}.sock", *options)

    @classmethod
    def boot(cls, devices, *options, env=None):
        """Without devices of ours, npu-vm is given the in-kernel one."""
        sockets = [f"--socket={device.path}" for device in devices]
        kernel = os.environ.get("NPU_DEBUG_KERNEL")
        cls.devices = devices
        cls.vm = cls.stack.enter_context(subprocess.Popen(
            ["npu-vm", "--root", "--timeout", str(LIMIT), "--qmp", cls.dir / "qmp",
             *([f"--devices={len(devices)}", *sockets] if devices else ["--backend=kernel"]),
             *(["--kernel", kernel] if kernel else []), *options,
             "--", "sh", "-c", f"PATH=$PATH:/sbin; echo {UP}; exec sh"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            bufsize=1, env=env))
        cls.stack.callback(cls.vm.terminate)
        cls.read_until(UP)

    @classmethod
    def tearDownClass(cls):
        """npu-vm fails if the kernel has reported a bug or a leak."""
        for device in cls.devices:
            device.process.send_signal(signal.SIGCONT)
        output = cls.vm.communicate("exit 0\n")[0]
        if cls.vm.returncode:
            raise AssertionError(f"npu-vm's exit status is {cls.vm.returncode}:\n{output}")

    @classmethod
    def read_until(cls, *starts):
        """Returns the first line that starts so, and the text before it."""
        text = ""
        for line in cls.vm.stdout:
            if line.startswith(starts):
                return line.strip(), text
            text += line
        raise AssertionError(f"the guest is gone:\n{text}")

    def qmp(self, *commands):
        with socket.socket(socket.AF_UNIX) as peer, peer.makefile("rw") as stream:
            peer.settimeout(LIMIT)
            peer.connect(str(self.dir / "qmp"))
            for name, arguments in [("qmp_capabilities", {}), *commands]:
                print(json.dumps({"execute": name, "arguments": arguments}), file=stream,
                      flush=True)
                reply = next(reply for reply in map(json.loads, stream)
                             if "return" in reply or "error" in reply)
                self.assertIn("return", reply)

    def act(self, action, index):
        device = self.devices[index]
        {
            "stop": device.stop,
            "continue": lambda: device.process.send_signal(signal.SIGCONT),
            "await sleep": lambda: wait_for(lambda: device.states() == {"S"}),
            "kill": device.process.kill,
            "pause": lambda: self.qmp(("stop", {}), ("cont", {})),
            "unplug": lambda: self.qmp(("device_del", {"id": f"npu{index}"})),
            "reset": lambda: self.qmp(("system_reset", {})),
        }[action]()

    def sh(self, command, index=None):
        """The command must succeed, or reboot the guest. Returns its output."""
        print(f"({command}) 2>&1; echo @status $?", file=self.vm.stdin)
        output = ""
        while True:
            line, text = self.read_until("@status", "@host", UP)
            output += text
            if not line.startswith("@host"):
                self.assertIn(line, ["@status 0", UP], output)
                return output
            self.act(line.removeprefix("@host "), index)
            if line != "@host reset":
                print(file=self.vm.stdin)

    def node(self, index):
        """The node of the host's device, by its root port; "" if it has none."""
        ports = self.sh("ls -d /sys/devices/pci0000:00/0000:*/pci_bus").split()
        port = Path(ports[index]).parent
        names = self.sh(f"ls {port}/0000:*/virtio*/accel 2>/dev/null || true").split()
        return f"/dev/accel/{names[0]}" if names else ""

    def scene(self, name, index=0):
        return self.sh(f"NPU_DEVICE={self.node(index)} {GUEST} {name}", index)

    def assert_works(self, index=0):
        self.assertEqual(self.scene("backend", index), "virtio\n")

    def reload(self, parameters="devices=0"):
        self.sh(f"rmmod npu && insmod $NPU_VM_MODULE {parameters}")
