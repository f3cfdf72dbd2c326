# SPDX-License-Identifier: MIT
"""What is measured, and against what."""

from dataclasses import dataclass

MIB = 1 << 20


@dataclass(frozen=True)
class Side:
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
    # The others where the processor has no bf16 arithmetic for oneDNN; () leaves the row out.
    without_bf16: tuple[Side, ...] | None = None

    def sides(self) -> tuple[Side, ...]:
        return (self.ours, *self.others, *(self.without_bf16 or ()))


def matmul_rows(shape: str, target: float, aligned: bool) -> list[Row]:
    dims = shape.replace("x", " ")
    m, k, n = map(int, dims.split())
    ours = {t: Side(f"npu {t}", "npu", f"matmul {t} plain {dims}") for t in ["f16", "bf16"]}
    onednn = {t: Side(f"oneDNN {t}", "onednn", f"matmul {t} plain {dims}")
              for t in ["f32", "f16", "bf16"]}
    blas = Side("OpenBLAS f32", "openblas", f"matmul f32 plain {dims}")
    peers = (*onednn.values(), blas)
    name = f"matmul {shape}"
    rows = [Row(f"{name} f16", ours["f16"], peers, target),
            Row(f"{name} bf16", ours["bf16"], peers if m <= 16 else (onednn["bf16"],), target,
                without_bf16=peers)]
    if m > 16:
        rows.append(Row(f"{name} f16, without bf16 peers", ours["f16"],
                        (onednn["f32"], onednn["f16"], blas), target, without_bf16=()))
    if shape == "512x1024x1024":
        rows.append(Row(f"{name} f16, OpenBLAS alone", ours["f16"], (blas,), 1))
    if aligned:
        peak = Side("FMA peak", "limits", f"fma f32 - {1 << 30}", units=(1 << 30) / (m * k * n))
        rows.append(Row(f"{name} f16, peak", ours["f16"], (peak,), 0.85))
    for t, plain in ours.items():
        transposed = Side(f"npu {t} transposed", "npu", f"matmul {t} transposed {dims}")
        rows.append(Row(f"{name} {t} transposed", transposed, (plain,), 0.85))
    if shape == "1024x4096x4096":
        guest = Side("guest", "npu", ours["f16"].work, "vhost-user")
        rows.append(Row(f"{name} f16, vhost-user guest", guest, (ours["f16"],), 0.9))
    return rows


def versus(name: str, work: str, others: tuple[Side, ...], target: float) -> list[Row]:
    return [Row(name, Side("npu", "npu", work), others, target)]


def onednn_norm(name: str, work: str, target: float = 1) -> list[Row]:
    return versus(name, work, (Side("oneDNN", "onednn", work),), target)


def tenfold(name: str, work: str, rows: int, rest: str) -> list[Row]:
    return [Row(f"{name} with 10× the rows",
                Side("large", "npu", f"{work} {10 * rows} {rest}", units=10, shows_memory=True),
                (Side("1×", "npu", f"{work} {rows} {rest}", shows_memory=True),), None)]


def submit_rows(guest: str) -> list[Row]:
    place = f"{guest} guest" if guest else "embedded"
    rows = []
    if guest != "vhost-user":
        futex = (Side("futex round trip", "futex", "futex - -", guest),)
        small = Side("with 2 buffers", "npu", "jobs f32 - 1 1", guest)
        rows += [Row(f"empty job, {place}",
                     Side("empty", "npu", "jobs f32 - 0 1", guest), futex, 0.5),
                 Row(f"job of one small command, {place}", small, futex, None),
                 Row(f"the same beside 10,000 buffers, {place}",
                     Side("crowded", "npu", "jobs f32 - 1 1 10000", guest), (small,), None)]
    if guest:
        rows.append(Row(f"empty jobs by 32, {place}",
                        Side("io_uring", "npu", "jobs f32 - 0 32", guest, 32),
                        (Side("blocking ioctls", "ioctl", "jobs - -", guest),), 4))
    return rows


def groups() -> list[list[Row]]:
    """The sides of a group take turns."""
    read = (Side("read bandwidth", "limits", f"read - - {512 * MIB}", units=16),)
    copy = (Side("memcpy", "limits", f"copy - - {32 * MIB}"),
            Side("streaming copy", "limits", f"stream - - {32 * MIB}"))
    return [
        matmul_rows("1x4096x4096", 1.5, False),
        [row for t in ["f16", "bf16"] for row in
         versus(f"matmul 1x4096x4096 {t}, 512 MiB", f"matmul {t} plain 1 4096 4096 16", read, 0.9)],
        matmul_rows("16x4096x4096", 1.15, False),
        *(matmul_rows(s, 1, True) for s in ["128x768x3072", "512x1024x1024", "1024x4096x4096"]),
        matmul_rows("127x1001x1003", 1, False),
        *(onednn_norm(f"{kind} norm {rows}x{cols} f32", f"{kind} f32 - {rows} {cols}")
          for kind in ["layer", "rms"] for rows, cols in [(4096, 4096), (128, 768)]),
        onednn_norm("batch norm 32x64x56x56 f32 NHWC", "batch f32 nhwc 32 64 56 56"),
        onednn_norm("batch norm 32x64x56x56 f32 NCHW", "batch f32 nchw 32 64 56 56", 2),
        versus("pad 4096x4095 f16", "pad f16 - 4096 4095", copy, 0.85)
        + versus("ND to NZ 4096x4096 f16", "pack f16 - 4096 4096", copy, 0.85),
        tenfold("matmul 512x1024x1024 f16", "matmul f16 plain", 512, "1024 1024"),
        tenfold("layer norm 4096x4096 f32", "layer f32 -", 4096, "4096"),
        tenfold("pad 4096x4095 f16", "pad f16 -", 4096, "4095"),
        *map(submit_rows, ["", "kernel", "vhost-user"]),
        [Row("a new buffer of 100 commands, a command",
             Side("new", "npu", "jobs f32 fresh 100 1", units=100),
             (Side("replay", "npu", "jobs f32 - 100 1", units=100),), 1e-6, excess=True)],
        [Row("GPT-2 decoding, a token", Side("npu-gpt2", "gpt2", "npu"),
             (Side("PyTorch f32", "gpt2", "torch"),), 2)],
    ]
