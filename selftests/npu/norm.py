# SPDX-License-Identifier: GPL-2.0 OR MIT
"""npu norm."""

import numpy as np

import ktap
from rig import Case, bf16, load_safetensors, safetensors, write

RUNNING = "--running-mean rm.npy --running-var rv.npy"
UPDATE = f"--mode batch --train {RUNNING} --running-mean-out rm.npy --running-var-out rv.npy"
STATS = "--mean-out mean.npy --inv-std-out inv.npy"


class Norm(Case):
    def near(self, got, want):
        self.assertEqual(got.dtype, np.float32)
        self.close(got, np.asarray(want), 2**-21, 1e-5)

    def running(self, channels):
        mean, var = self.random(channels, dtype="f4"), abs(self.random(channels, dtype="f4"))
        np.save("rm.npy", mean)
        np.save("rv.npy", var)
        return mean.astype(float), var.astype(float)

    def test_each_mode_agrees_with_numpy(self):
        x = self.given("x.npy", 2, 6, 5, 7, dtype="f4").astype(float)
        for flags, view, axes, shape in [("layer", x.shape, 3, (7,)),
                                         ("layer --axis 1", x.shape, (1, 2, 3), (6, 5, 7)),
                                         ("layer --axis -4 --train", x.shape, None, x.shape),
                                         ("rms --axis -2", x.shape, (2, 3), (5, 7)),
                                         ("batch --train", x.shape, (0, 2, 3), (6,)),
                                         ("instance", x.shape, (2, 3), (6,)),
                                         ("group --groups 3", (2, 3, -1), 2, (6,))]:
            with self.subTest(flags):
                rms, groups = flags.startswith("rms"), x.reshape(view)
                scale, bias = self.given("s.npy", *shape), self.given("b.npy", *shape, dtype="f4")
                if shape == (6,):
                    scale, bias = scale.reshape(6, 1, 1), bias.reshape(6, 1, 1)
                mean = 0 if rms else groups.mean(axes, keepdims=True)
                inv = (((groups - mean)**2).mean(axes, keepdims=True) + 0.25)**-0.5
                got = self.result(f"norm x.npy --mode {flags} --eps 0.25 --scale s.npy --bias b.npy"
                                  f" {'--inv-std-out inv.npy' if rms else STATS}")
                self.near(got, ((groups - mean) * inv).reshape(x.shape) * scale + bias)
                self.near(np.load("inv.npy"), inv.ravel())
                if not rms:
                    self.near(np.load("mean.npy"), mean.ravel())

    def test_parameters_may_have_more_or_fewer_dims_of_1(self):
        for of_x, flags, exact, shapes in [((2, 3, 5), "layer", (5,), [(1, 1, 5), (5, 1)]),
                                           ((2, 1, 5), "rms --axis 1", (1, 5), [(5,)]),
                                           ((3, 3, 3), "instance", (3,), [(3, 1), (1, 3, 1)])]:
            self.given("x.npy", *of_x)
            p, line = self.given("p.npy", *exact), f"norm x.npy --mode {flags}"
            want = self.result(f"{line} --scale p.npy --bias p.npy")
            for shape in shapes:
                np.save("p.npy", p.reshape(shape))
                self.same(self.result(f"{line} --scale p.npy --bias p.npy"), want)

    def test_running_statistics_keep_their_shape(self):
        x, (mean, _) = self.given("x.npy", 4, 3, 2).astype(float), self.running(3)
        np.save("rm.npy", mean.reshape(1, 3, 1))
        self.result(f"norm x.npy {UPDATE} --factor 1")
        self.near(np.load("rm.npy"), x.mean((0, 2), keepdims=True))

    def test_a_scale_that_is_shaped_for_another_axis_is_refused(self):
        self.given("x.npy", 4, 4)
        self.given("p.npy", 4, 1)
        self.refused(1, "norm x.npy --mode layer --scale p.npy -o out.npy", "(4, 1)", "(4,)")

    def test_the_output_has_the_inputs_type(self):
        x = np.array([1000, -1000, 1000, -1000], "f2")
        np.save("x.npy", x)
        self.same(self.result("norm x.npy --mode rms"), np.sign(x))
        write("m.safetensors", safetensors({"x": ("BF16", bf16(x))}))
        self.ok("norm m.safetensors:x --mode rms -o m.safetensors:y")
        kind, got = load_safetensors("m.safetensors")[0]["y"]
        self.assertEqual((kind, list(got)), ("BF16", [1, -1, 1, -1]))

    def test_eps_defaults_to_1e_5(self):
        np.save("x.npy", np.full(256, 1234, "f4"))
        self.near(self.result(f"norm x.npy --mode layer {STATS}"), np.zeros(256))
        self.near(np.load("inv.npy"), [1e-5**-0.5])

    def test_inference_uses_and_reports_the_running_statistics(self):
        x, (mean, var) = self.given("x.npy", 4, 3, dtype="f4"), self.running(3)
        got = self.result(f"norm x.npy --mode batch --eps 0.5 {RUNNING} {STATS}")
        self.near(got, (x - mean) / np.sqrt(var + 0.5))
        self.near(np.load("mean.npy"), mean)
        self.near(np.load("inv.npy"), 1 / np.sqrt(var + 0.5))

    def test_training_updates_the_running_statistics(self):
        x = self.given("x.npy", 4, 3, 2).astype(float)
        for flags, factor in [("", 0.1), ("--factor 0.75", 0.75)]:
            mean, var = self.running(3)
            self.result(f"norm x.npy {UPDATE} {flags}")
            self.near(np.load("rm.npy"), mean + factor * (x.mean((0, 2)) - mean))
            self.near(np.load("rv.npy"), var + factor * (x.var((0, 2), ddof=1) - var))

    def test_one_value_a_channel_cannot_update_them(self):
        self.given("x.npy", 1, 1, 1, 1)
        self.running(1)
        self.refused(1, f"norm x.npy {UPDATE} -o out.npy", "x.npy", "one")

    def test_an_empty_batch_keeps_them_and_has_no_mean(self):
        x, (mean, var) = self.given("x.npy", 0, 5, 9), self.running(5)
        self.same(self.result(f"norm x.npy {UPDATE} {STATS}", "mean.npy", "NaN"), x)
        self.same(np.load("rm.npy"), mean.astype("f4"))
        self.same(np.load("rv.npy"), var.astype("f4"))
        self.assertEqual(list(np.isnan(np.load("mean.npy"))), [True] * 5)

    def test_wrong_shapes_are_refused(self):
        self.given("p.npy", 6)
        self.running(4)
        for shape, flags, *words in [((), "layer", "x.npy", "()"),
                                     ((2, 3), "layer --axis 2", "x.npy", "--axis 2"),
                                     ((2, 3), "rms --axis -3", "x.npy", "--axis -3"),
                                     ((2, 3), "layer --axis 0 --scale p.npy", "p.npy", "(2, 3)"),
                                     ((2, 3, 6), "instance --bias p.npy", "--bias", "(3,)"),
                                     ((2, 3), f"batch {RUNNING}", "rm.npy", "(3,)"),
                                     ((2, 6), "group --groups 4", "--groups 4", "6 channels"),
                                     ((6,), "batch --train", "x.npy", "[N, C"),
                                     ((2, 6), "instance", "x.npy", "3 dims")]:
            self.given("x.npy", *shape)
            self.refused(1, f"norm x.npy -o out.npy --mode {flags}", *words)

    def test_flags_that_do_not_apply_are_refused(self):
        for flags, word in [("batch --train --axis 1", "--axis"), ("layer --groups 2", "--groups"),
                            ("group", "--groups"), ("rms --mean-out m", "--mean-out"),
                            (f"instance {RUNNING}", "--running-mean"), ("batch", "--train"),
                            ("batch --running-mean rm.npy", "--running-var"),
                            ("layer --train --factor 0.5", "--factor"),
                            (f"batch {RUNNING} --factor 0.5", "--train"),
                            (f"batch {RUNNING} --running-var-out v", "--train"),
                            ("batch --train --running-mean-out m", "needs --running-mean"),
                            (f"batch --train {RUNNING} --factor 2", "--factor")]:
            self.refused(2, f"norm x.npy -o out.npy --mode {flags}", word)


ktap.main()
