# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The command line, its documentation, and the commands that take no tensors."""

import json
import os
import re
import struct
import subprocess

import ktap
from rig import Case, read, write

COMMANDS = ["info", "demo", "nz", "matmul", "pad", "norm", "top", "dump"]
SOURCE = os.environ["NPU_SRCDIR"]


def complete(*words):
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE=$*; '
              'COMP_POINT=${#COMP_LINE}; spec=($(complete -p "$1")); "${spec[-2]}"; '
              'echo "${COMPREPLY[@]}"')
    return subprocess.check_output(["bash", "-c", script,
                                    f"{SOURCE}/tools/npu/completion/{words[0]}", *words],
                                   text=True).split()


class Usage(Case):
    def test_help_manual_and_completion_know_every_option(self):
        overview = self.ok("--help").decode()
        manual = read(f"{SOURCE}/tools/npu/npu.1").decode().replace("\\-", "-")
        self.assertEqual(complete("npu", ""), COMMANDS)
        for command in COMMANDS:
            text = self.ok(f"{command} --help").decode()
            self.assertIn(f"\n  {command} ", overview)
            self.assertRegex(text, f"(?s)^Usage: npu {command}.*Examples:.*npu {command}")
            options = set(re.findall(r"--[a-z][a-z-]*", text.split("Examples:")[0]))
            self.assertEqual(set(complete("npu", command, "--")), options | {"--help"})
            for option in options:
                self.assertIn(option, manual)

    def test_values_are_completed(self):
        self.assertEqual(complete("npu", "norm", "--mode", "g"), ["group"])
        self.assertEqual(complete("npu-vm", "--backend", "v"), ["vhost-user"])

    def test_the_version_is_printed(self):
        self.assertRegex(self.ok("--version"), rb"^npu \d+\.\d+\.\d+\n$")

    def test_options_may_be_attached_and_come_first(self):
        self.given("-x.npy", 1, 7, dtype="f4")
        self.ok("pad --value=-3 -oy.npy -- -x.npy")
        self.assertEqual(read("y.npy")[-4:], struct.pack("<f", -3))

    def test_usage_errors_name_the_argument(self):
        for line, word in [("", "Usage"), ("frob", "frob"), ("--frob", "--frob"),
                           ("demo x", "'x'"), ("info --json=1", "--json"), ("nz x", "-o"),
                           ("nz -o y", "IN"), ("matmul a -o y", "B"), ("nz x -o", "-o"),
                           ("nz x -o --dtype f16", "-o"), ("nz x -o y -o z", "twice"),
                           ("nz x -o y --dtype f32", "f32"), ("nz x -o y --unpack 3", "--unpack"),
                           ("nz x -o y --unpack 3x-1", "--unpack"), ("nz x -o y --n 3", "--n"),
                           ("matmul a b -o y --n -1", "--n"), ("pad x -o y --dtype f16", "--dtype"),
                           ("pad x -o y --value 1.5", "--value"),
                           ("pad x -o y --left -1", "--left"),
                           ("pad x -o y --value 2147483648", "--value"), ("norm x -o y", "--mode"),
                           ("norm x -o y --mode l2", "l2"), ("top -d 0", "--interval"),
                           ("norm x -o y --mode rms --eps -1", "--eps"),
                           ("norm x -o y --mode rms --eps nan", "--eps"),
                           ("norm x -o y --mode rms --eps 1e-60", "--eps"),
                           ("norm x -o y --mode layer --mean out.npy", "--mean")]:
            self.assertEqual(self.refused(2, line, word).stdout, b"")


class Device(Case):
    def test_info_follows_the_environment(self):
        env = {"NPU_DEVICE": "embedded", "NPU_THREADS": "3", "NPU_ISA": "generic",
               "NPU_TIMEOUT_MS": "250"}
        info = json.loads(self.ok("info --json", env=env))
        want = dict(backend="embedded", submit="direct", isa="generic", threads=3, timeout_ms=250)
        self.assertEqual({key: info[key] for key in want}, want)
        self.assertNotIn("embedded", info["other_devices"])
        self.assertRegex(self.ok("info", env=env), rb"(?s)time-out +250 ms.*max buffers.*other dev")

    def test_a_missing_device_is_an_error(self):
        self.refused(1, "info", "no-node", env={"NPU_DEVICE": os.path.abspath("no-node")})

    def test_a_trace_is_json_with_each_command_inside_its_job(self):
        self.ok("demo", env={"NPU_TRACE": "trace.json"})
        spans = [e for e in json.loads(read("trace.json"))["traceEvents"] if e["ph"] == "X"]
        jobs = {e["args"]["job"]: e for e in spans if e["name"] == "job"}
        commands = [e for e in spans if e["cat"] == "command"]
        self.assertLessEqual({"copy", "pad", "matmul", "norm"}, {e["name"] for e in commands})
        for span in commands:
            job = jobs[span["args"]["job"]]
            self.assertEqual((span["pid"], span["tid"]), (job["pid"], job["tid"]))
            self.assertLessEqual(job["ts"], span["ts"])
            self.assertLessEqual(round(span["ts"] - job["ts"] + span["dur"] - job["dur"], 2), 0)

    def test_a_failed_demo_does_not_pass(self):
        self.assertNotIn(b"PASS", self.refused(1, "demo", env={"NPU_FAULT": "error@1"}).stdout)

    def test_top_is_plain_and_ends_off_a_terminal(self):
        for flags, tables in [("", 1), ("-n 3", 3)]:
            done = self.call(f"top -d 0.01 {flags}")
            self.assertEqual((done.returncode, done.stdout.count(b"BUSY%")), (0, tables))
            self.assertNotIn(b"\033", done.stdout)


def tensor(slot, dtype, dims, strides, layout=0, offset=0):
    rest = [0] * (8 - len(dims))
    return struct.pack("<HBBB3xQ16Q", slot, dtype, layout, len(dims), offset, *dims, *rest,
                       *strides, *rest)


def command(opcode, body):
    return struct.pack("<II", opcode, 8 + len(body)) + body


def dump(commands, version=1, header_size=64):
    return struct.pack("<8s6IQ2I16s", b"NPUDUMP", version, header_size, 1, len(commands), 77, 2,
                       9, 110, 1, b"app\033[2J") + commands


STAMP = command(3, tensor(0, 12, [], []))
MATMUL = command(5, struct.pack("<IIHBBfQ16x", 2, 0, 0, 0, 1, 0.5, 0) +
                 tensor(1, 1, [3, 5], [5, 1], offset=64) + tensor(2, 1, [5, 7], [0, 0], 1) +
                 bytes(2 * 144) + tensor(3, 3, [3, 7], [7, 1]))


class Dump(Case):
    def test_commands_are_decoded_and_the_failed_one_marked(self):
        text = self.ok("dump -", input=dump(STAMP + MATMUL + command(99, b"1234"))).decode()
        self.assertEqual([" ".join(line.split()) for line in text.splitlines()], [
            "process app?[2J (pid 77)", "job 9 on queue 2", "result ETIMEDOUT at command 1", "",
            "0 timestamp", "dst slot 0+0 u64[] ND", "=> 1 matmul (failed here)",
            "a slot 1+64 f16[3,5] ND strides [5,1]", "b slot 2+0 f16[5,7] NZ",
            "out slot 3+0 f32[3,7] ND strides [7,1]", "alpha 0.5", "activation gelu",
            "2 unknown-opcode-99"])

    def test_damage_is_reported_after_what_is_sound(self):
        for data, word, sound in [(b"", "not an npu dump", b""), (dump(b"")[:30], "truncated", b""),
                                  (dump(STAMP, version=2), "version", b""),
                                  (dump(STAMP, header_size=2**32 - 1), "damaged", b""),
                                  (dump(STAMP + MATMUL)[:-1], "truncated", b"timestamp"),
                                  (dump(STAMP + bytes(8)), "impossible size", b"timestamp"),
                                  (dump(STAMP + bytes(3)), "cut short", b"timestamp"),
                                  (dump(command(5, bytes(8))), "too short", b"matmul")]:
            write("saved", data)
            self.assertIn(sound, self.refused(1, "dump saved", "saved", word).stdout)


ktap.main()
