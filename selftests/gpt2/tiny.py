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


def logits_of(ids, head=WEIGHTS["wte.weight"]):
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
    return norm(x[-1], "ln_f") @ head.T


def printed(ids):
    return b"".join(TEXTS[i] for i in ids).decode(errors="replace").encode() + b"\n"


def pipeline(**changes):
    """The contents of tokenizer.json."""
    level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
    return {"normalizer": None, "pre_tokenizer": level, "post_processor": level, "decoder": level,
            "model": {"type": "BPE", "vocab": {t: i for i, t in enumerate(VOCABULARY)},
                      "merges": [merge.split() for merge in MERGES]}, **changes}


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

    def write_weights(self, weights, prefix="", dtype="F32", file="model.safetensors"):
        header, data = {}, b""
        for name, array in weights.items():
            raw = array.astype({"F32": "<f4", "F16": "<f2"}[dtype]).tobytes()
            header[prefix + name] = {"dtype": dtype, "shape": array.shape,
                                     "data_offsets": [len(data), len(data) + len(raw)]}
            data += raw
        text = json.dumps(header).encode()
        (self.dir / file).write_bytes(struct.pack("<Q", len(text)) + text + data)

    def write_json(self, name, value):
        """As an editor on Windows would save it."""
        (self.dir / name).write_text(json.dumps(value, indent=1), "utf-8-sig", newline="\r\n")

    def write_script(self, ids):
        """Make a model whose likeliest token after position p is ids[p]."""
        tokens = np.random.default_rng(1).choice([-1.0, 1.0], (len(VOCABULARY), WIDTH))
        self.write_weights({name: 0 * array for name, array in WEIGHTS.items()} | {
            "wte.weight": 0 * tokens, "lm_head.weight": tokens, "ln_f.weight": np.ones(WIDTH),
            "wpe.weight": tokens[np.resize(ids, CONTEXT)]})

    def check_logits(self, **options):
        self.gpt2("ab", "--tokens", "0", "--logits", self.dir / "out.npy")
        np.testing.assert_allclose(np.load(self.dir / "out.npy"),
                                   logits_of(self.ids("ab"), **options), rtol=0, atol=1e-4)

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
        self.assertEqual(run.stdout, printed(ids))
        self.assertRegex(run.stderr.decode(), r"(?s)loading: 100%.*is full.*tokens a second")

    def test_decoding_stops_at_the_count_or_the_end_token(self):
        first = int(logits_of(self.ids("ab")).argmax())
        self.assertEqual(self.gpt2("ab", "--tokens", "1").stdout, b"ab" + printed([first]))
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
                              ("scale_attn_weights", {"scale_attn_weights": False}),
                              ("layer_norm_epsilon", {"layer_norm_epsilon": "1e-3"}),
                              ("eos_token_id", {"eos_token_id": "7"}), ("n_embd", {"n_embd": 42.5}),
                              ("tie_word_embeddings", {"tie_word_embeddings": "false"}),
                              ("vocab_size", {"vocab_size": 200})]:
            self.write_config(**change)
            self.refused(cause)

    def test_sizes_may_have_their_other_names(self):
        self.write_config(n_head=1, num_attention_heads=HEADS, n_layer=1, num_hidden_layers=BLOCKS)
        self.check_logits()

    def test_shards_are_read_through_their_index(self):
        (self.dir / "model.safetensors").unlink()
        where = {name: f"{i % 2}.safetensors" for i, name in enumerate(WEIGHTS)}
        shards = {file: {name: WEIGHTS[name] for name in where if where[name] == file}
                  for file in where.values()}
        for file, weights in shards.items():
            self.write_weights(weights, file=file)
        self.write_json("model.safetensors.index.json", {"weight_map": where})
        self.check_logits()
        self.write_weights(shards["1.safetensors"] | {"extra": np.ones(1)}, file="1.safetensors")
        self.refused("'extra'")
        (self.dir / "1.safetensors").unlink()
        self.refused("1.safetensors: No such file")

    def test_the_output_layer_is_lm_head_if_there_is_one(self):
        head = np.roll(WEIGHTS["wte.weight"], 1, 0)
        self.write_weights({name.replace("wte", "lm_head"): w for name, w in WEIGHTS.items()})
        self.check_logits()
        for tied in [True, False]:
            self.write_config(tie_word_embeddings=tied)
            self.write_weights(WEIGHTS | {"lm_head.weight": head})
            self.check_logits(head=head)
        self.write_weights(WEIGHTS)
        self.refused("lm_head.weight is missing")

    def test_a_tensor_that_would_be_ignored_is_refused(self):
        self.write_weights(WEIGHTS | {"h.0.attn.bias": np.ones(4)})
        self.check_logits()
        for name in ["lm_head.bias", "score.weight", "h.2.ln_1.bias", "transformer.ln_f.bias"]:
            self.write_weights(WEIGHTS | {name: np.ones(WIDTH)})
            self.refused(name)

    def test_end_tokens_may_be_several_or_none_and_generation_config_wins(self):
        a, b, c = self.ids("abc")
        self.write_script([a, b, c])
        for end, text in [([9999, c, b], b"xa"), (9999, b"xabca"), (None, b"xabca"), (c, b"xab")]:
            self.write_config(eos_token_id=end)
            self.assertEqual(self.gpt2("x", "--tokens", "4").stdout, text + b"\n")
        self.write_config(eos_token_id=a)
        self.write_json("generation_config.json", {"eos_token_id": [c], "temperature": 0.5})
        self.assertEqual(self.gpt2("x").stdout, b"xab\n")

    def test_the_folder_sets_the_default_length(self):
        self.write_script(self.ids("a"))
        for limits, text in [({"max_length": 5}, b"xyaaa\n"),
                             ({"max_length": 5, "max_new_tokens": 1}, b"xya\n")]:
            self.write_json("generation_config.json", limits)
            self.assertEqual(self.gpt2("xy").stdout, text)
            self.assertEqual(self.gpt2("xy", "--tokens", "2").stdout, b"xyaa\n")

    def test_the_defaults_of_old_folders_do_not_stop_a_prompt(self):
        self.write_script(self.ids("a"))
        self.write_json("generation_config.json", {"max_length": 2, "bos_token_id": -1})
        self.assertTrue(self.gpt2("xy").stdout.startswith(b"xyaaa"))

    def test_only_whole_characters_are_printed(self):
        rng = np.random.default_rng(3)
        edges = list(b"a\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5")
        for data in ["é語🙂語".encode()[:-1], *(rng.choice(edges, CONTEXT) for _ in range(20))]:
            ids = [BYTES.index(byte) for byte in data]
            self.write_script(ids)
            self.assertEqual(self.gpt2("x", "--tokens", str(len(ids))).stdout, b"x" + printed(ids))

    def test_tokenizer_json_is_enough_with_merges_in_either_form(self):
        wanted = self.ids("aaa the<|endoftext|> ")
        (self.dir / "vocab.json").unlink()
        (self.dir / "merges.txt").unlink()
        self.write_json("tokenizer_config.json", {"model_max_length": 10**30})
        for contents in [pipeline(), pipeline(model=pipeline()["model"] | {"merges": MERGES})]:
            self.write_json("tokenizer.json", contents)
            self.assertEqual(self.ids("aaa the<|endoftext|> "), wanted)

    def test_added_tokens_are_whole_in_the_prompt_and_the_text(self):
        first = len(VOCABULARY)
        added = {"<é>": first, "<é> x": first + 1, "<beyond>": first + 2}
        head = np.zeros((first + 2, WIDTH))
        head[first + 1] = 1
        self.write_config(vocab_size=first + 2)
        self.write_weights(WEIGHTS | {"wte.weight": head, "ln_f.weight": np.zeros(WIDTH),
                                      "ln_f.bias": np.ones(WIDTH)})
        for name, contents in [
                ("added_tokens.json", added),
                ("tokenizer.json",
                 pipeline(added_tokens=[{"id": i, "content": t} for t, i in added.items()])),
                ("tokenizer_config.json",
                 {"added_tokens_decoder": {i: {"content": t} for t, i in added.items()}})]:
            self.write_json(name, contents)
            self.assertEqual(self.ids("<é>a<é> x"), [first, VOCABULARY.index("a"), first + 1])
            self.assertEqual(self.gpt2("a", "--tokens", "1").stdout.decode(), "a<é> x\n")
            self.refused("<beyond>", "a<beyond>")
            (self.dir / name).unlink()

    def test_add_prefix_space_applies_after_each_added_token(self):
        wanted = self.ids(" the<|endoftext|> the<|endoftext|> a")
        self.write_json("tokenizer_config.json", {"add_prefix_space": True})
        self.assertEqual(self.ids("the<|endoftext|>the<|endoftext|> a"), wanted)

    def test_a_setting_that_would_be_ignored_is_refused_by_name(self):
        model = pipeline()["model"]
        for name, contents, cause in [
                *(("generation_config.json", {key: value}, key) for key, value in [
                    ("do_sample", True), ("num_beams", 2), ("repetition_penalty", 1.2),
                    ("no_repeat_ngram_size", 2), ("suppress_tokens", [1]), ("min_new_tokens", 3)]),
                *(("tokenizer_config.json", {key: value}, key) for key, value in [
                    ("add_bos_token", True), ("split_special_tokens", True),
                    ("tokenizer_class", "BertTokenizer")]),
                *(("tokenizer.json", pipeline(**{key: value}), key) for key, value in [
                    ("normalizer", {"type": "NFC"}), ("pre_tokenizer", {"type": "Whitespace"}),
                    ("pre_tokenizer", None), ("post_processor", {"single": [1, 2]}),
                    ("decoder", {"type": "Metaspace"}), ("model", model | {"dropout": 0.1})]),
                ("tokenizer.json", pipeline(added_tokens=[{"content": "a", "lstrip": True}]),
                 "lstrip"),
                ("special_tokens_map.json", {"pad_token": "[PAD]"}, "[PAD]"),
                ("adapter_config.json", {}, "adapter_config.json")]:
            self.write_json(name, contents)
            self.refused(cause)
            (self.dir / name).unlink()
        self.write_config(repetition_penalty=2)
        self.refused("repetition_penalty")

    def test_the_logits_never_replace_a_file_of_the_model(self):
        for name in ["model.safetensors", "config.json", "model.safetensors:logits"]:
            self.refused(name, "ab", "--logits", self.dir / name)
        self.check_logits()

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
