# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What npu reads, and what it says about the rest."""

import gzip
import os
import pickle
import struct

import numpy as np

import ktap
from rig import Case, container, nz, read, safetensors, write

NZ = "nz x.npy -o out.npy"


def npy(header, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data


class Npy(Case):
    def test_every_format_order_and_byte_order_reads_alike(self):
        x = self.random(5, 19)
        for version, kind, order in [(1, ">f2", "C"), (2, "<f2", "F"), (3, ">f4", "F"),
                                     (1, ">f8", "F"), (2, "<f8", "C"), (3, "<f4", "C")]:
            with open("x.npy", "wb") as file:
                np.lib.format.write_array(file, x.astype(kind, order=order), (version, 0))
            self.same(self.result("nz x.npy"), nz(x))

    def test_big_endian_integers_keep_their_values(self):
        x = np.arange(1, 22).reshape(3, 7) * 259
        for kind in ["i2", "u4"]:
            np.save("x.npy", x.astype(">" + kind, order="F"))
            self.same(self.result("pad x.npy")[:, :7], x.astype(kind))

    def test_fortran_order_gives_the_same_bits(self):
        x = self.given("x.npy", 3, 4, 5, 37, dtype=np.float32)
        np.save("f.npy", np.asfortranarray(x))
        self.same(self.result("norm f.npy --mode instance"),
                  self.result("norm x.npy --mode instance"))

    def test_old_and_foreign_headers_are_read(self):
        x = self.random(2, 3)
        write("x.npy", npy('{"shape":(2L,3L),"fortran_order":False,"descr":"=f2"} ', x.tobytes()))
        self.same(self.result("nz x.npy"), nz(x))

    def test_f64_is_narrowed_to_f32(self):
        x = self.given("x.npy", 3, 7, dtype=np.float64)
        self.same(self.result("pad x.npy")[:, :7], x.astype(np.float32))
        np.save("x.npy", [[1e300]])
        self.assertEqual(self.result("pad x.npy", "1 of 1 values overflow f32")[0, 0], np.inf)

    def test_a_second_array_is_mentioned(self):
        x = self.given("x.npy", 2, 2)
        write("x.npy", read("x.npy") * 2)
        self.same(self.result("nz x.npy", "after the first array"), nz(x))

    def test_other_types_are_refused_with_their_cure(self):
        for kind, name in [("i8", "int64"), ("?", "bool"), ("c8", "complex64"), ("u1", "uint8"),
                           ("O", "object"), ("U3", "<U3"), ("V2", "bfloat16"),
                           ("f4,i4", "structured"), ("M8[s]", "M8")]:
            np.save("x.npy", np.zeros((2, 2), kind))
            self.refused(1, NZ, "x.npy", name, "astype(np.float32)")
        np.save("x.npy", np.zeros((2, 2), np.int64))
        self.refused(1, "pad x.npy -o out.npy", "x.npy", "int64", "astype(np.int32)")

    def test_truncation_is_named(self):
        self.given("x.npy", 4, 4)
        whole = read("x.npy")
        for size in [3, 9, 40, 128, len(whole) - 1]:
            write("x.npy", whole[:size])
            self.refused(1, NZ, "x.npy", "truncated")

    def test_damaged_headers_are_refused(self):
        good = "{'descr': '<f2', 'fortran_order': False, 'shape': (1, 1), }"
        for old, new, word in [("1, 1", "-1, 1", "shape"), ("1, 1", "1 1", "shape"),
                               ("1, 1", f"{2**62}, 4", "too large"), ("1, 1", f"{2**64}", "shape"),
                               ("1, 1", "1," * 9, "more than 8"), ("False", "0", "fortran_order"),
                               ("'descr': '<f2', ", "", "descr"), ("}", "}x", "after"),
                               ("}", "'shape': ()}", "unexpected"), ("{", "", "dict")]:
            write("x.npy", npy(good.replace(old, new), b"\0\0"))
            self.refused(1, NZ, "x.npy", word)
        write("x.npy", npy(good, b"\0\0").replace(b"\1", b"\4", 1))
        self.refused(1, NZ, "x.npy", "format 4.0")


class Paths(Case):
    def test_what_is_no_tensor_file_is_recognised(self):
        np.savez("z.npz", x=np.ones(3))
        for data, word in [(read("z.npz"), ".npz"), (pickle.dumps(np.ones(3)), "pickle"),
                           (gzip.compress(b"x"), "gzip"), (b"", "empty"),
                           (b"1,2,3\n4,5,6\n", "neither"),
                           (b"version https://git-lfs.github.com/spec/v1", "LFS")]:
            write("x.npy", data)
            self.refused(1, NZ, "x.npy", word)
        self.refused(1, "nz z.npz:x -o out.npy", "z.npz", "zip")

    def test_what_cannot_be_read_is_named(self):
        self.refused(1, NZ, "x.npy: No such file")
        self.refused(1, "nz m.safetensors:w -o out.npy", "m.safetensors: No such file")
        self.refused(1, "nz . -o out.npy", "Is a directory")
        self.refused(1, "nz /dev/zero -o out.npy", "/dev/zero", "device")

    def test_pipes_are_read_to_their_end(self):
        x = self.given("x.npy", 300, 301)
        for name in ["-", "/dev/stdin"]:
            self.same(self.result(f"nz {name}", input=read("x.npy")), nz(x))
        self.same(self.result("nz /dev/fd/0:w", input=safetensors({"w": ("F16", x)})), nz(x))

    def test_paths_and_names_may_hold_colons(self):
        os.mkdir("a.safetensors:b")
        x = self.given("a.safetensors:b/12:30.npy", 2, 3)
        self.same(self.result("nz a.safetensors:b/12:30.npy"), nz(x))
        write("a.safetensors:b/m:1.safetensors", safetensors({"dense/kernel:0": ("F16", x)}))
        self.same(self.result("nz a.safetensors:b/m:1.safetensors:dense/kernel:0"), nz(x))


class Safetensors(Case):
    def test_a_tensor_is_found_at_any_alignment(self):
        x = self.random(3, 5, dtype=np.float64)
        write("m.safetensors", safetensors({"odd": ("U8", np.ones(3, "u1")), "w": ("F64", x)}))
        self.same(self.result("pad m.safetensors:w")[:, :5], x.astype(np.float32))

    def test_a_missing_name_lists_those_there_are(self):
        x = "F16", self.random(1, 1)
        write("m.safetensors", safetensors({"first": x, "second\033[2J": x}, {"a": "b"}))
        for name in [":third", ":__metadata__", ":", ""]:
            self.refused(1, f"nz m.safetensors{name} -o out.npy", "m.safetensors",
                         "'first', 'second?[2J'")
        write("m.safetensors", safetensors({f"t{i}": x for i in range(50)}))
        self.refused(1, "nz m.safetensors:w -o out.npy", "no tensor 'w'", "30 more")

    def test_an_npy_has_no_names(self):
        self.given("x.npy", 2, 2)
        self.refused(1, "nz x.npy:w -o out.npy", "x.npy", "no named tensors")

    def test_damage_is_refused(self):
        good = {"dtype": "F16", "shape": [1, 2], "data_offsets": [0, 4]}
        data = bytes(4)
        for raw, word in [(container({"w": good}, data)[:-1], "truncated"),
                          (container({"w": good}, data)[:20], "truncated"),
                          (container({"w": good}, data + b"x"), "follow"),
                          (container({"w": good, "v": good}, data), "overlaps"),
                          (container({"w": {**good, "shape": [2, 2]}}, data), "shape"),
                          (container({"w": {**good, "shape": [-1, -2]}}, data), "shape"),
                          (container({"w": {**good, "shape": [1] * 8 + [2]}}, data), "8 dims"),
                          (container({"w": {**good, "data_offsets": [4, 0]}}, data), "offsets"),
                          (container({"w": {**good, "dtype": 1}}, data), "dtype"),
                          (container({"w": {**good, "dtype": "F8_E4M3"}}, data), "torch.float32"),
                          (container(b'{"w":1,"w":2}'), "duplicate"),
                          (container(b'{"w":'), "damaged")]:
            write("m.safetensors", raw)
            self.refused(1, "nz m.safetensors:w -o out.npy", "m.safetensors", word)


ktap.main()
