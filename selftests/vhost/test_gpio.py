#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Our device stays ours beside Linux's virtio GPIO driver, which only the debug kernel has."""

import ktap
from machine import Machine

GPIO = "$NPU_VM_MODULE_DIR/drivers/gpio/gpio-virtio.ko"


class Gpio(Machine):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.boot([cls.device()])

    def setUp(self):
        self.addCleanup(self.sh, "rmmod gpio_virtio")

    def test_it_is_loaded_first(self):
        self.sh(f"rmmod npu && insmod {GPIO} && insmod $NPU_VM_MODULE devices=0")
        self.sh("dmesg | grep 'Number of GPIOs'")
        self.assert_works()
        self.assertEqual(self.sh("cat /sys/bus/virtio/drivers/npu/virtio*/status"),
                         "0x0000000f\n")

    def test_it_is_loaded_second(self):
        self.sh(f"insmod {GPIO}")
        self.assert_works()
        self.reload()
        self.assert_works()


if __name__ == "__main__":
    ktap.main()
