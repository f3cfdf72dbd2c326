# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Run a module's unittest cases, or those named in the arguments, and print KTAP."""

import sys
import unittest


class Result(unittest.TestResult):
    """One line a test, however many subtests it has; and one for a failed fixture."""

    def __init__(self):
        super().__init__()
        self.number = 0

    def report(self, test, problems, skip=None):
        self.number += 1
        for source, text in problems:
            for line in f"{source}\n{text}".splitlines():
                print(f"# {line}")
        name = test.id().removeprefix("__main__.")
        directive = f" # SKIP {skip}" if skip and not problems else ""
        print(f"{'not ok' if problems else 'ok'} {self.number} {name}{directive}", flush=True)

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
            self.report(test, self.errors[-1:])

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        if not isinstance(test, unittest.TestCase):
            self.report(test, [], reason)


def main():
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{name}*" for name in sys.argv[1:]] or None
    result = Result()
    print("KTAP version 1", flush=True)
    loader.loadTestsFromModule(sys.modules["__main__"]).run(result)
    print(f"1..{result.number}")
    sys.exit(0 if result.wasSuccessful() else 1)
