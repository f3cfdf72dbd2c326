# SPDX-License-Identifier: MIT
"""Random work of the sizes that models use, to find the shapes on which we are slow."""

import math
import re
from random import Random

from targets import Row, name_of, ours, side

# No case should be slower than this beside oneDNN.
TARGET = 0.5
# Larger cases are drawn again: they take long to set up, and behave as smaller ones do.
MAX_MULTIPLY_ADDS = 1 << 30
MAX_WEIGHTS = 24 << 20
MAX_ELEMENTS = 4 << 20
# A filter that matches less often than this gets fewer cases than it asked for.
MAX_DRAWS = 20000

WIDTHS = [128, 256, 312, 384, 512, 576, 640, 768, 896, 1024, 1280, 1536, 2048, 2560, 3072, 4096]
WIDE = [1000, 2304, 4864, 5632, 8192, 11008, 14336, 32000, 50257]
CHANNELS = [3, 16, 24, 32, 48, 64, 96, 128, 160, 256, 320, 512, 640, 1024, 1280, 2048]
SIDES = [7, 8, 13, 14, 16, 19, 28, 32, 56, 64, 112, 224]
TYPES = ["f32", "f32", "f16", "bf16"]

# The kind, types, options and dims that side.h describes.
Case = tuple[str, str, list[str], list[int]]


def between(rng: Random, low: int, high: int) -> int:
    """Each power of two in the range is as likely as the next."""
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def sometimes(rng: Random, chance: float, option: str) -> list[str]:
    return [option] if rng.random() < chance else []


def linear_layer(rng: Random) -> Case:
    types = rng.choice(["f16", "bf16", "f32/f16", "f32/bf16", "f32"])
    options = sometimes(rng, 0 if types == "f32" else 0.6, "nz")
    options += sometimes(rng, 0.5, "transposed") + sometimes(rng, 0.1, "a-transposed")
    k, n = rng.sample([rng.choice(WIDTHS), rng.choice(WIDTHS + WIDE)], 2)
    return "matmul", types, options, [between(rng, 1, 1024), k, n]


def attention(rng: Random) -> Case:
    """The queries times the transposed keys, or the scores times the values."""
    keys, depth = between(rng, 32, 2048), rng.choice([32, 64, 80, 128])
    queries, heads = rng.choice([1, min(keys, between(rng, 2, 512))]), rng.choice([4, 8, 12, 32])
    if rng.random() < 0.5:
        return "matmul", rng.choice(TYPES), ["transposed"], [queries, depth, keys, heads]
    return "matmul", rng.choice(TYPES), [], [queries, keys, depth, heads]


def row_norm(rng: Random) -> Case:
    kind, dtype = rng.choice(["layer", "rms"]), rng.choice(TYPES)
    # The RMS gradient of oneDNN 3.13 fails the check against double precision.
    options = sometimes(rng, 0.4 if kind == "layer" else 0, "backward")
    return kind, dtype, options, [between(rng, 1, 4096), rng.choice([64, 96] + WIDTHS)]


def image_norm(rng: Random) -> Case:
    channels, height = rng.choice(CHANNELS), rng.choice(SIDES)
    dims = [between(rng, 1, 32), channels, height, height]
    options = sometimes(rng, 0.5, "nhwc")
    if rng.random() < 0.5:
        options += rng.choice([[], ["inference"], ["backward"]])
        return "batch", rng.choice(TYPES), options, dims
    groups = rng.choice([g for g in [1, 8, 32, 32, channels] if channels % g == 0])
    return "group", rng.choice(TYPES), options + sometimes(rng, 0.25, "backward"), [*dims, groups]


def softmax(rng: Random) -> Case:
    """Over attention scores, over experts or classes, over a vocabulary, or at each pixel."""
    height = rng.choice(SIDES)
    dims = rng.choice([[between(rng, 8, 16384), between(rng, 16, 4096)],
                       [between(rng, 8, 16384), between(rng, 16, 4096)],
                       [between(rng, 16, 65536), between(rng, 2, 128)],
                       [between(rng, 1, 64), rng.choice([1000, 32000, 50257, 151936])],
                       [between(rng, 1, 8), rng.choice([2, 19, 21, 80, 150]), height, height]])
    return "softmax", rng.choice(TYPES), [], dims


def is_small(kind: str, dims: list[int]) -> bool:
    if kind == "matmul":
        return math.prod(dims) <= MAX_MULTIPLY_ADDS and math.prod(dims[1:]) <= MAX_WEIGHTS
    return math.prod(dims[:4]) <= MAX_ELEMENTS


def row_of(kind: str, types: str, options: list[str], dims: list[int]) -> Row:
    """oneDNN gets our types and also f32, and may pack a weight; the fastest counts."""
    shape = "x".join(map(str, dims))
    their_types, their_options = [types, "f32"], options
    if kind == "matmul":
        weight = types.split("/")[-1]
        their_types += [weight, f"f32/{weight}"] if weight != "f32" else []
        # In a batch of products, b is no weight, so nobody can pack it beforehand.
        if len(dims) == 3:
            their_options = sorted({"nz", *options})
    peers = (side("onednn", kind, t, ",".join(their_options), shape)
             for t in dict.fromkeys(their_types))
    work = (kind, types, ",".join(options), shape)
    return Row(name_of(*work), ours(*work), tuple(peers), TARGET)


def draw(seed: int, pattern: str, count: int) -> list[Row]:
    """The first cases of this seed whose names match."""
    rng = Random(seed)
    rows: dict[str, Row] = {}
    for _ in range(MAX_DRAWS):
        make = rng.choices([linear_layer, attention, row_norm, image_norm, softmax],
                           [3, 1, 2, 2, 2])[0]
        kind, types, options, dims = make(rng)
        while not is_small(kind, dims):
            kind, types, options, dims = make(rng)
        row = row_of(kind, types, options, dims)
        if re.search(pattern, row.name):
            rows[row.name] = row
        if len(rows) == count:
            break
    return list(rows.values())
