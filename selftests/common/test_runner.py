# SPDX-License-Identifier: GPL-2.0 OR MIT
"""selftests/run and ktap.py, on small programs that pass, fail, skip and crash."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import ktap

RUNNER = Path(__file__).parent.parent / "run"
PASS = "echo 1..1; echo ok 1 works"
SKIP_ALL = "echo '1..0 # SKIP no widget'; exit 4"
SKIP_EACH = "echo 1..2; echo 'ok 1 a # SKIP no widget'; echo 'ok 2 # SKIP no widget'"
SKIP_ONE = "echo 1..2; echo ok 1 a; echo 'ok 2 b # SKIP no widget'"
FAIL = "echo TAP version 13; echo 1..2; echo the cause; echo not ok 1 a; echo ok 2 b; exit 1"
UNITTEST = """
import ktap, unittest
class Absent(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise {}
    def test_a(self): pass
    def test_b(self): pass
class Present(unittest.TestCase):
    def test_c(self): pass
ktap.main()
"""


class Runner(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def program(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if name.endswith(".py") else f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return name

    def take_block(self, lines, indent):
        """Take a version line, a plan and as many results as it says, and return the results."""
        self.assertEqual(lines.pop(0), f"{indent}KTAP version 1")
        plan = re.fullmatch(rf"{indent}1\.\.(\d+)", lines.pop(0))
        self.assertTrue(plan, "the plan must follow the version line")
        results = []
        for number in range(1, int(plan[1]) + 1):
            if lines[0].startswith(f"{indent}  "):
                self.take_block(lines, f"{indent}  ")
            self.assertRegex(lines[0], rf"^{indent}(not )?ok {number} [^#]+( # .*)?$")
            results.append(lines.pop(0))
        return results

    def run_suites(self, *args, **env):
        """Check the form of the output and the exit status, and return the totals."""
        run = subprocess.run([sys.executable, RUNNER, *args], cwd=self.folder, text=True,
                             env={**os.environ, "CI": "", "NPU_TEST_TOTALS": "", **env},
                             capture_output=True)
        self.assertEqual(run.stderr, "")
        self.output = run.stdout
        lines = [line for line in run.stdout.splitlines() if not line.lstrip().startswith("#")]
        self.results = self.take_block(lines, "")
        (totals,) = lines
        failed = any(result.startswith("not") for result in self.results)
        self.assertEqual((run.returncode, " 0 failed" not in totals), (int(failed), failed))
        return totals

    def on_host(self, *scripts, **env):
        names = [self.program(f"test{i}", script) for i, script in enumerate(scripts)]
        return self.run_suites("--jobs=2", "--host", *names, **env)

    def test_skips_and_failures_are_nested_with_their_own_plans(self):
        self.assertEqual(self.on_host(SKIP_ONE, FAIL, PASS), "3 passed, 1 failed, 1 skipped")
        self.assertIn("  ok 2 b # SKIP no widget\n", self.output)
        self.assertIn("  # the cause\n  not ok 1 a\n", self.output)

    def test_a_program_that_skips_everything_is_a_skip(self):
        self.assertEqual(self.on_host(SKIP_ALL, SKIP_EACH, SKIP_EACH + "; exit 4"),
                         "0 passed, 0 failed, 5 skipped")
        for result in self.results[:3]:
            self.assertRegex(result, "^ok .* # SKIP no widget$")

    def test_a_program_that_does_not_end_cleanly_fails(self):
        for script in ["true", "echo 1..0", "echo ok 1 a", "echo 1..2; echo ok 1 a",
                       PASS + "; exit 1", PASS + "; exit 4", PASS + "; kill -9 $$",
                       SKIP_ALL.replace("exit 4", "exit 1"), SKIP_ONE + "; exit 1"]:
            with self.subTest(script):
                self.assertIn(" 1 failed", self.on_host(script))

    def test_in_ci_a_skip_fails_unless_its_reason_is_listed(self):
        self.assertEqual(self.on_host(SKIP_ALL, SKIP_ONE, CI="true"),
                         "1 passed, 2 failed, 0 skipped")
        self.assertIn("does not allow this skip: no widget", self.output)
        self.assertEqual(self.on_host(SKIP_ONE.replace("no widget", "the CPU lacks X"), CI="true"),
                         "1 passed, 0 failed, 1 skipped")

    def test_missing_guests_are_skips_and_in_ci_failures(self):
        self.assertEqual(self.run_suites("--no-guest=no QEMU"), "0 passed, 0 failed, 2 skipped")
        self.assertEqual(self.run_suites("--no-guest=no QEMU", CI="true"),
                         "0 passed, 2 failed, 0 skipped")

    def test_the_tests_of_a_class_share_the_result_of_its_set_up(self):
        test = self.program("skips.py", UNITTEST.format("unittest.SkipTest('no widget')"))
        self.assertEqual(self.run_suites("--host", test), "1 passed, 0 failed, 2 skipped")
        log = (self.folder / "selftests/logs/embedded_skips.py.log").read_text()
        self.assertEqual(len(self.take_block(log.splitlines(), "")), 3)
        test = self.program("fails.py", UNITTEST.format("OSError"))
        self.assertEqual(self.run_suites("--host", test), "1 passed, 2 failed, 0 skipped")

    def test_a_guest_that_dies_fails_the_tests_that_it_did_not_finish(self):
        self.program("bin/npu-vm", 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"')
        tests = [self.program("first", PASS), self.program("dies", "kill -9 $PPID"), "first"]
        self.assertEqual(self.run_suites("--driver", "first"), "4 passed, 0 failed, 0 skipped")
        self.assertEqual(self.run_suites("--driver", *tests), "2 passed, 6 failed, 0 skipped")

    def test_other_bits_in_another_place_are_a_failure(self):
        same = self.program("same", PASS + "; echo '# digest sum 1'")
        other = self.program("other", PASS + '; echo "# digest sum 1$NPU_THREADS"')
        self.assertEqual(self.run_suites("--native", same, other), "9 passed, 1 failed, 0 skipped")
        self.assertIn("not ok 2 other in 3 places", self.output)

    def test_the_users_settings_do_not_reach_the_tests(self):
        self.assertEqual(self.on_host(PASS + '; [ -z "$NPU_SANITIZE$NPU_ACL_SLACK$NPU_FAULT" ]',
                                      NPU_SANITIZE="1", NPU_ACL_SLACK="64", NPU_FAULT="error@1"),
                         "1 passed, 0 failed, 0 skipped")

    def test_a_report_of_the_sanitizer_fails_a_program_whose_tests_pass(self):
        test = self.program("test", PASS + '; [ -z "$NPU_SANITIZE" ] || echo npu: sanitizer: race')
        self.assertEqual(self.run_suites("--host", test), "1 passed, 0 failed, 0 skipped")
        self.assertEqual(self.run_suites("--sanitize", "--host", test),
                         "1 passed, 1 failed, 0 skipped")

    def test_programs_run_side_by_side(self):
        os.mkfifo(self.folder / "pipe")
        self.assertEqual(self.on_host(PASS + "; timeout 60 cat pipe",
                                      PASS + "; timeout 60 tee pipe"),
                         "2 passed, 0 failed, 0 skipped")

    def test_an_installation_runs_alone(self):
        script = PASS + "; mkdir busy && sleep 0.2 && rmdir busy"
        names = ["selftests/install/a", "other", "selftests/install/b"]
        self.assertEqual(self.run_suites("--jobs=3", "--host",
                                         *(self.program(name, script) for name in names)),
                         "3 passed, 0 failed, 0 skipped")


ktap.main()
