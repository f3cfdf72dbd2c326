#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""npu-vm says what went wrong, and leaves nothing behind."""

import os
import signal
from pathlib import Path

import ktap
from harness import LIMIT, Case, alive, children, sh, vm


def boot_image(release):
    image = bytearray(8192)
    image[0x202:0x206] = b"HdrS"
    image[0x20e:0x210] = (0x800).to_bytes(2, "little")
    image[0xa00:0xa00 + len(release)] = release
    return image


class Status(Case):
    def test_a_missing_command_gives_127(self):
        self.assert_ends(vm("--", "no-such-program"), 127, "no-such-program: command not found")

    def test_the_time_out_gives_124_even_if_nobody_reads_the_output(self):
        process = self.start("--timeout", "3", "--", "yes")
        self.assertEqual(process.wait(LIMIT), 124)
        self.assertIn(b"timed out", process.stderr.read())

    def test_a_panic_gives_125_and_the_report(self):
        self.assert_ends(vm("--root", *sh("echo c >/proc/sysrq-trigger")), 125,
                         "Kernel panic", "Call Trace")

    def test_a_warning_gives_125_and_the_report(self):
        release = vm("--", "uname", "-r").stdout.decode().strip()
        module = self.module(f"/lib/modules/{release}/build", "WARN_ON(1)")
        self.assert_ends(vm("--root", "--", "/sbin/insmod", module), 125,
                         "WARNING:", "bad_init", "status was 0")

    def test_a_stall_is_a_bug_unless_the_vm_was_paused(self):
        for paused in True, False:
            process = self.start("--root", *sh(
                "echo; read line; echo '<3>rcu: INFO: rcu_sched detected stalls' >/dev/kmsg"))
            if paused:
                qemu = children(process.pid)["qemu-system-x86"]
                os.kill(qemu, signal.SIGSTOP)
                # The stop counts only once every thread has taken it.
                self.wait_for(lambda: all("T (stopped)" in path.read_text()
                                          for path in Path(f"/proc/{qemu}/task").glob("*/status")))
                os.kill(qemu, signal.SIGCONT)
            process.communicate(b"\n", LIMIT)
            self.assertEqual(process.returncode, 0 if paused else 125)

    def test_running_out_of_memory_is_explained(self):
        self.assert_ends(vm("--memory", "256M", *sh("tail /dev/zero")),
                         128 + signal.SIGKILL, "ran out of memory", "(tail)", "--memory")

    def test_the_death_of_its_own_device_is_explained(self):
        process = self.start(*sh("echo; read line"))
        device = children(process.pid)["npu-vhost-user"]
        os.kill(device, signal.SIGKILL)
        self.wait_for(lambda: not alive(device))
        self.assertIn(b"npu-vhost-user of device 0 ended with signal 9",
                      process.communicate(b"\n", LIMIT)[1])

    def test_the_death_of_the_file_server_gives_125(self):
        process = self.start(*sh("echo; read line; ls"))
        server = children(process.pid)["npu-vm-files"]
        os.kill(server, signal.SIGKILL)
        self.assertIn(b"server of the writable folders", process.communicate(b"\n", LIMIT)[1])
        self.assertEqual(process.returncode, 125)

    def test_a_reboot_gives_125(self):
        self.assert_ends(vm("--root", *sh("echo b >/proc/sysrq-trigger")), 125, "rebooted")

    def test_a_module_that_does_not_load_gives_125_and_the_kernels_reason(self):
        self.assert_ends(vm("--module-param", "timeout_ms=soon", "--", "true"), 125,
                         "cannot load npu.ko", "soon")


class CleanUp(Case):
    def start_idle(self):
        process = self.start(*sh("echo; sleep 999"))
        helpers = children(process.pid)
        self.assertEqual(sorted(helpers), ["npu-vhost-user", "npu-vm-files", "qemu-system-x86"])
        return process, helpers

    def test_ctrl_c_leaves_nothing_even_with_qemu_and_the_device_stopped(self):
        process, helpers = self.start_idle()
        for pid in helpers.values():
            os.kill(pid, signal.SIGSTOP)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(LIMIT), -signal.SIGINT)
        self.assertFalse([pid for pid in helpers.values() if Path(f"/proc/{pid}").exists()])
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_sigkill_leaves_nothing(self):
        process, helpers = self.start_idle()
        process.kill()
        self.wait_for(lambda: not any(map(alive, helpers.values())))
        self.assertEqual(list(self.dir.iterdir()), [])


class Messages(Case):
    def test_help_and_version(self):
        self.assertIn(b"Examples:", vm("--help").stdout)
        self.assertRegex(vm("--version").stdout, rb"^npu-vm \d")

    def test_wrong_usage_gives_2_and_names_the_option(self):
        for args in ("--backend gpu", "--devices 9", "--devices -1", "--cpus 0", "--cpus 2x",
                     "--memory 1M", "--memory 4Q", "--timeout soon", "--timeout nan", "--bogus",
                     "--rw /no/such", "--rw /etc/passwd", "--rw /proc", "--module-param x",
                     "--socket s --backend kernel", "--socket s --devices 2", "--kernel"):
            with self.subTest(args):
                self.assert_ends(vm(*args.split(), backend="vhost-user"), 2, args.split()[0])

    def test_what_is_missing_is_named(self):
        self.assert_ends(vm(env={"PATH": str(self.dir)}), 125, "install qemu-system-x86")
        self.assert_ends(vm("--kernel", self.dir), 125, "bzImage")
        self.assert_ends(vm("--kernel", "/etc/passwd"), 125, "not an x86 Linux boot image")
        self.assert_ends(vm("--preload", "nonesuch"), 125, "has no module nonesuch")
        self.assert_ends(vm("--socket", self.dir / "s", backend="vhost-user"), 125,
                         "npu-vhost-user --socket-path")
        self.assert_ends(vm(env={**os.environ, "NPU_VM_SOURCE": str(self.dir)}), 125,
                         "the driver's source")

    def test_missing_headers_are_named_by_package(self):
        (self.dir / "vmlinuz").write_bytes(boot_image(b"9.9-test"))
        self.assert_ends(vm("--kernel", self.dir / "vmlinuz"), 125,
                         "install linux-headers-9.9-test")

    def test_an_unsuitable_kernel_is_refused_with_the_reason(self):
        for folder in "arch/x86/boot", "include/generated":
            (self.dir / folder).mkdir(parents=True)
        for release, options, reason in [
                ("6.8.0-31-generic", "CONFIG_DRM_ACCEL=y\n", "6.8.0-31-generic is too old"),
                ("6.12.0", "", "built without CONFIG_DRM_ACCEL"),
                ("10.1.0-rc1", "", "built without CONFIG_DRM_ACCEL")]:
            (self.dir / "arch/x86/boot/bzImage").write_bytes(boot_image(release.encode()))
            (self.dir / ".config").write_text("CONFIG_X86_64=y\n" + options)
            (self.dir / "include/generated/utsrelease.h").write_text(
                f'#define UTS_RELEASE "{release}"\n')
            self.assert_ends(vm("--kernel", self.dir), 125, reason)

    def test_qmp_does_not_replace_a_file(self):
        (self.dir / "file").write_text("mine")
        self.assert_ends(vm("--qmp", self.dir / "file"), 125, "not a socket")
        self.assertEqual((self.dir / "file").read_text(), "mine")


if __name__ == "__main__":
    ktap.main()
