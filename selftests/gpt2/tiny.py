# SPDX-License-Identifier: GPL-2.0 OR MIT
"""npu-gpt2 on a small random model of irregular sizes, against NumPy in double precision."""

import json
import os
import pathlib
import struct
import subprocess
import tempfile
import unittest

import ktap
import numpy as np

WIDTH, HEADS, HIDDEN, BLOCKS, CONTEXT = 42, 3, 70, 2, 37
PRINTABLE = [b for b in range(256) if 32 < b < 127 or (b > 160 and b != 173)]
BYTES = PRINTABLE + [b for b in range(256) if b not in PRINTABLE]
ALPHABET = [chr(b if b in PRINTABLE else 256 + i - len(PRINTABLE)) for i, b in enumerate(BYTES)]
MERGES = ["h e", "Ġ t", "Ġt he", "a a"]
VOCABULARY = ALPHABET + [m.replace(" ", "") for m in MERGES] + ["<|endoftext|>"]
TEXTS = [bytes([b]) for b in BYTES] + [b"he", b" t", b" the", b"aa"]


def random_weights():
    rng = np.random.default_rng(7)
    shapes = {"wte.weight": (len(VOCABULARY), WIDTH), "wpe.weight": (CONTEXT, WIDTH)}
    layers = {"ln_f": (WIDTH,)}
    for i in range(BLOCKS):
        layers |= {f"h.{i}.ln_1": (WIDTH,), f"h.{i}.ln_2": (WIDTH,),
                   f"h.{i}.attn.c_attn": (WIDTH, 3 * WIDTH), f"h.{i}.attn.c_proj": (WIDTH, WIDTH),
                   f"h.{i}.mlp.c_fc": (WIDTH, HIDDEN), f"h.{i}.mlp.c_proj": (HIDDEN, WIDTH)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    # Exact in f16, so that packing rounds nothing.
    return {name: (rng.normal(0, 0.3, shape) + ("ln_" in name and "weight" in name))
            .astype(np.float16).astype(np.float64) for name, shape in shapes.items()}


WEIGHTS = random_weights()


def logits_of(ids):
    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-3)
        return x * WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]

    def linear(x, name):
        return x @ WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]

    x = WEIGHTS["wte.weight"][ids] + WEIGHTS["wpe.weight"][:len(ids)]
    for i in range(BLOCKS):
        qkv = linear(norm(x, f"h.{i}.ln_1"), f"h.{i}.attn.c_attn")
        q, k, v = qkv.reshape(len(ids), 3, HEADS, -1).transpose(1, 2, 0, 3)
        weights = np.tril(np.exp(q @ k.transpose(0, 2, 1) / np.sqrt(WIDTH / HEADS)))
        mixed = (weights / weights.sum(-1, keepdims=True) @ v).transpose(1, 0, 2)
        x = x + linear(mixed.reshape(len(ids), WIDTH), f"h.{i}.attn.c_proj")
        y = linear(norm(x, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc")
        y = y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y ** 3)))
        x = x + linear(y, f"h.{i}.mlp.c_proj")
    return norm(x[-1], "ln_f") @ WEIGHTS["wte.weight"].T


class Tiny(unittest.TestCase):
    def setUp(self):
        self.dir = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write_config()
        self.write_weights(WEIGHTS)
        (self.dir / "vocab.json").write_text(json.dumps({t: i for i, t in enumerate(VOCABULARY)}))
        (self.dir / "merges.txt").write_bytes("\n".join(["#version: 0.2", *MERGES, ""]).encode())

    def write_config(self, **changes):
        (self.dir / "config.json").write_text(json.dumps({
            "model_type": "gpt2", "n_embd": WIDTH, "n_head": HEADS, "n_inner": HIDDEN,
            "n_layer": BLOCKS, "n_positions": CONTEXT, "vocab_size": len(VOCABULARY),
            "layer_norm_epsilon": 1e-3, **changes}))

    def write_weights(self, weights, prefix="", dtype="F32"):
        header, data = {}, b""
        for name, array in weights.items():
            raw = array.astype({"F32": "<f4", "F16": "<f2"}[dtype]).tobytes()
            header[prefix + name] = {"dtype": dtype, "shape": array.shape,
                                     "data_offsets": [len(data), len(data) + len(raw)]}
            data += raw
        text = json.dumps(header).encode()
        (self.dir / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)

    def gpt2(self, *args, status=0, **env):
        run = subprocess.run(["npu-gpt2", self.dir, *args], capture_output=True,
                             env={**os.environ, **env})
        self.assertEqual(run.returncode, status, run.stderr)
        return run

    def ids(self, prompt):
        return [int(i) for i in self.gpt2(prompt, "--token-ids").stdout.split()]

    def refused(self, cause, *args, status=1, **env):
        self.assertIn(cause, self.gpt2(*args or ["hi"], status=status, **env).stderr.decode())

    def test_logits_match_for_every_naming_type_and_length(self):
        for prefix, dtype, prompt in [("", "F32", "x"), ("transformer.", "F16", "in the é"),
                                      ("", "F32", "z" * CONTEXT)]:
            self.write_weights(WEIGHTS, prefix, dtype)
            self.gpt2(prompt, "--tokens", "0", "--logits", self.dir / "out.npy")
            np.testing.assert_allclose(np.load(self.dir / "out.npy"), logits_of(self.ids(prompt)),
                                       rtol=0, atol=1e-4)

    def test_cached_decoding_matches_recomputing_until_the_context_is_full(self):
        ids = self.ids("on the way")
        while len(ids) <= CONTEXT:
            ids.append(int(logits_of(ids).argmax()))
        run = self.gpt2("on the way", "--tokens", "999")
        self.assertEqual(run.stdout, b"".join(TEXTS[i] for i in ids) + b"\n")
        self.assertRegex(run.stderr.decode(), r"(?s)loading: 100%.*is full.*tokens a second")

    def test_decoding_stops_at_the_count_or_the_end_token(self):
        first = int(logits_of(self.ids("ab")).argmax())
        self.assertEqual(self.gpt2("ab", "--tokens", "1").stdout, b"ab" + TEXTS[first] + b"\n")
        self.write_config(eos_token_id=first)
        self.assertEqual(self.gpt2("ab").stdout, b"ab\n")

    def test_an_empty_prompt_starts_from_the_end_token(self):
        self.gpt2("", "--logits", self.dir / "out.npy")
        np.testing.assert_allclose(np.load(self.dir / "out.npy"), logits_of([len(TEXTS)]),
                                   rtol=0, atol=1e-4)

    def test_each_token_is_one_job(self):
        loading = len(WEIGHTS)
        self.gpt2("ab", "--tokens", "3", NPU_FAULT=f"error@{loading + 4}")
        self.refused("job", "ab", "--tokens", "3", NPU_FAULT=f"error@{loading + 3}")

    def test_merges_apply_by_rank_then_from_the_left_in_any_line_ending(self):
        wanted = [VOCABULARY.index(t) for t in ["aa", "a", "Ġthe", "<|endoftext|>", "Ġ"]]
        self.assertEqual(self.ids("aaa the<|endoftext|> "), wanted)
        for end in ["\r\n", "\r", " \n \n"]:
            text = "\ufeff" + end.join(["#version: 0.2", *MERGES])
            (self.dir / "merges.txt").write_bytes(text.encode())
            self.assertEqual(self.ids("aaa the<|endoftext|> "), wanted)

    def test_a_config_may_have_a_byte_order_mark_and_whole_numbers_with_a_point(self):
        wanted = self.gpt2("ab").stdout
        self.write_config(n_head=float(HEADS))
        config = self.dir / "config.json"
        config.write_text(config.read_text(), encoding="utf-8-sig")
        self.assertEqual(self.gpt2("ab").stdout, wanted)

    def test_merges_that_are_missing_or_in_utf16_are_refused(self):
        for cause, data in [("empty", b""), ("no merges", b"#version: 0.2\n"),
                            ("UTF-8", "h e\n".encode("utf-16"))]:
            (self.dir / "merges.txt").write_bytes(data)
            self.refused(cause)

    def test_a_missing_file_is_named(self):
        for name in ["model.safetensors", "merges.txt", "vocab.json", "config.json"]:
            (self.dir / name).unlink()
            self.refused(f"{self.dir / name}: No such file")

    def test_a_config_that_cannot_be_run_is_explained(self):
        for cause, change in [('"llama"', {"model_type": "llama"}), ("n_head", {"n_head": 5}),
                              ("n_layer", {"n_layer": "2"}), ("h.2.ln_1", {"n_layer": 3}),
                              ("c_fc.weight is not 42x71", {"n_inner": 71}),
                              ('"swish"', {"activation_function": "swish"}),
                              ("attention scale", {"scale_attn_weights": False}),
                              ("layer_norm_epsilon", {"layer_norm_epsilon": "1e-3"}),
                              ("eos_token_id", {"eos_token_id": "7"}), ("n_embd", {"n_embd": 42.5}),
                              ("tie_word_embeddings", {"tie_word_embeddings": "false"}),
                              ("vocab_size", {"vocab_size": 200})]:
            self.write_config(**change)
            self.refused(cause)

    def test_a_damaged_file_is_named(self):
        for name in ["model.safetensors", "merges.txt", "vocab.json", "config.json"]:
            (self.dir / name).write_bytes((self.dir / name).read_bytes()[:-3])
            self.refused(name)

    def test_a_prompt_beyond_the_context_is_refused(self):
        self.refused(f"{CONTEXT + 1} tokens", "z" * (CONTEXT + 1))

    def test_a_prompt_that_is_not_utf8_is_refused(self):
        self.refused("not valid UTF-8, at byte 2", b"ab\xff")

    def test_mistakes_in_the_arguments_exit_with_2(self):
        self.refused("-1", "hi", "--tokens", "-1", status=2)
        self.refused("one prompt", "two", "words", status=2)
        self.refused("--colour", "hi", "--colour", status=2)


ktap.main()
