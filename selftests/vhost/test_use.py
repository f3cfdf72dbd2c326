#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The driver and the device together, while both are well, and when they are set up wrongly."""

import os
import shutil
import struct

import ktap
from machine import GUEST, Impostor, Machine, wait_for


class Use(Machine):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.boot([cls.device(), cls.device("--max-mappings", "256")], "--memory", "4G")

    def test_a_1_gib_buffer_works_and_is_unmapped_afterwards(self):
        self.scene("gigabyte")
        wait_for(lambda: self.devices[0].mappings() == 1)

    def test_a_1_gib_buffer_works_after_churn(self):
        self.scene("churn")

    def test_past_the_mapping_budget_creation_fails_and_all_else_goes_on(self):
        self.scene("budget", 1)

    def test_more_jobs_and_queues_than_entries_wait_their_turn(self):
        self.scene("many")

    def test_a_brief_stop_is_survived_and_a_full_virtqueue_blocks_no_abort(self):
        self.scene("full-abort")

    def test_a_batch_of_sqes_takes_about_one_interrupt(self):
        self.scene("batches")

    def test_a_job_goes_on_after_the_vm_was_paused(self):
        self.scene("pause")

    def test_both_back_ends_are_there_at_once_after_a_reload(self):
        self.reload("devices=1")
        found = self.sh(f"for node in /dev/accel/*; do NPU_DEVICE=$node {GUEST} backend; done")
        self.assertEqual(sorted(found.split()), ["kernel", "virtio", "virtio"])

    def test_libnpu_waits_for_memory_that_only_a_job_holds(self):
        self.addCleanup(self.reload)
        self.reload("devices=0 memory_mb=4")
        self.assertIn("pass:1 ", self.sh(
            f"NPU_DEVICE={self.node(0)} {GUEST.parents[1]}/lib/device "
            "-t an_allocation_waits_for_a_released_buffer_that_a_job_holds"))

    def test_the_virtio_id_is_a_parameter(self):
        self.reload("devices=0 virtio_id=42")
        self.assertEqual(self.node(0), "")
        self.reload("devices=0 virtio_id=41")
        self.assert_works()


class SetUp(Machine):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        configs = [struct.pack("<HH4s", 0, 99, b"VNPU"), struct.pack("<HHI", 8, 0, 0),
                   struct.pack("<HH4s", 0, 1, b"ELSE")]
        cls.unshared = cls.device()
        devices = [cls.unshared, *(Impostor(cls.stack, cls.dir / f"impostor{i}", config)
                                   for i, config in enumerate(configs))]
        # npu-vm makes no such mistakes, so they are added to its QEMU's arguments.
        extra = " ".join(f"-chardev socket,id=c{i},path={device.path} "
                         f"-device pcie-root-port,id=p{i},chassis={i + 1} "
                         f"-device vhost-user-gpio-pci,bus=p{i},chardev=c{i}"
                         for i, device in enumerate(devices))
        wrapper = cls.dir / "qemu-system-x86_64"
        wrapper.write_text(f"""#!/bin/bash
            exec {shutil.which(wrapper.name)} "${{@/share=on/share=off}}" {extra}
        """)
        wrapper.chmod(0o755)
        cls.boot([], "--module-param", "timeout_ms=2000",
                 env={**os.environ, "PATH": f"{cls.dir}:{os.environ['PATH']}",
                      "NPU_VM_ACCEL": "tcg"})

    def test_unshared_ram_is_named_on_both_sides(self):
        self.assertEqual(self.node(0), "")
        self.assertIn("share=on", self.sh("dmesg | grep 'no greeting'"))
        self.assertIn("share=on", self.unshared.log.read_text())

    def test_another_wire_version_is_named_with_the_cure(self):
        self.assertEqual(self.node(1), "")
        self.assertIn("of one release", self.sh("dmesg | grep 'wire version 99'"))

    def test_foreign_gpio_devices_are_left_alone(self):
        self.assertEqual([self.node(2), self.node(3)], ["", ""])
        self.assertEqual(self.sh("dmesg | grep -c 'no greeting'"), "1\n")

    def test_a_foreign_device_is_not_left_marked_as_failed(self):
        statuses = self.sh("for device in /sys/bus/virtio/devices/*; do "
                           "[ -e $device/driver ] || cat $device/status; done").split()
        self.assertEqual(statuses.count("0x00000001"), 2)


if __name__ == "__main__":
    ktap.main()
