# SPDX-License-Identifier: GPL-2.0 OR MIT
"""npu nz, matmul and pad, and --dtype."""

import itertools

import numpy as np

import ktap
from rig import Case, bf16, load_safetensors, nz, safetensors, write


class Nz(Case):
    def test_tiles_are_in_the_documented_order(self):
        np.save("x.npy", np.arange(17 * 18, dtype=np.float16).reshape(17, 18))
        got = self.result("nz x.npy")
        self.assertEqual(got.shape, (2, 2, 16, 16))
        self.assertEqual(list(got.flat[[15, 16, 256, 512, 769]]), [15, 18, 288, 16, 305])

    def test_unpacking_undoes_packing(self):
        for rows, cols, kind in [(1, 1, "f2"), (33, 7, "f2"), (0, 5, "f2"), (3, 40, "i2")]:
            x = self.given("x.npy", rows, cols, dtype=kind)
            self.same(self.result("nz x.npy"), nz(x))
            self.same(self.result(f"nz out.npy --unpack {rows}x{cols}"), x)

    def test_padding_is_not_reported(self):
        x = self.random(17, 35)
        for order in "CF":
            np.save("x.npy", nz(x.astype(np.float32), 1e30).copy(order))
            self.same(self.result("nz x.npy --unpack 17x35"), x)

    def test_wrong_shapes_are_refused(self):
        for shape, flags, word in [((), "", "()"), ((3,), "", "(3,)"),
                                   ((1, 1, 16, 16), "", "--unpack"),
                                   ((2, 1, 16, 16), "--unpack 17x3", "(1, 2, 16, 16)"),
                                   ((16, 16), "--unpack 16x16", "(1, 1, 16, 16)")]:
            self.given("x.npy", *shape)
            self.refused(1, f"nz x.npy -o out.npy {flags}", "x.npy", word)


class Dtype(Case):
    def test_rounding_is_noted_unless_asked_for(self):
        x = self.given("x.npy", 9, 9, dtype=np.float32)
        self.same(self.result("nz x.npy", "x.npy", "rounded to f16"), nz(x.astype("f2")))
        self.same(self.result("nz x.npy --dtype f16"), nz(x.astype("f2")))

    def test_overflow_is_always_reported(self):
        np.save("x.npy", np.array([[1e5, 1, np.inf]], np.float32))
        for flags in ["", "--dtype f16"]:
            got = self.result(f"nz x.npy {flags}", "1 of 3 values overflow f16", "--dtype bf16")
            self.assertEqual(got.flat[0], np.inf)
        np.save("x.npy", np.array([[300]], np.float16))
        self.result("matmul x.npy x.npy", "out.npy", "1 of 1 results are infinite")

    def test_double_rounding_is_reported(self):
        x = np.array([[1 + 2**-11 + 2**-40, 1 + 2**-11 - 2**-40, 1 + 2**-11, 0.1]])
        np.save("x.npy", x)
        got = self.result("nz x.npy --dtype f16", "rounded twice", "1 of 4")
        self.same(got, nz(x.astype("f4").astype("f2")))

    def test_f16_with_bf16_needs_it(self):
        a, b = self.given("a.npy", 1, 1), bf16(self.random(1, 1))
        write("m.safetensors", safetensors({"b": ("BF16", b)}))
        self.refused(1, "matmul a.npy m.safetensors:b -o out.npy", "a.npy", "bf16", "--dtype")
        self.same(self.result("matmul a.npy m.safetensors:b --dtype bf16"), bf16(bf16(a) * b))

    def test_f32_takes_the_other_inputs_type(self):
        a, b = self.given("a.npy", 1, 1, dtype="f4"), bf16(self.random(1, 1))
        write("m.safetensors", safetensors({"b": ("BF16", b)}))
        self.ok("matmul a.npy m.safetensors:b -o m.safetensors:y", "a.npy", "rounded to bf16")
        kind, got = load_safetensors("m.safetensors")[0]["y"]
        self.assertEqual(kind, "BF16")
        self.same(got, bf16(bf16(a) * b))


class Matmul(Case):
    def check(self, m, k, n, turn_a, turn_b, tiled):
        a, b = self.random(m, k), self.random(k, n)
        np.save("a.npy", a.T.copy() if turn_a else a)
        stored = b.T.copy() if turn_b else b
        np.save("b.npy", nz(stored, np.nan) if tiled else stored)
        got = self.result("matmul a.npy b.npy" + " --transpose-a" * turn_a +
                          " --transpose-b" * turn_b + f" --n {n}" * tiled)
        a, b = a.astype(float), b.astype(float)
        self.assertEqual(got.dtype, np.float16)
        self.close(got, a @ b, 2**-10, (abs(a) @ abs(b)) * k * 2**-24)

    def test_every_form_gives_the_product(self):
        for form in itertools.product([False, True], repeat=3):
            self.check(5, 37, 18, *form)

    def test_thin_and_empty_shapes_work(self):
        for shape in [(4, 2048, 1), (4, 1, 64), (0, 3, 2), (3, 0, 2), (3, 2, 0)]:
            self.check(*shape, False, False, True)
            self.check(*shape, True, True, False)

    def test_vectors_and_batches_are_taken_as_numpy_takes_them(self):
        shapes = [((5,), (5,)), ((5,), (5, 3)), ((4, 5), (5,)), ((5,), (2, 5, 3)),
                  ((2, 4, 5), (5,)), ((1, 4, 5), (5, 3)), ((4, 5), (2, 3, 5, 3)),
                  ((2, 1, 4, 5), (3, 5, 2)),
                  ((0, 4, 5), (1, 5, 3)), ((2, 4, 0), (0,)), ((3, 16), (2, 2, 16, 16)),
                  ((2, 1, 2, 1, 2, 1, 3, 5), (1, 2, 1, 2, 1, 2, 5, 2))]
        for (of_a, of_b), turn in itertools.product(shapes, [False, True]):
            a, b = self.random(*of_a), self.random(*of_b)
            for name, x, order in [("a.npy", a, "F"), ("b.npy", b, "C")]:
                np.save(name, (x.swapaxes(-1, -2) if turn and x.ndim > 1 else x).copy(order))
            got = self.result("matmul a.npy b.npy" + " --transpose-a --transpose-b" * turn)
            a, b = a.astype(float), b.astype(float)
            self.close(got, a @ b, 2**-10, (abs(a) @ abs(b)) * 16 * 2**-24)

    def test_an_nz_weight_takes_vectors_and_batches(self):
        b = self.given("b.npy", 16, 20)
        np.save("z.npy", nz(b))
        for shape in [(16,), (2, 3, 4, 16)]:
            self.given("a.npy", *shape)
            self.same(self.result("matmul a.npy z.npy --n 20"), self.result("matmul a.npy b.npy"))
        self.given("a.npy", 3, 16)
        self.assertEqual(self.result("matmul a.npy z.npy", "give --n").shape, (2, 1, 3, 16))

    def test_mismatches_are_refused(self):
        shapes = dict(a=(8, 30), b=(32, 16), t=(4, 30), z=(1, 2, 16, 16), v=(30,), s=(),
                      p=(2, 8, 30), q=(3, 30, 4))
        for name, shape in shapes.items():
            self.given(name, *shape)
        for status, line, *words in [(1, "a.npy b.npy", "a.npy", "b.npy", "30", "32"),
                                     (1, "a.npy t.npy", "--transpose-b"),
                                     (2, "a.npy z.npy", "z.npy", "--n"),
                                     (1, "a.npy z.npy --n 17", "z.npy", "(2, 2, 16, 16)"),
                                     (1, "t.npy z.npy --n 3 --transpose-a", "z.npy", "4x3"),
                                     (1, "a.npy z.npy --n 3 --transpose-b", "z.npy", "3x30"),
                                     (2, "a.npy t.npy --transpose-b --n 4", "--n", "t.npy"),
                                     (1, "v.npy b.npy", "v.npy", "30", "32"),
                                     (1, "p.npy q.npy", "p.npy", "q.npy", "broadcast"),
                                     (1, "a.npy s.npy", "s.npy", "()")]:
            self.refused(status, f"matmul {line} -o out.npy", *words)


class Pad(Case):
    def test_every_type_is_aligned_with_the_value(self):
        for kind in ["f2", "i2", "u2", "f4", "i4", "u4"]:
            x = self.rng.integers(0, 999, (16, 13)).astype(kind)
            np.save("x.npy", x)
            self.same(self.result("pad x.npy --left 1 --value 321"),
                      np.pad(x, [(0, 0), (1, 2)], constant_values=321))
        x = bf16(self.random(2, 3))
        write("m.safetensors", safetensors({"x": ("BF16", x)}))
        self.same(self.result("pad m.safetensors:x --right 13 --value -7"),
                  np.pad(x, [(0, 0), (0, 13)], constant_values=-7))

    def test_the_default_is_zeros_on_the_right(self):
        for rows in [3, 0]:
            x = self.given("x.npy", rows, 17, dtype="f4")
            self.same(self.result("pad x.npy"), np.pad(x, [(0, 0), (0, 7)]))

    def test_aligned_rows_are_overwritten_from_the_valid_width(self):
        for rows, valid, flags in [(3, 31, ""), (3, 20, "--left 0 --right 12"), (3, 0, ""),
                                   (0, 31, "")]:
            x = self.given("x.npy", rows, 32)
            x[:, valid:] = 9
            self.same(self.result(f"pad x.npy --valid-width {valid} --value 9 {flags}"), x)

    def test_the_value_must_fit_the_type(self):
        for kind, last, step in [("f2", 65504, 1), ("i2", -32768, -1), ("u2", 65535, 1),
                                 ("u4", 0, -1)]:
            np.save("x.npy", np.ones((1, 7), kind))
            self.assertEqual(self.result(f"pad x.npy --value {last}")[0, 7], last)
            self.refused(1, f"pad x.npy -o out.npy --value {last + step}", "--value", "range")

    def test_other_widths_are_refused(self):
        for shape, status, flags, word in [((2, 13), 1, "--right 2", "add up to 3"),
                                           ((2, 13), 1, "--right 19", "add up to 3"),
                                           ((2, 13), 1, "--left 4", "add up to 3"),
                                           ((2, 13), 2, "--valid-width 9", "--valid-width"),
                                           ((2, 16), 2, "", "--valid-width"),
                                           ((2, 16), 2, "--valid-width 9 --left 1", "--left"),
                                           ((2, 16), 1, "--valid-width 9 --right 1", "be 7"),
                                           ((2, 16), 1, "--valid-width 16", "less than"),
                                           ((13,), 1, "", "2-D")]:
            self.given("x.npy", *shape)
            self.refused(status, f"pad x.npy -o out.npy {flags}", "x.npy", word)


ktap.main()
