#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""npu-vm runs a program as if locally."""

import json
import os
import pty
import random
import shutil
import socket
import subprocess
import termios
from pathlib import Path

import ktap
from harness import LIMIT, NPU_VM, Case, sh, vm

NOBODY = 65534


class Run(Case):
    def test_arguments_environment_streams_and_status_pass_intact(self):
        data = random.Random(1).randbytes(1 << 20)
        args = ["", "a b", "'\"$x\n", "--root", "\u00e9,"]
        script = 'printf "<%s>" "$@" "$ODD" "$(umask)" >/dev/stderr; cat; sleep 999 & exit 42'
        result = vm(*sh(script), "sh", *args, input=data, umask=0o027,
                    env={**os.environ, "ODD": "x=y\n z"})
        self.assertEqual(result.stderr.decode(),
                         "".join(f"<{arg}>" for arg in [*args, "x=y\n z", "0027"]))
        self.assertTrue(result.stdout == data)
        self.assertEqual(result.returncode, 42)

    def test_only_the_named_folders_change_on_the_host(self):
        for name in "cwd", "r,w x", "other":
            (self.dir / name).mkdir()
        (self.dir / "other/file").write_text("host\n")
        private = Path(f"{self.dir}.private")
        result = vm("--rw", "../r,w x", *sh(f"""set -e
            pwd; cat ../other/file
            echo a >made; echo b >'../r,w x/made'; echo c >{private}; cat {private}
            for file in ../other/file ../other/new /etc/npu-vm-test; do
                if (: >$file) 2>/dev/null; then echo wrote $file; fi
            done"""), cwd=self.dir / "cwd")
        self.assert_ends(result, 0)
        self.assertEqual(result.stdout.decode(), f"{self.dir}/cwd\nhost\nc\n")
        self.assertEqual((self.dir / "cwd/made").read_text(), "a\n")
        self.assertEqual((self.dir / "r,w x/made").read_text(), "b\n")
        self.assertFalse(private.exists())

    def test_the_scratch_folders_are_writable_and_an_unused_kvm_is_mentioned(self):
        result = vm(*sh("for d in /var/tmp /run /run/lock; do mktemp -p $d; done; "
                        "cat /proc/cmdline"),
                    env={**os.environ, "NPU_VM_ACCEL": ""}, cwd=self.dir)
        self.assert_ends(result, 0)
        *made, command_line = result.stdout.decode().splitlines()
        self.assertEqual([os.path.exists(path) for path in made], [False] * 3)
        emulated = "maxcpus=1" in command_line
        self.assertEqual(result.kvm_notes, emulated and os.path.exists("/dev/kvm"))

    def test_an_emulated_kernel_boots_on_one_cpu_and_the_command_gets_all(self):
        result = vm("--root", *sh("nproc; dmesg | grep -c 'Brought up 1 node, 1 CPU$'"),
                    env={**os.environ, "NPU_VM_ACCEL": "tcg"})
        self.assert_ends(result, 0)
        self.assertEqual(result.stdout.split(), [b"2", b"1"])

    def test_the_guest_is_as_asked_for_and_survives_suspend(self):
        result = vm("--root", "--devices", "2", "--module-param", "devices=1", "--cpus", "3",
                    "--memory", "512M", "--module-param", "timeout_ms=4321", "--preload", "vgem",
                    "--append", "npu_test.mark=1", *sh("""set -e
            PATH=$PATH:/sbin
            nproc; ls /dev/accel | wc -l; cat /sys/module/npu/parameters/timeout_ms
            awk '/MemTotal/ { print int($2 / 1024 / 128) }' /proc/meminfo
            readlink /sys/class/accel/${NPU_DEVICE##*/} | grep -c /pci
            grep -c npu_test.mark=1 /proc/cmdline
            grep -cE ' (proc|sysfs|devpts|debugfs|tracefs|cgroup2) ' /proc/mounts
            test -d /sys/module/vgem; ls $NPU_VM_MODULE_DIR/drivers/gpu/drm/vgem >/dev/null
            rmmod npu; insmod $NPU_VM_MODULE
            echo 0 >/sys/module/suspend/parameters/pm_test_delay
            echo devices >/sys/power/pm_test; echo freeze >/sys/power/state
            echo resumed >file"""), cwd=self.dir, backend="vhost-user")
        self.assert_ends(result, 0)
        self.assertEqual(result.stdout.split(), b"3 3 4321 3 1 1 6".split())
        self.assertEqual((self.dir / "file").read_text(), "resumed\n")

    def test_an_ordinary_user_keeps_their_uid_and_can_open_the_devices(self):
        program, options, uid = NPU_VM, {}, os.getuid()
        if uid == 0:
            # The other user may be unable to read our trees, so it gets an installation.
            uid = NOBODY
            source = Path(os.environ["NPU_SRCDIR"])
            version = vm("--version").stdout.split()[1].decode()
            for folder in "driver", "lib/engine", "uapi":
                shutil.copytree(source / folder, self.dir / f"src/npu-{version}" / folder)
            (self.dir / "bin").mkdir()
            program = shutil.copy(NPU_VM, self.dir / "bin")
            # And the modules that are built already.
            self.assert_ends(vm("--", "true"), 0)
            cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
            shutil.copytree(cache / "npu/vm/driver", self.dir / ".cache/npu/vm/driver")
            for path in self.dir, *self.dir.rglob("*"):
                os.chown(path, uid, uid)
            options = {"user": uid, "group": uid, "extra_groups": [],
                       "env": {"PATH": "/usr/bin:/bin", "HOME": str(self.dir)}}
        result = subprocess.run(
            [program, "--backend", "kernel", "--devices", "2", *sh("""set -e
                id -u; echo $NPU_DEVICE >/dev/stdout
                : <>/dev/accel/accel0 <>/dev/accel/accel1 <>/dev/udmabuf >/dev/shm/x >made""")],
            cwd=self.dir, stdin=subprocess.DEVNULL, capture_output=True, timeout=LIMIT, **options)
        self.assert_ends(result, 0)
        self.assertEqual(result.stdout.decode(), f"{uid}\n/dev/accel/accel0\n")
        self.assertEqual((self.dir / "made").stat().st_uid, uid)

    def test_the_shell_has_a_terminal_that_is_restored(self):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, slave)
        termios.tcsetwinsize(slave, (31, 97))
        before = termios.tcgetattr(slave)
        process = subprocess.Popen([NPU_VM, "--timeout", "120"], stdin=slave, stdout=slave,
                                   stderr=slave, env={**os.environ, "SHELL": "/bin/sh"})
        self.addCleanup(process.kill)
        os.set_blocking(master, False)
        seen = bytearray()

        def shows(text):
            try:
                seen.extend(os.read(master, 4096))
            except BlockingIOError:
                self.assertIsNone(process.poll(), seen)
            return text in seen

        self.wait_for(lambda: termios.tcgetattr(slave) != before or process.poll() is not None)
        os.write(master, b"sh -c 'stty size; exec sleep 999'\n")
        self.wait_for(lambda: shows(b"31 97"))
        os.write(master, b"\x03")
        self.wait_for(lambda: shows(b"^C"))
        os.write(master, b"exit 7\n")
        self.assertEqual(process.wait(LIMIT), 7)
        self.assertEqual(termios.tcgetattr(slave), before)

    def test_a_closed_stdout_ends_the_writer_and_qmp_knows_the_device(self):
        process = self.start("--qmp", "qmp", "--", "yes")
        with socket.socket(socket.AF_UNIX) as qmp:
            qmp.connect(str(self.dir / "qmp"))
            qmp.sendall(b'{"execute": "qmp_capabilities"}{"execute": "qom-list", "id": 1,'
                        b' "arguments": {"path": "/machine/peripheral"}}')
            reply = next(r for r in map(json.loads, qmp.makefile()) if "id" in r)
        self.assertIn("npu0", [item["name"] for item in reply["return"]])
        process.stdout.close()
        self.assertEqual(process.wait(LIMIT), 128 + 13)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_allow_reboot_runs_the_command_again(self):
        result = vm("--root", "--allow-reboot", *sh(
            "cat; test -e once && exit 3; : >once; echo b >/proc/sysrq-trigger"), cwd=self.dir)
        self.assert_ends(result, 3)


if __name__ == "__main__":
    ktap.main()
