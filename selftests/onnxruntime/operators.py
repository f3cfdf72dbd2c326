# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Operators on seeded shapes, types and attributes, against the CPU provider or NumPy.

ONNX's node tests have one or two small cases of each operator, nearly all in f32.
"""

import itertools
import unittest
import zlib

import ktap
import numpy as np
import rig
from onnx import TensorProto, helper, numpy_helper
from rig import Graph

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
INT64_MAX = 2 ** 63 - 1


class Case(unittest.TestCase):
    def setUp(self):
        self.rng = np.random.default_rng(zlib.crc32(self.id().encode()))

    def number(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def numbers(self, count, low, high):
        return [self.number(low, high) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def array(self, dims, dtype=np.float32):
        if np.issubdtype(dtype, np.integer):
            limits = np.iinfo(dtype)
            return self.rng.integers(limits.min, limits.max, dims, dtype, endpoint=True)
        values = np.asarray(self.rng.standard_normal(dims))
        return np.asarray(values > 0) if dtype == bool else values.astype(dtype)

    def operand(self, g, array):
        """A constant or an input, which take different paths."""
        return self.pick(g.constant, g.input)(array)

    def check(self, g, *outputs, expected=None, tolerance=None, **options):
        """The runtime's own optimizations are off, so the provider gets the nodes as they are."""
        model = g.model(*outputs)
        with self.subTest(graph=helper.printable_graph(model.graph),
                          dims=[x.shape for x in g.feed.values()]):
            expected = expected or rig.on_cpu(model, optimize=False).run(None, g.feed)
            got = rig.on_device(model, optimize=False, **options).run(None, g.feed)
            rig.assert_close(got, [np.asarray(x) for x in expected],
                             tolerance or (4e-3 if got[0].dtype == np.float16 else 1e-5))


class Windows(Case):
    def window(self, spatial):
        kernel = self.numbers(spatial, 1, 4)
        attributes = {"kernel_shape": kernel, "strides": self.numbers(spatial, 1, 3)}
        if self.number(0, 3):
            attributes["pads"] = [self.number(0, size - 1) for size in kernel * 2]
            attributes["dilations"] = self.numbers(spatial, 1, 2)
        else:
            attributes["auto_pad"] = self.pick("SAME_UPPER", "SAME_LOWER", "VALID")
            # With longer strides, the CPU provider departs from ONNX's definition.
            attributes["strides"] = list(map(min, attributes["strides"], kernel))
        return attributes

    def test_convolutions(self):
        for _ in range(150):
            g, spatial, groups = Graph(), self.number(1, 2), self.pick(1, 1, 2, 5)
            dtype, window = self.pick(np.float32, np.float32, np.float16), self.window(spatial)
            inputs, outputs = self.pick(1, 3, 17), groups * self.pick(1, 2, 19)
            x = self.array([self.number(1, 3), groups * inputs, *self.numbers(spatial, 7, 12)],
                           dtype)
            weight = self.array([outputs, inputs, *window["kernel_shape"]], dtype)
            bias = [self.operand(g, self.array(outputs, dtype))][:self.number(0, 1)]
            y = g.Conv(g.input(x), self.operand(g, weight), *bias, group=groups, **window)
            self.check(g, self.pick(g.Identity, g.Relu, g.Sigmoid)(y))

    def test_convolutions_with_many_channels_or_long_lines(self):
        """These go by the rows of the window, by the lines of the image, or both."""
        for _ in range(100):
            g, spatial = Graph(), self.pick(1, 2, 2, 2)
            dtype, window = self.pick(np.float32, np.float16), self.window(spatial)
            inputs, outputs = self.pick(5, 64, 131), self.pick(1, 16, 37)
            extents = [self.number(7, 9), self.pick(8, 30, 77)][-spatial:]
            x = self.array([self.number(1, 2), inputs, *extents], dtype)
            weight = self.array([outputs, inputs, *window["kernel_shape"]], dtype) / 8
            bias = [self.operand(g, self.array(outputs, dtype))][:self.number(0, 1)]
            y = g.Conv(g.input(x), self.operand(g, weight), *bias, **window)
            if self.number(0, 1):
                y = g.Add(y, g.input(self.array([outputs] + [1] * spatial, dtype)))
            self.check(g, self.pick(g.Identity, g.Relu)(y))

    def test_convolutions_that_work_in_pieces(self):
        shapes = [(2, 24, 61, 67), (9, 24, 29, 31), (1, 48, 300, 21), (24, 48, 19, 21)]
        cases = [*itertools.product(shapes, [1, 2, 24], [np.float32]),
                 ((1, 48, 150, 30), 1, np.float16)]
        for dims, groups, dtype in cases:
            g, channels = Graph(), dims[1]
            x = g.input(self.array(dims, dtype))
            weight = self.array([channels, channels // groups, 3, 3], dtype)
            y = g.Conv(x, weight, self.array(channels, dtype), group=groups, pads=[1] * 4)
            self.check(g, g.Relu(g.Add(y, x)))

    def test_a_sum_after_a_convolution_broadcasts_either_way(self):
        for dims in [(1,), (5, 1, 1), (1, 5, 6, 6), (3, 5, 6, 6), (2, 1, 1, 1, 6)]:
            g = Graph()
            y = g.Conv(g.input(self.array([1, 3, 8, 8])), self.array([5, 3, 3, 3]))
            self.check(g, g.Tanh(g.Add(g.input(self.array(dims)), y)))

    def test_transposed_convolutions(self):
        for _ in range(60):
            g, spatial, groups = Graph(), self.number(1, 2), self.pick(1, 1, 3)
            window, inputs, outputs = self.window(spatial), self.pick(1, 4), self.pick(1, 5)
            window.pop("auto_pad", None)
            x = self.array([2, groups * inputs, *self.numbers(spatial, 7, 9)])
            weight = self.array([groups * inputs, outputs, *window["kernel_shape"]])
            extra = [self.number(0, stride - 1) for stride in window["strides"]]
            self.check(g, g.ConvTranspose(g.input(x), self.operand(g, weight),
                                          self.array(groups * outputs), group=groups,
                                          output_padding=extra, **window))

    def test_pools(self):
        for _ in range(150):
            g, spatial = Graph(), self.number(1, 2)
            window = self.window(spatial)
            dims = [2, self.pick(1, 19), *self.numbers(spatial, 7, 12)]
            if "pads" in window:
                window["ceil_mode"] = self.number(0, 1)
            if self.number(0, 1):
                dtype = self.pick(np.float32, np.float16, np.int8, np.uint8)
                self.check(g, g.MaxPool(g.input(self.array(dims, dtype)), **window))
            else:
                self.check(g, g.AveragePool(g.input(self.array(dims)), **window,
                                            count_include_pad=self.number(0, 1)))


class Products(Case):
    SHAPES = [((5,), (5,)), ((5,), (2, 5, 3)), ((2, 3, 5), (5,)), ((7, 33), (33, 18)),
              ((2, 1, 4, 17), (3, 17, 20)), ((2, 3, 40), (40, 70)), ((3, 0), (0, 4)),
              ((0, 3), (3, 4))]

    def test_matmul_follows_numpy(self):
        for (left, right), dtype in itertools.product(self.SHAPES, ["f4", "f2", "i4", "u8"]):
            for kind in (Graph.input, Graph.constant):
                g, a, b = Graph(), self.array(left, dtype), self.array(right, dtype)
                self.check(g, g.MatMul(g.input(a), kind(g, b)), expected=[a @ b])

    def test_a_large_product_of_integers(self):
        g, a, b = Graph(), self.array([150, 301], np.int32), self.array([301, 200], np.int32)
        self.check(g, g.MatMul(g.input(a), g.input(b)), expected=[a @ b])

    def test_what_follows_a_product_broadcasts_either_way(self):
        for _ in range(120):
            g, (left, right) = Graph(), self.pick(*self.SHAPES[:6])
            dims = (np.ones(left) @ np.ones(right)).shape
            y = g.MatMul(g.input(self.array(left)), self.operand(g, self.array(right)))
            outputs = []
            for _ in range(self.number(1, 4)):
                other = self.array(self.pick((), (1, 1, 1, 1), dims[-1:], dims, (2, 1, *dims)))
                operands = [y, self.operand(g, other)][::self.pick(1, -1)]
                outputs += [y][:self.number(0, 5) == 0]
                y = self.pick(lambda: g.Add(*operands), lambda: g.Add(*operands),
                              lambda: g.Mul(*operands), lambda: g.Div(y, 3.0),
                              lambda: g.Add(y, y), lambda: g.Relu(y), lambda: g.Tanh(y))()
            self.check(g, y, *outputs)

    def test_gemm(self):
        for flip_a, flip_b, beta in itertools.product([0, 1], [0, 1], [0.0, 1.0, 0.3]):
            g = Graph()
            a, b = self.array([5, 21][::1 - 2 * flip_a]), self.array([21, 19][::1 - 2 * flip_b])
            y = g.Gemm(g.input(a), self.operand(g, b), self.array(self.pick((19,), (5, 1), ())),
                       transA=flip_a, transB=flip_b, alpha=0.7, beta=beta)
            self.check(g, g.Add(g.Relu(y), self.array([5, 19])))

    def test_one_constant_serves_in_several_layouts(self):
        for options in [{}, {"weights": "f16"}, {"weights": "bf16"}]:
            g = Graph()
            # Both 16-bit types hold these exactly.
            weight = g.constant(self.rng.integers(-9, 9, [20, 20]).astype("f"))
            x = g.input(self.array([3, 20]))
            self.check(g, g.MatMul(x, weight), g.Gemm(x, weight), g.Gemm(x, weight, transB=1),
                       g.Gather(weight, g.input([3, -1])), **options)

    def test_grouped_query_attention(self):
        for batch, new, mask in itertools.product([1, 2], [1, 5], [(1, 1), (6, 1), (1, 5)]):
            g = Graph()
            cache = [g.Unsqueeze(g.input(self.array([batch, 2, 9, 8])), [2]) for _ in range(2)]
            keys, values = (g.Reshape(g.Expand(part, [batch, 2, 3, 9, 8]), [batch, 6, 9, 8])
                            for part in cache)
            scores = g.MatMul(g.input(self.array([batch, 6, new, 8])),
                              g.Transpose(keys, perm=[0, 1, 3, 2]))
            scores = g.Add(g.Mul(scores, 0.3), g.input(self.array([mask[0], min(mask[1], new), 9])))
            heads = g.Transpose(g.MatMul(g.Softmax(scores), values), perm=[0, 2, 1, 3])
            self.check(g, g.Reshape(heads, [batch, new, 48]), *[keys][:batch - 1])


class Norms(Case):
    def test_layer_and_rms_norm(self):
        for _ in range(40):
            g, dims, dtype = Graph(23), self.numbers(3, 2, 9), self.pick(np.float32, np.float16)
            axis = self.number(-3, 2)
            x = g.input(self.array(dims, dtype))
            scale = self.operand(g, self.array(self.pick(dims[axis:], dims[-1:], dims), dtype))
            self.check(g, g.RMSNormalization(x, scale, axis=axis),
                       *g.LayerNormalization(x, scale, scale, axis=axis, epsilon=0.1, outputs=3))

    def test_channel_norms_on_either_layout(self):
        for convolve in [False, True]:
            g = Graph()
            x, (scale, bias) = g.input(self.array([2, 6, 5, 4])), self.array([2, 6])
            x = g.Conv(x, self.array([6, 6, 1, 1])) if convolve else x
            self.check(g, g.InstanceNormalization(x, scale, bias),
                       g.BatchNormalization(x, scale, bias, bias, scale ** 2),
                       g.GroupNormalization(x, scale, bias, num_groups=3))

    def test_chains_that_only_look_like_a_norm_or_gelu_keep_their_meaning(self):
        for _ in range(80):
            g = Graph(13)
            x = g.input(self.array([4, 4, 4]))
            mean = g.ReduceMean(x, axes=self.pick([-1], [-1], [1], [1, 2]))
            centred = self.pick(g.Sub, g.Sub, g.Add)(*[x, mean][::self.pick(1, 1, -1)])
            square = self.pick(lambda: g.Pow(centred, 2.0), lambda: g.Mul(centred, centred),
                               lambda: g.Pow(centred, 4.0))()
            variance = g.ReduceMean(square, axes=self.pick([-1], [-1], [1]),
                                    keepdims=self.pick(1, 1, 0))
            root = g.Sqrt(g.Add(variance, self.pick(0.1, 0.1, np.full([1] * 4, 0.1, "f"))))
            y = self.pick(lambda: g.Div(centred, root), lambda: g.Div(x, root),
                          lambda: g.Mul(g.Reciprocal(root), centred),
                          lambda: g.Mul(centred, g.Div(self.pick(1.0, 2.0), root)))()
            y = g.Mul(y, self.array(self.pick([4], [4], [4, 1], [2, 1, 1, 4])))
            y = g.Add(y, self.array(4))
            erf = g.Erf(self.pick(g.Div, g.Div, g.Mul)(y, self.pick(2 ** 0.5, 0.5 ** 0.5, 1.41)))
            factors = [g.Add(erf, self.pick(1.0, 1.0, 2.0)), self.pick(y, y, x),
                       self.pick(0.5, 0.5, 0.6)]
            first, second, third = (factors[i] for i in self.rng.permutation(3))
            self.check(g, g.Mul(g.Mul(first, second), third),
                       *self.pick([], [], [mean], [centred], [root], [erf]))

    def test_chains_that_only_look_like_gelu_by_tanh_keep_their_meaning(self):
        for _ in range(40):
            g = Graph(13)
            x, other = (g.input(self.array([5, 7]) * 2) for _ in range(2))
            cube = self.pick(lambda: g.Pow(x, 3.0), lambda: g.Pow(x, 2.0),
                             lambda: g.Mul(g.Mul(x, x), self.pick(x, x, other)))()
            terms = [self.pick(x, x, x, other), g.Mul(cube, self.pick(0.044715, 0.044715, 0.05))]
            inner = g.Mul(self.pick(0.7978845608, 0.7978845608, 0.8),
                          g.Add(*terms[::self.pick(1, -1)]))
            self.check(g, g.Mul(g.Mul(x, 0.5), g.Add(g.Tanh(inner), 1.0)))

    def test_softmax_of_nothing_but_minus_infinity_is_nan(self):
        for opset, length, dtype in itertools.product([11, 13], [3, 300, 70000], ["f4", "f2"]):
            g, x = Graph(opset), self.array([3, 1, length], dtype)
            x[1], x[2, 0, 1:] = -np.inf, -np.inf
            with np.errstate(invalid="ignore"):
                terms = np.exp(x.astype(float) - x.max(-1, keepdims=True))
            self.check(g, g.Softmax(g.input(x)),
                       expected=[(terms / terms.sum(-1, keepdims=True)).astype(dtype)])


class Elements(Case):
    def test_integers_are_exact(self):
        for dtype in INTEGERS:
            g, a, b = Graph(), self.array([3, 1, 37], dtype), self.array([2, 37], dtype)
            b[b == 0] = 1
            x, y = g.input(a), g.input(b)
            quotient = np.array([int(p) // int(q) + (int(p) % int(q) and (p < 0) != (q < 0))
                                 for p, q in np.broadcast(a, b)], dtype).reshape(3, 2, 37)
            self.check(g, g.Add(x, y), g.Sub(x, y), g.Mul(x, y), g.Div(x, y), g.Max(x, y, x),
                       g.Min(x, y), g.Greater(x, y), g.LessOrEqual(x, y), g.Equal(x, x),
                       g.Clip(x, b.min(), b[0].max()), g.Where(g.Less(x, y), y, x), g.Abs(x),
                       expected=[a + b, a - b, a * b, quotient, np.maximum(a, b), np.minimum(a, b),
                                 a > b, a <= b, a == a, a.clip(b.min(), b[0].max()),
                                 np.maximum(a, b), abs(a)])

    def test_casts_wrap_as_in_c(self):
        for source in [*INTEGERS, bool, np.float16, np.float32]:
            g, x = Graph(), self.array([5, 9], source)
            x = abs(x) * 20 if x.dtype.kind == "f" else x
            x[0, :2] = 0
            targets = [np.dtype(t) for t in [*INTEGERS, bool, np.float32, np.float64]]
            name = g.Transpose(g.input(x))
            self.check(g, *(g.Cast(name, to=helper.np_dtype_to_tensor_dtype(t)) for t in targets),
                       expected=[x.T.astype(t) for t in targets], tolerance=1e-30)

    def test_nan_wins_in_every_maximum(self):
        g, a = Graph(), np.array([[[1, np.nan, 3, -np.inf], [0, 5, 2, np.nan]]], "f")
        x, largest = g.input(a), a.max(-1, keepdims=True)
        self.check(g, g.Max(x, 2.0), g.Min(2.0, x), g.ReduceMax(x, [-1]), g.Relu(x),
                   g.MaxPool(x, kernel_shape=[4]), g.Clip(x, 0.0, 2.0), g.IsNaN(x),
                   g.Cast(x, to=TensorProto.BOOL),
                   expected=[np.maximum(a, 2), np.minimum(a, 2), largest, np.maximum(a, 0), largest,
                             a.clip(0, 2), np.isnan(a), a != 0])

    def test_clip_without_a_bound_still_clips_infinity(self):
        for dtype in [np.float32, np.float16]:
            g, largest = Graph(), np.finfo(dtype).max
            x = g.input(np.array([-np.inf, 2, np.inf], dtype))
            self.check(g, g.Clip(x), expected=[np.array([-largest, 2, largest], dtype)])

    def test_reductions(self):
        for _ in range(80):
            g, dims = Graph(), self.numbers(self.number(1, 4), 1, 9)
            dtype, keep = self.pick(np.float32, np.float16, np.int32, np.int64), self.number(0, 1)
            x = g.input((self.array(dims) * 9).astype(dtype))
            axes = self.rng.permutation(len(dims))[:self.number(0, len(dims))]
            self.check(g, *(reduce(x, self.operand(g, axes), keepdims=keep)
                            for reduce in (g.ReduceSum, g.ReduceMean, g.ReduceMax, g.ReduceMin)),
                       g.ArgMax(x, axis=-1, keepdims=keep, select_last_index=self.number(0, 1)))

    def test_numbers_beyond_a_double_stay_exact(self):
        g, big = Graph(), INT64_MAX - 9
        x = g.input(np.arange(3))
        self.check(g, g.Range(g.input(big), big + 7, 3), g.Pad(x, [1, 1], big),
                   g.ConstantOfShape([2, 2], value=numpy_helper.from_array(np.array([big]))),
                   g.Add(x, g.Add(g.Shape(x), big)),
                   expected=[[big, big + 3, big + 6], [big, 0, 1, 2, big], np.full([2, 2], big),
                             big + 3 + np.arange(3)])

    def test_a_large_odd_power_keeps_the_sign(self):
        powers = np.array([3, -3, 4, 2 ** 24 + 1, 2 ** 24 + 2, -2 ** 30 - 1, 0])
        for dtype, power_type in itertools.product(["f4", "f2"], ["i4", "i8"]):
            g, x = Graph(), np.array([[-1], [1], [-0.5], [-2]], dtype)
            with np.errstate(over="ignore"):
                expected = (x.astype("f8") ** powers).astype(dtype)
            self.check(g, g.Pow(g.input(x), g.input(powers.astype(power_type))),
                       expected=[expected], tolerance=1e-6)

    def test_a_range_of_f16_is_computed_in_f32(self):
        g, ends = Graph(27), np.array([0.1, 1500, 0.3], "f2")
        start, limit, delta = ends.astype("f4")
        steps = np.arange(np.ceil((limit - start) / delta), dtype="f4")
        self.check(g, g.Range(*map(g.input, ends)), expected=[(start + steps * delta).astype("f2")],
                   tolerance=1e-9)

    def test_pads_may_be_longer_than_the_tensor(self):
        for _ in range(60):
            g, mode = Graph(), self.pick("constant", "edge", "reflect", "wrap")
            x = self.array(self.numbers(2, 1, 4), self.pick(np.float32, np.int8))
            pads, value = np.array(self.numbers(4, 0, 9)), x.flat[0]
            expected = np.pad(x, pads.reshape(2, 2).T, mode,
                              **{"constant_values": value} if mode == "constant" else {})
            self.check(g, g.Pad(g.input(x), self.operand(g, pads), self.operand(g, value),
                                mode=mode),
                       expected=[expected])


class Chains(Case):
    """Views of views, results written over their inputs, and shapes that are computed."""

    def step(self, g, name, x):
        """Returns a node on @name, and its result for @x."""
        axis, rank = self.number(0, x.ndim - 1), x.ndim
        kind = self.pick("transpose", "reshape", "slice", "expand", "concat", "gather", "split",
                         "tile", "negate", "add", "flatten", "row")
        if kind == "transpose":
            order = self.rng.permutation(rank).tolist()
            return g.Transpose(name, perm=order), x.transpose(order)
        if kind == "reshape" and x.size:
            shape = g.Concat([-1], g.Unsqueeze(g.Gather(g.Shape(name), axis), [0]), axis=0)
            return g.Reshape(name, shape), x.reshape(-1, x.shape[axis])
        if kind == "slice":
            step = self.pick(1, 2, -1, -2)
            start, end = self.pick(0, 1, -1), self.pick(-1, 3, step * 2 ** 40)
            return (g.Slice(name, [start], self.operand(g, [end]), [axis], [step]),
                    x[(slice(None),) * axis + (slice(start, end, step),)])
        if kind == "expand" and rank < 5:
            shape = np.insert(np.ones(rank, np.int64), axis, 2)
            return (g.Expand(g.Unsqueeze(name, [axis]), shape),
                    np.repeat(np.expand_dims(x, axis), 2, axis))
        if kind == "concat":
            return g.Concat(name, g.Neg(name), axis=axis), np.concatenate([x, -x], axis)
        if kind == "gather" and x.shape[axis] and rank < 5:
            indices = self.rng.integers(-x.shape[axis], x.shape[axis], self.pick([3], [2, 2]))
            return g.Gather(name, self.operand(g, indices), axis=axis), x.take(indices, axis)
        if kind == "row" and x.shape[axis] and rank > 1:
            return g.Gather(name, -1, axis=axis), x.take(-1, axis)
        if kind == "split" and x.shape[axis]:
            parts = g.Split(name, [1, x.shape[axis] - 1], axis=axis, outputs=2)
            return parts[1], np.split(x, [1], axis)[1]
        if kind == "tile":
            counts = self.numbers(rank, 1, 2)
            return g.Tile(name, counts), np.tile(x, counts)
        if kind == "flatten" and x.size:
            return g.Flatten(name, axis=axis), x.reshape(np.prod(x.shape[:axis], dtype=int), -1)
        if kind == "add":
            return g.Add(g.Abs(name), name), abs(x) + x
        return g.Neg(name), -x

    def test_random_chains(self):
        for _ in range(400):
            g = Graph()
            dims = self.numbers(self.number(1, 3), 1, 5)
            x = (self.array(dims) * 9).astype(self.pick(np.float32, np.float16, np.int64, np.int32))
            values = [(g.input(x), x)]
            for _ in range(self.number(1, 7)):
                values.append(self.step(g, *self.pick(values[-1], values[-1], *values)))
            wanted = [value for value in values[1:-1] if not self.number(0, 2)] + values[-1:]
            self.check(g, *(name for name, _ in wanted), expected=[x for _, x in wanted])

    def test_shape_arithmetic_equals_that_of_the_device(self):
        g = Graph()
        x = g.input(np.zeros([2, 3, 7, 1], "f"))
        shape = g.Shape(x)
        small = g.Cast(g.Mul(shape, 2 ** 30), to=TensorProto.INT32)
        self.check(g, small, g.Div(g.Neg(shape), 2), g.Min(shape, [3]), g.Max(shape, [3]),
                   g.Where(g.Less(shape, 3), g.Size(x), g.Sub(shape, 9)),
                   g.Shape(x, start=-3, end=9),
                   g.Slice(shape, [-1], [-9], [0], [-2]), g.Cast(shape, to=TensorProto.FLOAT),
                   g.ConstantOfShape(g.Shape(shape), value=numpy_helper.from_array(np.array([5]))),
                   g.And(g.Equal(shape, 7), g.LessOrEqual(shape, 7)))

    def test_a_shape_may_depend_on_what_the_device_computes(self):
        g = Graph()
        x = g.input(np.zeros([70], "f"))
        count = g.Cast(g.ReduceMax(g.Abs(x), keepdims=0), to=TensorProto.INT64)
        steps = g.Range(0, count, 1)
        total = g.Unsqueeze(g.ReduceSum(steps, keepdims=0), [0])
        model = g.model(steps, g.Expand(g.Size(steps), total))
        session = rig.on_device(model)
        for largest in [3, 5, 0, 3]:
            rig.assert_close(session.run(None, {x: np.full([70], -largest, "f")}),
                             [np.arange(largest), np.full(sum(range(largest)), largest)])


ktap.main()
