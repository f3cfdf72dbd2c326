# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Run a module's unittest cases, or those named in the arguments, and print KTAP."""

import sys
import unittest


def print_problems(problems):
    for source, text in problems:
        for line in f"{source}\n{text}".splitlines():
            print(f"# {line}")


class Result(unittest.TestResult):
    """One line for each test, however many subtests it has."""

    def __init__(self, tests):
        super().__init__()
        self.unreported = list(tests)
        self.number = 0

    def report(self, test, problems, skip=None):
        self.number += 1
        self.unreported.remove(test)
        print_problems(problems)
        name = test.id().removeprefix("__main__.")
        directive = f" # SKIP {skip}" if skip and not problems else ""
        print(f"{'not ok' if problems else 'ok'} {self.number} {name}{directive}", flush=True)

    def report_fixture(self, fixture, problems, skip=None):
        """A class's or module's set-up failed or skipped, and its tests share that result."""
        print_problems(problems)
        # The id is, for example, "setUpClass (__main__.Name)".
        scope = fixture.id().partition("(")[2].removesuffix(")") + "."
        for test in [test for test in self.unreported if test.id().startswith(scope)]:
            self.report(test, [(fixture, "failed")] if problems else [], skip)

    def startTest(self, test):
        super().startTest(test)
        self.before = len(self.errors), len(self.failures), len(self.skipped)

    def stopTest(self, test):
        errors, failures, skipped = self.before
        skip = self.skipped[-1][1] if len(self.skipped) > skipped else None
        self.report(test, self.errors[errors:] + self.failures[failures:], skip)

    def addError(self, test, err):
        super().addError(test, err)
        if not isinstance(test, unittest.TestCase):
            self.report_fixture(test, self.errors[-1:])

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        if not isinstance(test, unittest.TestCase):
            self.report_fixture(test, [], reason)


def main():
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{name}*" for name in sys.argv[1:]] or None
    suite = loader.loadTestsFromModule(sys.modules["__main__"])
    result = Result(test for tests_of_class in suite for test in tests_of_class)
    print(f"KTAP version 1\n1..{suite.countTestCases()}", flush=True)
    suite.run(result)
    sys.exit(0 if result.wasSuccessful() else 1)
