# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the tests of the npu tool share. Each test runs in an empty folder."""

import json
import os
import pathlib
import struct
import subprocess
import tempfile
import unittest

import numpy as np

TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8", "I16": "<i2", "U16": "<u2", "I32": "<i4",
         "U32": "<u4", "I64": "<i8", "U8": "u1", "BOOL": "?"}


def bf16(x):
    """Round to bf16, nearest even, and give that as f32."""
    bits = np.asarray(x, np.float32).view(np.uint32)
    return ((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000).astype(np.uint32).view(np.float32)


def nz(x, padding=0):
    x = np.pad(x, [(0, -extent % 16) for extent in x.shape], constant_values=padding)
    rows, cols = x.shape
    return np.ascontiguousarray(x.reshape(rows // 16, 16, cols // 16, 16).transpose(2, 0, 1, 3))


def container(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def safetensors(tensors, metadata=None):
    """@tensors maps each name to a type and an array, which for BF16 is f32."""
    header, data = {"__metadata__": metadata} if metadata else {}, b""
    for name, (kind, x) in tensors.items():
        raw = (x.view(np.uint32) >> 16).astype("<u2") if kind == "BF16" else x
        header[name] = {"dtype": kind, "shape": x.shape,
                        "data_offsets": [len(data), len(data) + raw.nbytes]}
        data += raw.tobytes()
    return container(header, data)


def read(path):
    return pathlib.Path(path).read_bytes()


def write(path, data):
    pathlib.Path(path).write_bytes(data)


def load_safetensors(path):
    """The inverse of safetensors(), which insists on alignment and on no gaps."""
    raw = read(path)
    start = 8 + struct.unpack_from("<Q", raw)[0]
    header = json.loads(raw[8:start])
    metadata, tensors, used = header.pop("__metadata__", None), {}, 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        kind, (begin, end) = entry["dtype"], entry["data_offsets"]
        x = np.frombuffer(raw[start + begin:start + end], TYPES.get(kind, "<u2"))
        assert begin == used and (start + begin) % x.itemsize == 0, name
        used = end
        if kind == "BF16":
            x = (x.astype(np.uint32) << 16).view(np.float32)
        tensors[name] = kind, x.reshape(entry["shape"])
    assert start + used == len(raw)
    return tensors, metadata


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.rng = np.random.default_rng(1)

    def random(self, *shape, dtype=np.float16):
        return np.asarray(self.rng.standard_normal(shape) * 3 + 1).astype(dtype)

    def given(self, path, *shape, dtype=np.float16):
        x = self.random(*shape, dtype=dtype)
        np.save(path, x)
        return x

    def call(self, line, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run(["npu", *(line.split() if isinstance(line, str) else line)],
                              env={**os.environ, **(env or {})}, timeout=120, **options)
        done.stderr = done.stderr.decode(errors="replace")
        return done

    def ok(self, line, *notes, **options):
        """It succeeds, and says @notes, or nothing at all."""
        done = self.call(line, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        if not notes:
            self.assertEqual(done.stderr, "")
        for note in notes:
            self.assertIn(note, done.stderr)
        return done.stdout

    def result(self, line, *notes, **options):
        self.ok(f"{line} -o out.npy", *notes, **options)
        return np.load("out.npy")

    def refused(self, status, line, *words, **options):
        """It fails, says @words, and changes no file. out.npy exists, to be spared."""
        def files():
            return {path: path.is_file() and read(path) for path in pathlib.Path().rglob("*")}

        write("out.npy", b"precious")
        before = files()
        done = self.call(line, **options)
        self.assertEqual(done.returncode, status, f"{line}: {done.stderr}")
        for word in words:
            self.assertIn(word, done.stderr, line)
        self.assertEqual(files(), before, line)
        return done

    def same(self, got, want):
        self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
        self.assertEqual(got.tobytes(), want.tobytes())

    def close(self, got, want, ulp, slack):
        self.assertEqual(got.shape, want.shape)
        self.assertTrue((abs(got - want) <= abs(want) * ulp + slack).all(), f"{got}\n{want}")
