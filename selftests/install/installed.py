# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Install into a staging folder, and build programs against that as their authors would."""

import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest

import ktap

SOURCE = pathlib.Path(os.environ["NPU_SRCDIR"])
BUILD = pathlib.Path(os.environ["NPU_BUILDDIR"])
NORMALIZED = "-1.3416 -0.4472 0.4472 1.3416\n"


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.stage = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.env = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
        cls.sh(f"make -s -C {BUILD} install DESTDIR={cls.stage}/root")
        cls.libdir = cls.find("libnpu.so").parent
        cls.env.update(PKG_CONFIG_PATH=str(cls.find("libnpu.pc").parent),
                       PKG_CONFIG_SYSROOT_DIR=f"{cls.stage}/root", LD_LIBRARY_PATH=str(cls.libdir))

    @classmethod
    def find(cls, pattern):
        return next((cls.stage / "root").rglob(pattern))

    @classmethod
    def sh(cls, command):
        run = subprocess.run(command, shell=True, cwd=cls.stage, env=cls.env, text=True,
                             capture_output=True)
        assert not run.returncode, f"{command}\n{run.stdout}{run.stderr}"
        return run.stdout

    def test_the_readme_program_builds_shared_and_static(self):
        program = re.search(r"```c\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)[1]
        self.assertTrue(self.find("examples/matmul.c").read_text().endswith(program))
        (self.stage / "readme.c").write_text(program)
        for linker, query in [("", ""), ("-static", "--static")]:
            self.sh(f"cc -Wall -Werror {linker} readme.c "
                    f"$(pkg-config {query} --cflags --libs libnpu)")
            self.assertEqual(self.sh("./a.out"), "22 28\n")

    def test_the_tutorial_prints_what_it_says(self):
        page = (SOURCE / "docs/tutorial.md").read_text()
        (self.stage / "tutorial.c").write_text("".join(re.findall(r"```c\n(.*?)```", page, re.S)))
        self.sh("cc -Wall -Werror tutorial.c $(pkg-config --cflags --libs libnpu)")
        self.assertEqual(self.sh("./a.out"), re.search(r"```text\n(.*?)```", page, re.S)[1])

    def test_the_norm_example_runs(self):
        self.assertEqual(self.sh(str(self.find("examples/norm"))), NORMALIZED)

    def test_each_call_has_a_manual_page_with_its_parameters(self):
        calls = re.findall(r"^[a-z].*?\b(npu_\w+)\(([^)]*)", self.find("npu.h").read_text(), re.M)
        self.assertGreater(len(calls), 50)
        for call, parameters in calls:
            page = self.find(f"man3/{call}.3").read_text()
            for name in set(re.findall(r"(\w+)(?:\[\w*\])?(?:,|$)", parameters)) - {"void"}:
                self.assertIn(f"\n.I {name}\n", page, call)

    def test_the_headers_work_from_cxx(self):
        (self.stage / "main.cc").write_text(
            "#include <npu.h>\n#include <npu_accel.h>\n#include <npu_virtio.h>\n"
            "int main() { return npu_dtype_size(NPU_BF16) != 2; }\n")
        self.sh("c++ -Wall -Wextra -Werror main.cc $(pkg-config --cflags --libs libnpu) && ./a.out")

    def test_the_library_exports_its_header_and_needs_only_libc_libdrm_and_liburing(self):
        declared = set(re.findall(r"^[a-z].*?\b(npu_\w+)\(", self.find("npu.h").read_text(), re.M))
        symbols = self.sh(f"nm -D --defined-only {self.libdir}/libnpu.so")
        self.assertEqual(set(re.findall(r" [^A] (\w+)@@LIBNPU", symbols)), declared)
        self.assertEqual(len(re.findall(r" [^A] \w", symbols)), len(declared))
        needed = re.findall(r"NEEDED +(lib\w+)", self.sh(f"objdump -p {self.libdir}/libnpu.so"))
        self.assertEqual(sorted(needed), ["libc", "libdrm", "liburing"])

    def test_each_front_builds_its_example_and_shadows_nothing(self):
        for front, example in [("acl", "aclnn_matmul.c"), ("cudnn", "cudnn_graph.c")]:
            self.sh(f"cc {self.find(example)} $(pkg-config --cflags --libs npu-{front}) -lm")
            path = f"{self.libdir}:{self.libdir}/npu/{front}/lib64"
            self.assertRegex(self.sh(f"LD_LIBRARY_PATH={path} ./a.out"), r"^(\d+) of \1 results")
        for name in ["acl.h", "cudnn.h", "cuda.h", "libascendcl.so", "libcudnn.so", "libcudart.so"]:
            self.assertTrue(self.find(name).is_relative_to(self.libdir / "npu"))

    def test_the_gpt2_example_builds_from_the_installation_alone(self):
        self.sh(f"cc -D_GNU_SOURCE {self.find('examples/gpt2')}/*.c "
                "$(pkg-config --cflags --libs libnpu) -ljansson -lpcre2-8 -lm")
        self.assertIn("npu-gpt2", self.sh("./a.out --version"))

    def test_the_installed_tools_run_and_have_manuals(self):
        self.sh(f"{self.find('bin/npu')} demo")
        for tool in ["npu", "npu-vm", "npu-vhost-user", "npu-gpt2"]:
            self.assertIn(tool, self.sh(f"{self.find(f'bin/{tool}')} --version"))
            self.assertTrue(self.find(f"man1/{tool}.1").stat().st_size)

    def test_rust_normalizes_a_tensor_through_bindgen_alone(self):
        if not os.environ.get("CI") and not (shutil.which("bindgen") and shutil.which("rustc")):
            self.skipTest("it needs bindgen and rustc")
        self.sh(f"bindgen --with-derive-default --no-prepend-enum-name --no-doc-comments "
                f"--no-rustfmt-bindings {self.find('npu.h')} -o npu.rs")
        self.sh(f"NPU_BINDINGS={self.stage}/npu.rs rustc --edition 2021 -L {self.libdir} -l npu "
                f"{SOURCE}/selftests/install/norm.rs")
        self.assertEqual(self.sh("./norm"), "[-1.3416, -0.4472, 0.4472, 1.3416]\n")


ktap.main()
