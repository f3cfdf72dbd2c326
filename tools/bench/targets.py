# SPDX-License-Identifier: MIT
"""What is measured, and against what."""

import math
from dataclasses import dataclass, replace

MIB = 1 << 20


@dataclass(frozen=True)
class Side:
    # Who computes, and in which types.
    label: str
    program: str
    work: str
    # The back end of the guest that it runs in, if any.
    guest: str = ""
    # How many of the row's units one run does.
    units: float = 1
    shows_memory: bool = False


@dataclass(frozen=True)
class Row:
    """Our speed over that of the fastest of the others should reach the target."""

    name: str
    ours: Side
    others: tuple[Side, ...]
    target: float | None
    # Instead, the seconds that we take above the other should stay below the target.
    excess: bool = False
    # The others where the processor has no bf16 arithmetic for oneDNN.
    without_bf16: tuple[Side, ...] = ()

    def sides(self) -> tuple[Side, ...]:
        return (self.ours, *self.others, *self.without_bf16)


NAMES = {"npu": "npu", "onednn": "oneDNN", "openblas": "OpenBLAS"}


def side(program: str, kind: str, types: str, options: str, shape: str) -> Side:
    """The arguments are those that side.h describes, with the dims joined by "x"."""
    shown = types
    if kind == "matmul":
        shown = types.replace("/", "×") if "/" in types else f"{types}×{types}"
    return Side(f"{NAMES[program]} {shown}", program,
                f"{kind} {types} {options or '-'} {shape.replace('x', ' ')}")


def ours(kind: str, types: str, options: str, shape: str, remark: str = "") -> Side:
    plain = side("npu", kind, types, options, shape)
    return replace(plain, label=f"{plain.label}, {remark}") if remark else plain


def matmul_rows(shape: str, target: float) -> list[Row]:
    rows = int(shape.split("x")[0])
    peers = tuple(side("onednn", "matmul", t, "nz", shape) for t in ["f32/f16", "f16", "f32"])
    # With few rows the time goes to reading the weight, which OpenBLAS has only in f32.
    if rows > 32:
        peers += (side("openblas", "matmul", "f32", "", shape),)
    return [Row(f"matmul {shape} f16", ours("matmul", "f16", "nz", shape), peers, target),
            Row(f"matmul {shape} bf16", ours("matmul", "bf16", "nz", shape),
                (side("onednn", "matmul", "bf16", "nz", shape),), 1, without_bf16=peers)]


def transposed_rows(shape: str, *types: str) -> list[Row]:
    return [Row(f"matmul {shape} {t} transposed", ours("matmul", t, "nz,transposed", shape),
                (ours("matmul", t, "nz", shape),), 0.85) for t in types]


def peak_row(shape: str) -> Row:
    units = (1 << 30) / math.prod(map(int, shape.split("x")))
    peak = Side("FMA peak f32×f32", "limits", f"fma f32 - {1 << 30}", units=units)
    return Row(f"matmul {shape} f16, peak", ours("matmul", "f16", "nz", shape), (peak,), 0.85)


def guest_row(shape: str) -> Row:
    embedded = ours("matmul", "f16", "nz", shape)
    return Row(f"matmul {shape} f16, vhost-user guest", replace(embedded, guest="vhost-user"),
               (embedded,), 0.9)


def column_row(dtype: str, transposed: bool) -> Row:
    """W @ x, against the same product on the same bytes as a row times the transpose of W."""
    column = ours("matmul", dtype, "a-transposed" if transposed else "", "4096x4096x1")
    row = ours("matmul", dtype, "" if transposed else "transposed", "1x4096x4096", "as a row")
    return Row(f"matmul 4096x4096x1 {dtype} column{', a transposed' if transposed else ''}",
               column, (row,), 1 / 2)


def transposed_a_row(shape: str) -> Row:
    return Row(f"matmul {shape} f16, a transposed", ours("matmul", "f16", "nz,a-transposed", shape),
               (ours("matmul", "f16", "nz", shape, "plain"),), 1 / 1.5)


def name_of(kind: str, types: str, options: str, shape: str) -> str:
    what = kind if kind in ["matmul", "softmax"] else f"{kind} norm"
    if kind == "group":
        shape, count = shape.rsplit("x", 1)
        shape += f" in {count} groups"
    return " ".join([what, shape, types, *options.replace("nhwc", "NHWC").split(",")]).strip()


def onednn_row(kind: str, options: str, shape: str, target: float = 1) -> Row:
    work = (kind, "f32", options, shape)
    return Row(name_of(*work), ours(*work), (side("onednn", *work),), target)


def awkward_rows(kind: str, options: str, shapes: list[str],
                 friendly: tuple[str, str]) -> list[Row]:
    """Each shape against a friendly one, given as options and shape, of as many elements."""
    other = ours(kind, "f32", *friendly, name_of(kind, "", *friendly).replace("  ", " "))
    return [Row(f"{name_of(kind, 'f32', options, shape)}, awkward",
                ours(kind, "f32", options, shape), (other,), 1 / 3) for shape in shapes]


def tenfold_row(name: str, kind: str, types: str, options: str, shape: str) -> Row:
    rows, rest = shape.split("x", 1)
    large = ours(kind, types, options, f"{10 * int(rows)}x{rest}")
    return Row(f"{name} {shape} {types} with 10× the rows",
               replace(large, units=10, shows_memory=True),
               (replace(ours(kind, types, options, shape, "1×"), shows_memory=True),), None)


def submit_rows(guest: str) -> list[Row]:
    place = f"{guest} guest" if guest else "embedded"
    rows = []
    if guest != "vhost-user":
        futex = (Side("futex round trip", "futex", "futex - -", guest),)
        small = Side("npu f32", "npu", "jobs f32 - 1 1 0", guest)
        rows += [Row(f"empty job, {place}",
                     Side("npu", "npu", "jobs f32 - 0 1 0", guest), futex, 0.5),
                 Row(f"job of one small command, {place}", small, futex, None),
                 Row(f"the same beside 10,000 buffers, {place}",
                     Side("npu f32", "npu", "jobs f32 - 1 1 10000", guest), (small,), None)]
    if guest:
        rows.append(Row(f"empty jobs by 32, {place}",
                        Side("io_uring", "npu", "jobs f32 - 0 32 0", guest, 32),
                        (Side("blocking ioctls", "ioctl", "jobs - -", guest),), 4))
    return rows


def llama_row(kind: str, work: str, tokens: int, target: float) -> Row:
    """llama.cpp's Ascend back end on the device, against its CPU back end on the same file."""
    types = "f32×f16" if kind == "F16" else f"f16×{kind}"
    cpu_types = "f16×f16" if kind == "F16" else f"Q8_0×{kind}"
    peers = tuple(Side(f"its CPU back end {cpu_types}, {attention} attention", "llama",
                       f"{kind} cpu {attention} {work}", units=tokens)
                  for attention in ["flash", "plain"])
    return Row(f"llama.cpp {kind} {work}, a token",
               Side(f"npu {types}", "llama", f"{kind} npu flash {work}", units=tokens), peers,
               target)


def onnx_rows(name: str, work: str, **targets: float) -> list[Row]:
    """One row for each type of weights, against the CPU provider on the same f32 model."""
    cpu = (Side("CPU provider f32×f32", "onnx", f"cpu {work}"),)
    return [Row(f"ONNX {name}, {weights} weights",
                Side(f"npu f32×{weights}", "onnx", f"{weights} {work}"), cpu, target)
            for weights, target in targets.items()]


def groups() -> list[list[Row]]:
    """The sides of a group take turns."""
    read = (Side("read bandwidth", "limits", f"read - - {512 * MIB}", units=16),)
    copy = (Side("memcpy", "limits", f"copy - - {32 * MIB}"),
            Side("streaming copy", "limits", f"stream - - {32 * MIB}"))
    group_shapes = ["2x64x64x64x32", "2x64x64x64x16"]
    return [
        matmul_rows("1x4096x4096", 1.5) + transposed_rows("1x4096x4096", "f16", "bf16"),
        [Row("matmul 1x4096x4096 f16, 512 MiB",
             ours("matmul", "f16", "nz,uncached", "1x4096x4096"), read, 0.9)],
        matmul_rows("5x2048x5632", 1.1),
        matmul_rows("16x4096x4096", 1.1) + transposed_rows("16x4096x4096", "f16", "bf16"),
        matmul_rows("128x768x3072", 1) + transposed_rows("128x768x3072", "f16"),
        matmul_rows("1024x4096x4096", 1) + transposed_rows("1024x4096x4096", "f16")
        + [peak_row("1024x4096x4096"), guest_row("1024x4096x4096")],
        matmul_rows("127x1001x1003", 1),
        *([column_row(t, transposed)] for t in ["f16", "f32"] for transposed in [False, True]),
        *([transposed_a_row(f"2048x2048x{n}")] for n in [8, 64]),
        *([onednn_row(kind, "", shape)]
          for kind in ["layer", "rms"] for shape in ["4096x4096", "128x768"]),
        [onednn_row("batch", "nhwc", "32x64x56x56")],
        [onednn_row("batch", "", "32x64x56x56", 2)],
        awkward_rows("group", "nhwc", group_shapes, ("", group_shapes[0])),
        awkward_rows("group", "nhwc,backward", group_shapes, ("backward", group_shapes[0])),
        awkward_rows("batch", "", ["32x512x7x7"], ("", "32x8x56x56")),
        awkward_rows("batch", "nhwc", ["8x3x224x224"], ("nhwc", "6x64x56x56")),
        *(awkward_rows(kind, "", ["430080x2", "172032x5", "107520x8"], ("", "840x1024"))
          + [onednn_row(kind, "", "840x1024")] for kind in ["layer", "softmax"]),
        [Row("pad 4096x4095 f16", ours("pad", "f16", "", "4096x4095"), copy, 0.85),
         Row("ND to NZ 4096x4096 f16", ours("pack", "f16", "", "4096x4096"), copy, 0.85)],
        [tenfold_row("matmul", "matmul", "f16", "nz", "512x1024x1024")],
        [tenfold_row("layer norm", "layer", "f32", "", "4096x4096")],
        [tenfold_row("pad", "pad", "f16", "", "4096x4095")],
        *map(submit_rows, ["", "kernel", "vhost-user"]),
        [Row("a new buffer of 100 commands, a command",
             Side("npu f32", "npu", "jobs f32 fresh 100 1 0", units=100),
             (Side("npu f32, replayed", "npu", "jobs f32 - 100 1 0", units=100),), 1e-6,
             excess=True)],
        [Row("GPT-2 decoding, a token", Side("npu f32×f16", "gpt2", "npu"),
             (Side("PyTorch f32×f32", "gpt2", "torch"),), 2)],
        onnx_rows("MiniLM, 32 tokens", "minilm 32", f32=1, f16=1.3),
        onnx_rows("MiniLM, 512 tokens", "minilm 512", f32=1),
        onnx_rows("ResNet-50", "resnet 1", f32=0.9),
        *(onnx_rows(f"decoding after {past} tokens", f"llama {past}", f16=1.5)
          for past in [16, 1024]),
        *([llama_row(kind, work, tokens, target)]
          for kind, target in [("F16", 1), ("Q8_0", 1), ("Q4_0", 0.75)]
          for work, tokens in [("prompt", 512), ("decode", 64)]),
    ]
