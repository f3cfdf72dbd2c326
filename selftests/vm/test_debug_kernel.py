#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A clean run on the debug kernel means something: npu-vm does report what its checkers find."""

import os
from pathlib import Path

import ktap
from harness import Case, vm


class Checkers(Case):
    def test_every_checkers_report_gives_125(self):
        image = Path(os.environ["NPU_DEBUG_KERNEL"])
        module = self.module(image.parents[3], """
            static DEFINE_MUTEX(a);
            static DEFINE_MUTEX(b);
            static volatile int shift = 40;

            filp_open("/dev/accel/accel0", O_RDWR, 0);
            shift = 1 << shift;
            scoped_guard(mutex, &a) { guard(mutex)(&b); }
            scoped_guard(mutex, &b) { guard(mutex)(&a); }
            for (int i = 0; i < 16; i++) {
                char *p = kzalloc(1234, GFP_KERNEL);
                OPTIMIZER_HIDE_VAR(p);
                WRITE_ONCE(p[1234], 1);
            }""")
        self.assert_ends(vm("--kernel", image, "--root", "--", "/sbin/insmod", module), 125,
                         "KASAN: slab-out-of-bounds", "unreferenced object",
                         "UBSAN: shift-out-of-bounds", "circular locking dependency",
                         "a reference to it has leaked")


if __name__ == "__main__":
    ktap.main()
