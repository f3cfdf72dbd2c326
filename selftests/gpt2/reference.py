# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What transformers makes of the prompts on standard input; exits with 3 if it cannot be had."""

import json
import sys

try:
    import torch
    import transformers
    from huggingface_hub import snapshot_download

    folder = snapshot_download("distilbert/distilgpt2", allow_patterns=[
        "config.json", "model.safetensors", "vocab.json", "merges.txt", "tokenizer*.json"])
except Exception as error:
    print(f"distilgpt2 or transformers cannot be had: {error!r}"[:300].splitlines()[0])
    sys.exit(3)

request = json.load(sys.stdin)
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
with torch.inference_mode():
    json.dump({
        "folder": folder,
        "ids": [tokenizer.encode(text) for text in request["texts"]],
        "logits": [model(torch.tensor([tokenizer.encode(prompt)])).logits[0, -1].tolist()
                   for prompt in request["prompts"]],
    }, sys.stdout)
