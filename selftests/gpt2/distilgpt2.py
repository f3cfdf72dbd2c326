# SPDX-License-Identifier: GPL-2.0 OR MIT
"""npu-gpt2 on distilgpt2, against transformers in the Python that NPU_REFERENCE_PYTHON names."""

import json
import os
import random
import subprocess
import tempfile
import unittest

import ktap
import numpy as np

PROMPTS = [
    "The capital of France is",
    "a",
    "def fibonacci(n):\n    if n < 2:\n        return",
    "Naïve café: 3,141.59 € — 東京は日本の 🙂 isn't it",
    "It was late in the year, and the river had begun to freeze at its edges. " * 12 + "The",
]
VARIANT = ["<|user|>say two words, or two[PAD] é<|endoftext|>x", " a\n<|user|><|user|>\tb"]
PIECES = ["'s", "'S", "'ll", "'re", "'", " ", "  ", "\n", "\r\n", "\t", "\x0b", "\x1c", "\x85",
          "\xa0", "\u180e", "\u2003", "\u200b", "\u2028", "\u3000", "\ufeff", "the", "The", "1",
          "2024", "²", "Ⅷ", "٣", "é", "e\u0301", "ß", "漢字", "한", "🙂", "👩‍👩‍👧", "!", "...", "_",
          "<|endoftext|>", "<|endoftext", "-"]


def texts():
    rng = random.Random(4)
    mixed = ["".join(rng.choices(PIECES, k=4000)) for _ in range(3)]
    # An apostrophe splits differently behind a letter or number than behind anything else.
    codes = [c for c in [*range(1, 0x34000), *range(0x34000, 0x110000, 257)]
             if not 0xd800 <= c < 0xe000]
    every = ["".join(f"{chr(c)}'s" for c in codes[i:i + 20000])
             for i in range(0, len(codes), 20000)]
    return ["", " ", "a" * 1001, *PROMPTS, *mixed, *every]


class Distilgpt2(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.texts = texts()
        request = {"prompts": PROMPTS, "texts": cls.texts, "variant": VARIANT,
                   "scratch": cls.enterClassContext(tempfile.TemporaryDirectory())}
        run = subprocess.run([os.environ.get("NPU_REFERENCE_PYTHON") or "python3",
                              os.path.join(os.path.dirname(__file__), "reference.py")],
                             input=json.dumps(request), capture_output=True, text=True)
        if run.returncode == 3:
            raise unittest.SkipTest(run.stdout.strip())
        assert not run.returncode, run.stderr
        cls.reference, cls.variant = json.loads(run.stdout)

    def gpt2(self, prompt, *options, guest=(), folder=None):
        folder = folder or self.reference["folder"]
        run = subprocess.run([*guest, "npu-gpt2", *options, "--", folder, prompt],
                             capture_output=True, env={**os.environ, "NPU_DEVICE": "embedded"})
        self.assertEqual(run.returncode, 0, run.stderr)
        return run.stdout

    def test_any_text_tokenizes_as_in_transformers(self):
        for text, wanted in zip(self.texts, self.reference["ids"], strict=True):
            got = [int(i) for i in self.gpt2(text, "--token-ids").split()]
            same = len(os.path.commonprefix([got, wanted]))
            self.assertEqual(got[same:same + 8], wanted[same:same + 8], f"{text[:9]!r}, at {same}")

    def test_logits_are_within_half_a_percent_with_the_same_top_token(self):
        for prompt, wanted in zip(PROMPTS, map(np.array, self.reference["logits"]), strict=True):
            with tempfile.TemporaryDirectory() as folder:
                self.gpt2(prompt, "--tokens", "0", "--logits", f"{folder}/logits.npy")
                got = np.load(f"{folder}/logits.npy")
            error = np.abs(got - wanted).max() / np.ptp(wanted)
            print(f"# largest error: {error:.3%} of the range")
            self.assertLessEqual(error, 0.005)
            self.assertEqual(got.argmax(), wanted.argmax())

    def test_the_text_is_that_of_transformers(self):
        for prompt, wanted in [(PROMPTS[0], self.reference), (VARIANT[0], self.variant)]:
            self.assertEqual(self.gpt2(prompt, "--tokens", "12", folder=wanted["folder"]).decode(),
                             prompt + wanted["continuation"] + "\n")

    def test_a_folder_that_transformers_saves_tokenizes_alike(self):
        for text, wanted in zip(VARIANT, self.variant["ids"], strict=True):
            got = self.gpt2(text, "--token-ids", folder=self.variant["folder"])
            self.assertEqual([int(i) for i in got.split()], wanted)

    def test_a_guest_prints_the_same_text(self):
        text = self.gpt2(PROMPTS[0], "--tokens", "24")
        self.assertGreater(len(text), len(PROMPTS[0]) + 24)
        self.assertEqual(self.gpt2(PROMPTS[0], "--tokens", "24", guest=["npu-vm", "--"]), text)


ktap.main()
