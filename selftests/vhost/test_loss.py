#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The guest survives its device, and the device its guest."""

import ktap
from machine import Machine


class Loss(Machine):
    """Each test has a device to itself; the first is the bystander."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.boot([cls.device("--threads", "1") for _ in range(6)], "--memory", "1G",
                 "--module-param", "timeout_ms=3000", "--allow-reboot")

    def tearDown(self):
        self.assert_works()

    def test_a_busy_guest_may_reboot(self):
        """First, because the others leave devices dead."""
        boot = self.sh("cat /proc/sys/kernel/random/boot_id")
        self.scene("reboot")
        self.assertNotEqual(self.sh("cat /proc/sys/kernel/random/boot_id"), boot)

    def test_a_job_longer_than_the_time_out_is_not_death(self):
        self.scene("slow")

    def test_killing_the_device_ends_every_job_and_fence(self):
        self.scene("killed", 1)

    def test_killing_an_idle_device_fails_the_next_call(self):
        self.scene("killed-idle", 2)

    def test_stopping_the_device_ends_every_job_and_fence(self):
        self.scene("stopped", 3)

    def test_continuing_it_corrupts_nothing_and_a_rebind_revives_it(self):
        self.scene("continued", 4)
        self.assert_works(4)

    def test_hot_unplug_ends_every_job_and_fence(self):
        self.scene("unplugged", 5)


if __name__ == "__main__":
    ktap.main()
