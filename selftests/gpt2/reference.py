# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What transformers makes of the prompts on standard input.

The exit status is 3 if a package is not installed, or if the model is neither cached nor reachable.
Any other failure is an ordinary exception.
"""

import importlib.util
import json
import sys


def unavailable(reason):
    print(reason)
    sys.exit(3)


def download():
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        return snapshot_download("distilbert/distilgpt2", allow_patterns=[
            "*config.json", "model.safetensors", "vocab.json", "merges.txt", "tokenizer.json"])
    except LocalEntryNotFoundError:
        unavailable("distilgpt2 is not cached, and cannot be downloaded")


def save_variant(folder, target):
    """Save a small model as today's transformers does: shards, added tokens and its own head."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    tokenizer.add_special_tokens({"pad_token": "[PAD]", "additional_special_tokens": ["<|user|>"]})
    tokenizer.add_tokens(["two words", "two"])
    tokenizer.save_pretrained(target)
    torch.manual_seed(1)
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(
        vocab_size=len(tokenizer), n_layer=1, n_embd=16, n_head=2, n_positions=64,
        tie_word_embeddings=False, initializer_range=0.5, eos_token_id=[50256, 13]))
    # Exact in f16, so that npu-gpt2 rounds no weight.
    model.half().float().save_pretrained(target, max_shard_size="4MB")


def describe(folder, prompts, texts):
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    inputs = [torch.tensor([tokenizer.encode(prompt)]) for prompt in prompts]
    with torch.inference_mode():
        continued = model.generate(inputs[0], max_new_tokens=12)[0, inputs[0].shape[1]:]
        return {
            "folder": folder,
            "ids": [tokenizer.encode(text) for text in texts],
            "logits": [model(ids).logits[0, -1].tolist() for ids in inputs],
            "continuation": tokenizer.decode(continued),
        }


def main():
    for package in ["torch", "transformers", "huggingface_hub"]:
        if not importlib.util.find_spec(package):
            unavailable(f"{sys.executable} has no {package}")
    folder = download()
    request = json.load(sys.stdin)
    save_variant(folder, request["scratch"])
    json.dump([describe(folder, request["prompts"], request["texts"]),
               describe(request["scratch"], request["variant"], request["variant"])], sys.stdout)


main()
