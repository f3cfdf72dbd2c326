#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The driver with another VMM's habits and an older device, the default node, and the example."""

import mmap
import os
import select
import socket
import struct
import threading

import ktap
from machine import GUEST, Machine, listener

BUILD = GUEST.parents[2]
SET_MEM_TABLE, SET_VRING_ADDR, SET_VRING_BASE, SET_VRING_CALL = 5, 9, 10, 13
EVENT_RING, INFO = 1, 128
# The opcodes of copy and fill
FEW_OPCODES = 0b110


def start(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


class Relay:
    """It passes the messages between QEMU and a device, and can see the guest's memory."""

    def __init__(self, stack, device):
        self.path = device.path.with_suffix(".relay")
        self.process = device.process
        self.regions = []
        # The addresses of the descriptors and of the available ring, by ring
        self.rings = {}
        self.device = stack.enter_context(socket.socket(socket.AF_UNIX))
        self.device.connect(str(device.path))
        start(self.serve, listener(stack, self.path))

    def answer(self, vmm):
        while data := self.device.recv(4096):
            vmm.sendall(data)

    def serve(self, server):
        vmm = server.accept()[0]
        start(self.answer, vmm)
        while True:
            header, fds, _, _ = socket.recv_fds(vmm, 12, 8)
            if not header:
                return
            request, _, size = struct.unpack("=III", header)
            body = vmm.recv(size, socket.MSG_WAITALL) if size else b""
            if request == SET_MEM_TABLE:
                self.regions = [(physical, virtual, memoryview(mmap.mmap(fd, length, offset=at)))
                                for fd, (physical, length, virtual, at)
                                in zip(fds, struct.iter_unpack("=4Q", body[8:]))]
            if request == SET_VRING_ADDR:
                ring, _, descriptors, _, available, _ = struct.unpack("=II4Q", body)
                self.rings[ring] = descriptors, available
            self.forward(request, header, body, fds)

    def forward(self, request, header, body, fds):
        socket.send_fds(self.device, [header + body], fds)

    def memory(self, address, physical=False):
        for *starts, view in self.regions:
            offset = address - starts[not physical]
            if 0 <= offset < len(view):
                return view[offset:]
        raise LookupError(address)


class LateRings(Relay):
    """It starts each ring at the guest's available index, as cloud-hypervisor does."""

    def forward(self, request, header, body, fds):
        super().forward(request, header, body, fds)
        if request == SET_VRING_ADDR:
            ring, = struct.unpack_from("=I", body)
            index, = struct.unpack_from("<H", self.memory(self.rings[ring][1]), 2)
            self.device.sendall(struct.pack("=5I", SET_VRING_BASE, 1, 8, ring, index))


class OlderDevice(Relay):
    """It rewrites the device's INFO, and holds back the interrupts of both rings until then."""

    rewritten = False

    def forward(self, request, header, body, fds):
        if request == SET_VRING_CALL and fds:
            signal = os.eventfd(0)
            start(self.interrupt, signal, fds[0])
            fds = [signal]
        super().forward(request, header, body, fds)

    def interrupt(self, signal, guest):
        while True:
            select.select([signal], [], [])
            os.eventfd_read(signal)
            if EVENT_RING in self.rings:
                address, = struct.unpack_from("<Q", self.memory(self.rings[EVENT_RING][0]))
                event = self.memory(address, physical=True)
                if struct.unpack_from("<H", event) == (INFO,):
                    struct.pack_into("<IIQ", event, 16, 1, 0, FEW_OPCODES)
                    self.rewritten = True
            if self.rewritten:
                os.eventfd_write(guest, 1)


class Driver(Machine):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # With a long time-out, the watchdog does not find INFO before it has been rewritten.
        cls.boot([LateRings(cls.stack, cls.device()), OlderDevice(cls.stack, cls.device())],
                 "--module-param", "devices=1", "--module-param", "timeout_ms=160000")

    def test_the_device_starts_under_a_vmm_that_skips_early_buffers(self):
        self.assert_works(0)

    def test_an_older_device_runs_the_commands_that_it_knows(self):
        self.assert_works(1)

    def test_the_driver_refuses_what_an_older_device_lacks(self):
        output = self.sh(f"! {BUILD}/tools/examples/ioctl {self.node(1)}")
        self.assertIn("Operation not supported", output)
        self.assert_works(1)

    def test_libnpu_refuses_it_as_the_command_is_recorded(self):
        output = self.sh(f"! NPU_DEVICE={self.node(1)} {BUILD}/tools/examples/norm")
        self.assertIn("norm:", output)
        self.assertNotIn("finalize", output)

    def test_the_default_node_is_a_vhost_user_one_although_it_comes_later(self):
        self.assertEqual(self.sh(f"NPU_DEVICE=/dev/accel/accel0 {GUEST} backend"), "kernel\n")
        self.assertIn("vhost-user", self.sh(f"env -u NPU_DEVICE {BUILD}/bin/npu demo"))

    def test_the_example_for_the_ioctls_runs_on_both_back_ends(self):
        for node in ["/dev/accel/accel0", self.node(0)]:
            self.assertEqual(self.sh(f"{BUILD}/tools/examples/ioctl {node}"),
                             "by ioctl: 2 4 6 8\nby io_uring: 16 32 48 64\n")


if __name__ == "__main__":
    ktap.main()
