# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What npu reads, and what it says about the rest."""

import gzip
import json
import os
import pickle
import struct
import unittest.mock
import zipfile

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

    def test_a_type_may_be_spelled_as_numpy_dtype_takes_it(self):
        for descr in ["<f", "float32", ">e", "half", "d", "float", "<h", "uint16", "intc", ">I"]:
            x = np.arange(6).reshape(2, 3).astype(descr)
            write("x.npy", npy(str(dict(descr=descr, fortran_order=False, shape=(2, 3))),
                               x.tobytes()))
            self.assertEqual(self.result("pad x.npy")[:, :3].tolist(), x.tolist())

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
        for data, word in [(b"GGUF\3\0\0\0\1", "GGUF"), (pickle.dumps(np.ones(3)), "pickle"),
                           (gzip.compress(b"x"), "gzip"), (b"", "empty"),
                           (b"1,2,3\n4,5,6\n", "neither"),
                           (b"version https://git-lfs.github.com/spec/v1", "LFS")]:
            write("x.npy", data)
            self.refused(1, NZ, "x.npy", word)

    def test_a_pipe_with_the_wrong_start_is_refused_before_it_ends(self):
        for line, start, word in [("nz - -o out.npy", b"y\n" * 5, "neither"),
                                  ("nz /dev/stdin:w -o out.npy", b"{\n" * 5, "shard index"),
                                  ("dump -", b"y\n" * 5, "not an npu dump")]:
            reader, writer = os.pipe()
            os.write(writer, start)
            self.refused(1, line, word, stdin=reader)
            os.close(reader)
            os.close(writer)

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

    def test_every_header_that_the_formats_library_reads_is_read(self):
        x = self.random(1, 2)
        entry = '{"dtype":"F16","shape":[1,2],"data_offsets":[0,4]}'
        for header in [' \r\n\t{"w":@}\n', '{"w":{},"w":@}', '{"__metadata__":null,"w":@}',
                       r'{"__metadata__":{"k":"\u0000","k":"\u0000"},"w":@}',
                       r'{"__metadata__":{"\u0000":"\\u0000"},"w":@}',
                       '{"w":[{"F16":null},[1,2],[0,4]]}',
                       '{"w":@,"none":["U8",[0,18446744073709551615],[4,4]]}']:
            write("m.safetensors", container(header.replace("@", entry).encode(), x.tobytes()))
            self.same(self.result("nz m.safetensors:w"), nz(x))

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
                          (container(b' [1]'), "no JSON object"),
                          (container(b'{"w":'), "damaged")]:
            write("m.safetensors", raw)
            self.refused(1, "nz m.safetensors:w -o out.npy", "m.safetensors", word)


class Npz(Case):
    def test_an_array_is_found_by_name_however_it_is_stored(self):
        x = self.random(300, 131)
        arrays = {"w": x, "dense/é:0": x.astype(">f4", order="F"), "w.npy.npy": x[:1]}
        for save in [np.savez, np.savez_compressed]:
            # With a limit of 0, every size and offset goes into a zip64 record.
            for limit in [zipfile.ZIP64_LIMIT, 0]:
                with unittest.mock.patch("zipfile.ZIP64_LIMIT", limit):
                    save("z.npz", **arrays)
                for name in ["w", "w.npy", "dense/é:0"]:
                    self.same(self.result(f"nz z.npz:{name}"), nz(x))
            self.same(self.result("nz /dev/stdin:w", input=read("z.npz")), nz(x))

    def test_a_missing_name_lists_those_there_are(self):
        np.savez("z.npz", np.ones(1), labels=np.arange(3))
        for name in ["", ":", ":x"]:
            self.refused(1, f"nz z.npz{name} -o out.npy", "z.npz", "'labels', 'arr_0'")
        self.refused(1, "nz z.npz:labels -o out.npy", "int64")
        self.refused(1, "nz none.npz:x -o out.npy", "none.npz: No such file")
        np.savez("z.npz")
        self.refused(1, "nz z.npz:x -o out.npy", "has none")

    def test_damage_and_other_archives_are_refused(self):
        x = self.random(4, 4)
        np.savez("z.npz", x=x)
        whole = read("z.npz")
        for data, word in [(whole[:-30], "truncated"),
                           (whole.replace(x.tobytes(), bytes(32)), "CRC")]:
            write("z.npz", data)
            self.refused(1, "nz z.npz:x -o out.npy", "z.npz", word)
        for member, word in [("model/data.pkl", "PyTorch"), ("x", "not an .npy")]:
            with zipfile.ZipFile("z.npz", "w") as archive:
                archive.writestr(member, b"other")
            self.refused(1, "nz z.npz:x -o out.npy", word)


class Shards(Case):
    def setUp(self):
        super().setUp()
        self.x = self.random(2, 3)
        os.mkdir("m")
        write("outside", safetensors({"w:0": ("F16", self.x)}))

    def index(self, weight_map, encoding="utf-8"):
        with open("m/i.json", "w", encoding=encoding, newline="\r\n") as file:
            json.dump({"metadata": {"total_size": 12}, "weight_map": weight_map}, file, indent=1)

    def test_only_the_shard_that_is_needed_is_read_even_through_a_link(self):
        os.symlink("../outside", "m/1.safetensors")
        for encoding in ["utf-8", "utf-8-sig"]:
            self.index({"v": "missing", "w:0": "1.safetensors"}, encoding)
            self.same(self.result("nz m/i.json:w:0"), nz(self.x))

    def test_a_bad_index_is_explained(self):
        write("m/other", safetensors({"v": ("F16", self.x)}))
        for weight_map, *words in [({"w:0": "../outside"}, "outside the index's folder"),
                                   ({"w:0": os.path.abspath("outside")}, "index's folder"),
                                   ({"w:0": "./../outside"}, "index's folder"),
                                   ({"w:0": "missing"}, "m/missing: No such file"),
                                   ({"w:0": "other"}, "other: no tensor 'w:0'"),
                                   ({"w:0": "i.json"}, "not a safetensors"),
                                   ({"v": "other"}, "no tensor 'w:0'", "'v'"),
                                   ({"w:0": 1}, "no file name"), (None, "weight_map")]:
            self.index(weight_map)
            self.refused(1, "nz m/i.json:w:0 -o out.npy", "m/i.json", *words)


ktap.main()
