#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Measure libnpu against its peers and the machine's limits. Run it through `make bench`."""

import argparse
import contextlib
import glob
import json
import os
import re
import signal
import statistics
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import sweep
from targets import Row, Side, groups

UNSUPPORTED = 3
HEADING = "| Work | Ours | Fastest other | Speed | Target |\n|---|---|---|---|---|"
HERE = os.path.dirname(os.path.abspath(__file__))


class Process:
    """A side, stopped outside its turn so that none of its threads spins in another's."""

    def __init__(self, side: Side, command: list[str]) -> None:
        self.side = side
        self.seconds: list[float] = []
        self.checksum = ""
        self.peak_mib = 0
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                      text=True, bufsize=1)

    def signal(self, number: int) -> None:
        # An idle guest sleeps by itself, and its driver would take a stop for a dead device.
        if not self.side.guest:
            self.child.send_signal(number)

    def answer(self) -> list[str]:
        assert self.child.stdout
        words: list[str] = self.child.stdout.readline().split()
        if not words and self.child.wait() != UNSUPPORTED:
            sys.exit(f"bench: {self.side.label} failed on: {self.side.work}")
        self.signal(signal.SIGSTOP)
        return words

    def take_turn(self, length: float) -> None:
        self.signal(signal.SIGCONT)
        print(length, file=self.child.stdin)
        seconds, *checksum = self.answer()
        self.seconds.append(float(seconds) / self.side.units)
        self.checksum = "".join(checksum)
        with open(f"/proc/{self.child.pid}/status") as status:
            self.peak_mib = int(re.findall(r"VmHWM:\s*(\d+)", status.read())[0]) >> 10

    def close(self) -> None:
        self.signal(signal.SIGCONT)
        self.child.communicate()


def llama_command(side: Side) -> list[str] | None:
    folder = os.environ.get("NPU_LLAMA")
    if not folder:
        return None
    libraries = [*glob.glob(f"{folder}/lib/*/site-packages/lib"), "lib/compat/acl/.libs"]
    return ["env", f"LD_LIBRARY_PATH={':'.join(libraries)}", f"{folder}/bin/python",
            os.path.join(HERE, "llama_side.py"), folder, *side.work.split()]


def command_of(side: Side, args: argparse.Namespace) -> list[str] | None:
    """None if that side is not available here."""
    if side.program == "gpt2":
        model, python = os.environ.get("NPU_GPT2_MODEL"), os.environ.get("NPU_REFERENCE_PYTHON")
        if not model or not python:
            return None
        return [python, os.path.join(HERE, "gpt2_side.py"),
                "torch" if side.work == "torch" else "bin/npu-gpt2", model]
    if side.program == "llama":
        return llama_command(side)
    if side.program == "onnx":
        python = os.environ.get("NPU_ONNX_PYTHON")
        if not python or not os.environ.get("NPU_ONNX_MODELS"):
            return None
        return [python, os.path.join(HERE, "onnx_side.py"), *side.work.split()]
    path = os.path.abspath(f"tools/bench/side-{side.program}")
    if not os.path.exists(path) or (side.guest and args.no_guest):
        return None
    guest = ["bin/npu-vm", "--backend", side.guest, "--cpus", "2", "--"] if side.guest else []
    return [*guest, path, *side.work.split()]


def measure(rows: list[Row], args: argparse.Namespace) -> dict[Side, Process]:
    commands = {side: command_of(side, args) for row in rows for side in row.sides()}
    with contextlib.ExitStack() as stack:
        # They all set their work up at once, and no turn starts before the last is ready.
        started = [stack.enter_context(contextlib.closing(Process(side, command)))
                   for side, command in commands.items() if command]
        processes = [process for process in started if process.answer()]
        for number in range(args.rounds):
            for process in processes[::-1 if number % 2 else 1]:
                process.take_turn(args.turn / 1000)
    if len({process.checksum for process in processes}) > 1:
        sys.exit(f"bench: the sides of \"{rows[0].name}\" gave different results")
    return {process.side: process for process in processes}


def summary(process: Process) -> dict[str, Any]:
    middle = statistics.median(process.seconds)
    low, _, high = statistics.quantiles(process.seconds, method="inclusive")
    memory = {"peak_mib": process.peak_mib} if process.side.shows_memory else {}
    return {"label": process.side.label, "seconds": middle, "spread": (high - low) / middle,
            **memory}


def select(args: argparse.Namespace) -> list[list[Row]]:
    if args.sweep:
        return [[row] for row in sweep.draw(args.seed, args.only, args.sweep)]
    chosen = ([row for row in group if re.search(args.only, row.name)] for group in groups())
    return [rows for rows in chosen if rows]


def results(selected: list[list[Row]], args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    for rows in selected:
        done = measure(rows, args)
        for row in rows:
            sides = row.others
            if row.without_bf16 and not any(side in done for side in sides):
                sides = row.without_bf16
            others = sorted((summary(done[side]) for side in sides if side in done),
                            key=lambda other: float(other["seconds"]))
            result: dict[str, Any] = {"name": row.name, "target": row.target, "others": others}
            if row.ours in done and others:
                result["ours"] = summary(done[row.ours])
                ours, best = result["ours"]["seconds"], others[0]["seconds"]
                result["excess" if row.excess else "ratio"] = \
                    ours - best if row.excess else best / ours
                if row.target:
                    result["met"] = ours - best <= row.target if row.excess else \
                        best / ours >= row.target
            yield result


def duration(side: dict[str, Any]) -> str:
    seconds = side["seconds"]
    time = f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"
    memory = f", {side['peak_mib']} MiB" if "peak_mib" in side else ""
    return f"{side['label']}: {time} ±{side['spread'] / 2:.0%}{memory}"


def table_line(result: dict[str, Any]) -> str:
    if "ours" not in result:
        return f"| {result['name']} | not measured: a side is missing | | | |"
    other, target = result["others"][0], result["target"]
    if "excess" in result:
        got, wanted = f"{result['excess'] * 1e6:+.2f} µs", f"+{target * 1e6:g} µs"
    else:
        got, wanted = f"{result['ratio']:.2f}×", f"{target:.3g}×" if target else "none"
    return (f"| {result['name']} | {duration(result['ours'])} | {duration(other)} | {got} | "
            f"{wanted}{'' if result.get('met', 1) else ', missed'} |")


def print_worst(rows: list[dict[str, Any]]) -> None:
    measured = sorted((row for row in rows if "ratio" in row), key=lambda row: float(row["ratio"]))
    if not measured:
        sys.exit("bench: the sweep needs oneDNN: configure with --with-onednn=PREFIX")
    print(f"\nThe worst:\n\n{HEADING}")
    for row in measured[:10]:
        print(table_line(row))
    mean = statistics.geometric_mean(row["ratio"] for row in measured)
    print(f"\nGeometric mean of {len(measured)} cases: {mean:.2f}×")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows that match")
    parser.add_argument("--sweep", type=int, nargs="?", const=200, default=0, metavar="COUNT",
                        help="instead of the table, COUNT random cases (200) against oneDNN")
    parser.add_argument("--seed", type=int, default=1, help="of the sweep")
    parser.add_argument("--rounds", type=int, help="the turns of each side (9; in a sweep, 5)")
    parser.add_argument("--turn", type=float, metavar="MS",
                        help="the length of a turn (200; in a sweep, 40)")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--no-guest", metavar="REASON", help="leave out what runs in a guest")
    args = parser.parse_args()
    if args.rounds is None:
        args.rounds = 5 if args.sweep else 9
    if args.turn is None:
        args.turn = 40 if args.sweep else 200
    if args.rounds < 2 or args.threads < 1 or args.turn <= 0 or args.sweep < 0:
        parser.error("it takes at least 2 rounds, and a positive --threads, --turn and --sweep")
    return args


def main() -> None:
    args = parse_arguments()
    selected = select(args)
    if not selected:
        sys.exit(f"bench: no row matches {args.only}")
    for name in ["NPU_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"]:
        os.environ[name] = str(args.threads)
    os.environ["NPU_DEVICE"] = "embedded"
    if args.json:
        rows = list(results(selected, args))
        print(json.dumps({"threads": args.threads, "rows": rows}, indent=1))
        return
    print(HEADING)
    rows = []
    for result in results(selected, args):
        print(table_line(result), flush=True)
        rows.append(result)
    if args.sweep:
        print_worst(rows)


if __name__ == "__main__":
    main()
