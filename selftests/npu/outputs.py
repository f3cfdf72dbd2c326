# SPDX-License-Identifier: GPL-2.0 OR MIT
"""npu writes all of its outputs or none, and loses nothing."""

import glob
import io
import os
import resource
import stat
import subprocess

import numpy as np

import ktap
from rig import Case, bf16, load_safetensors, nz, read, safetensors, write

NORM = "norm x.npy --mode layer"


class Outputs(Case):
    def setUp(self):
        super().setUp()
        self.x = self.given("x.npy", 5, 19)
        saved = io.BytesIO()
        np.save(saved, nz(self.x))
        self.want = saved.getvalue()

    def test_an_npy_is_as_numpy_writes_it(self):
        self.ok("nz x.npy -o y.npy", umask=0o027)
        self.assertEqual(read("y.npy"), self.want)
        self.assertEqual(stat.S_IMODE(os.stat("y.npy").st_mode), 0o640)

    def test_bf16_is_widened_in_npy_and_kept_in_safetensors(self):
        want = nz(bf16(self.x))
        self.same(self.result("nz x.npy --dtype bf16"), want)
        self.ok("nz x.npy --dtype bf16 -o y.safetensors:a/b:0")
        kind, got = load_safetensors("y.safetensors")[0]["a/b:0"]
        self.assertEqual(kind, "BF16")
        self.same(got, want)

    def test_the_output_may_be_the_input_and_keeps_its_mode(self):
        os.chmod("x.npy", 0o604)
        self.ok("nz x.npy -o x.npy")
        self.assertEqual(read("x.npy"), self.want)
        self.assertEqual(stat.S_IMODE(os.stat("x.npy").st_mode), 0o604)
        self.assertEqual(os.listdir(), ["x.npy"])

    def test_links_are_followed_even_if_they_dangle(self):
        os.mkdir("d.safetensors:1")
        os.symlink("real.npy", "d.safetensors:1/link")
        for _ in range(2):
            self.ok("nz x.npy -o d.safetensors:1/link")
            self.assertTrue(os.path.islink("d.safetensors:1/link"))
            self.assertEqual(read("d.safetensors:1/real.npy"), self.want)
            write("d.safetensors:1/real.npy", b"old")

    def test_standard_output_is_written_where_it_stands(self):
        for name in ["-", "/dev/stdout"]:
            self.assertEqual(self.ok(f"nz x.npy -o {name}"), self.want)
            write("log", b"before")
            with open("log", "ab") as log:
                self.ok(f"nz x.npy -o {name}", stdout=log)
            self.assertEqual(read("log"), b"before" + self.want)

    def test_a_fifo_is_written_not_replaced(self):
        os.mkfifo("fifo")
        with open(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK), "rb") as fifo:
            self.ok("nz x.npy -o fifo")
            self.assertEqual(fifo.read(), self.want)

    def test_a_terminal_is_spared(self):
        ends = os.openpty()
        self.refused(1, "nz x.npy -o -", "terminal", stdout=ends[1])
        for end in ends:
            os.close(end)

    def test_one_bad_output_stops_them_all(self):
        os.symlink("loop", "loop")
        for bad, word in [("none/m.npy", "No such file"), (".", "Is a directory"),
                          ("x.npy/m.npy", "Not a directory"), ("loop", "symbolic links")]:
            self.refused(1, f"{NORM} -o out.npy --inv-std-out new.npy --mean-out {bad}", bad, word)

    def test_a_reader_that_has_left_stops_them_all(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.refused(1, f"{NORM} -o out.npy --mean-out -", "Broken pipe", stdout=writer)
        os.close(writer)

    def test_a_write_that_fails_midway_changes_nothing(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        write("m.safetensors", safetensors({"large": ("U8", np.ones(2 << 20, "u1"))}))
        self.refused(1, f"{NORM} -o out.npy --mean-out m.safetensors:m", "m.safetensors",
                     "too large", preexec_fn=limit)

    def test_a_failed_job_writes_nothing(self):
        self.refused(1, "nz x.npy -o out.npy", "job", env={"NPU_FAULT": "error@1"})

    def test_two_outputs_may_not_be_one(self):
        os.symlink("out.npy", "link")
        for first, second in [("out.npy", "link"), ("new.npy", "./new.npy"), ("-", "/dev/stdout"),
                              ("m.safetensors:a", "./m.safetensors:a")]:
            self.refused(1, f"{NORM} -o {first} --mean-out {second}", "two outputs")

    def test_a_safetensors_output_needs_a_valid_name(self):
        self.refused(2, "nz x.npy -o m.safetensors", "NAME")
        self.refused(2, "nz x.npy -o m.safetensors:", "NAME")
        self.refused(1, "nz x.npy -o m.safetensors:__metadata__", "reserves")
        self.refused(1, ["nz", "x.npy", "-o", b"m.safetensors:\xff"], "UTF-8")

    def test_a_safetensors_file_keeps_all_else(self):
        old = {"mask": ("BOOL", np.array([True, False, True])), "x": ("F16", self.x),
               "deep": ("I64", np.arange(2).reshape([1] * 9 + [2])), "y": ("U8", np.ones(9, "u1")),
               "none": ("F32", np.ones((0, 3), "f4")), "é": ("F64", np.array(2.5))}
        write("m.safetensors", safetensors(old, {"format": "pt"}))
        self.ok("norm m.safetensors:x --mode layer -o m.safetensors:y --mean-out ./m.safetensors:m")
        old["y"] = "F16", self.result(f"{NORM} --mean-out m.npy")
        old["m"] = "F32", np.load("m.npy")
        new, metadata = load_safetensors("m.safetensors")
        self.assertEqual((metadata, new.keys()), ({"format": "pt"}, old.keys()))
        for name, (kind, x) in old.items():
            self.assertEqual(new[name][0], kind)
            self.same(new[name][1], x)

    def test_no_file_gets_another_format_than_its_name_says(self):
        os.symlink("new.pt", "link.npy")
        for spec in ["y.npz", "y.json", "y.bin", "y.PT", "y.npy.gz", "link.npy", "y.npz:a",
                     "y.npz:a.npy", "x.npy:a", "y.safetensors.index.json:a", "y.unknown:a", "y:a"]:
            self.refused(1, f"nz x.npy -o {spec}", "FILE.safetensors:NAME")
        for spec in ["plain", "12:30.npy", "lr0.01"]:
            self.ok(f"nz x.npy -o {spec}")
            self.assertEqual(read(spec), self.want)

    def test_a_checkpoint_is_never_replaced_by_an_npy(self):
        np.savez("z.npz", x=self.x)
        for data in [safetensors({"x": ("F16", self.x)}), read("z.npz"), b"GGUF\3\0\0\0\1",
                     b"\x80\2pickled", b'{"weight_map": {}}']:
            for name in ["checkpoint", "checkpoint.npy"]:
                write(name, data)
                self.refused(1, f"nz x.npy -o {name}", name, "not be replaced")
        write("model.data-0-of-1", b"\1\2 of no known format")
        self.refused(1, "nz x.npy -o model.data-0-of-1", "not be replaced")
        write("archive", read("z.npz"))
        self.refused(1, "nz x.npy -o archive:y", "no tensor can be added")

    def test_a_safetensors_file_of_any_name_is_added_to(self):
        for name in ["m.sft", "checkpoint"]:
            write(name, safetensors({"x": ("F16", self.x)}, {"note": "a\0b"}))
            self.ok(f"nz x.npy -o {name}:a/b:0")
            tensors, metadata = load_safetensors(name)
            self.assertEqual((set(tensors), metadata), ({"x", "a/b:0"}, {"note": "a\0b"}))

    def test_a_header_that_would_change_is_not_rewritten(self):
        write("m.safetensors", safetensors({"x\0": ("F16", self.x)}))
        self.refused(1, "nz x.npy -o m.safetensors:y", "NUL")

    def test_a_damaged_safetensors_file_is_not_replaced(self):
        write("m.safetensors", safetensors({"x": ("F16", self.x)})[:-1])
        self.refused(1, f"{NORM} -o out.npy --mean-out m.safetensors:m", "m.safetensors",
                     "truncated")

    def test_concurrent_writers_lose_no_tensor(self):
        write("m.safetensors", safetensors({"large": ("U8", np.ones(4 << 20, "u1"))}))
        runs = [subprocess.Popen(["npu", "nz", "x.npy", "-o", f"m.safetensors:{name}"])
                for name in "abcdef"]
        self.assertEqual([run.wait() for run in runs], [0] * 6)
        self.assertEqual(set(load_safetensors("m.safetensors")[0]), {"large", *"abcdef"})
        self.assertEqual(glob.glob(".*"), [])


ktap.main()
