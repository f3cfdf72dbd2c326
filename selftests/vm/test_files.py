#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The writable folders of npu-vm behave as local ones."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import ktap
from harness import LIMIT, Case, sh, vm

MANY = 700


def contents(folder):
    return {path.relative_to(folder): (path.lstat().st_mode, path.is_file() and path.read_bytes())
            for path in folder.rglob("*")}


class Files(Case):
    def test_seeded_calls_give_what_they_give_locally(self):
        command = [sys.executable, "-S", str(Path(__file__).with_name("file_calls.py")),
                   os.environ.get("NPU_TEST_SEED", "1"), "1500"]
        host, guest = self.dir / "host", self.dir / "guest"
        host.mkdir()
        guest.mkdir()
        wanted = subprocess.check_output(command, cwd=host)
        result = vm("--", *command, cwd=guest)
        self.assert_ends(result, 0)
        self.assertEqual(result.stdout.splitlines(), wanted.splitlines())
        self.assertTrue(contents(guest) == contents(host))

    def test_each_side_sees_what_the_other_changes(self):
        (self.dir / "log").write_text("first\n")
        (self.dir / "many").mkdir()
        process = self.start(*sh(f"""set -e
            cd {self.dir}; head -c 100000 /dev/zero >old; exec 3<old 4>>log; cat log >/dev/null
            echo; read line
            echo guest >&4; wc -c <&3; cat old log; ls many | sort -u | wc -l"""))
        (self.dir / "new").write_text("short\n")
        (self.dir / "new").rename(self.dir / "old")
        with open(self.dir / "log", "a") as log:
            log.write("host\n")
        for number in range(MANY):
            (self.dir / f"many/{number:0{number % 200}}").touch()
        self.assertEqual(process.communicate(b"\n", LIMIT)[0].decode().split(),
                         ["100000", "short", "first", "host", "guest", str(MANY)])

    def test_more_files_can_be_made_than_the_host_may_have_open(self):
        result = vm(*sh("for name in $(seq 1500); do : >$name; done"), cwd=self.dir,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512)))
        self.assert_ends(result, 0)
        self.assertEqual(len(list(self.dir.iterdir())), 1500)

    def test_the_root_can_be_the_current_folder(self):
        self.assert_ends(vm(*sh(f"seq 200 >{self.dir}/file; test -c $NPU_DEVICE"), cwd="/"), 0)
        self.assertEqual(len((self.dir / "file").read_text().split()), 200)

    def test_a_mapping_that_outlives_the_command_reaches_the_host(self):
        size = 8 << 20
        (self.dir / "file").write_bytes(bytes(size))
        result = vm("--", sys.executable, "-Sc", """if True:
            import ctypes, os
            libc = ctypes.CDLL(None)
            libc.mmap.restype = ctypes.c_void_p
            fd = os.open("file", os.O_RDWR)
            size = os.fstat(fd).st_size
            address = libc.mmap(None, size, 3, 1, fd, 0)
            os.close(fd)
            ctypes.memset(address, 7, size)
            os._exit(0)""", cwd=self.dir)
        self.assert_ends(result, 0)
        self.assertTrue((self.dir / "file").read_bytes() == b"\7" * size)


if __name__ == "__main__":
    ktap.main()
