# SPDX-License-Identifier: MIT
"""The two sides of GPT-2 decoding: gpt2_side.py torch|NPU_GPT2 MODEL_DIR.

Each answers a line with the seconds a token, leaving out the prompt, and the text's checksum.
"""

import importlib
import re
import subprocess
import sys
import time
import zlib
from collections.abc import Callable

PROMPT = "The quick brown fox"
TOKENS = 64

Decoder = Callable[[], tuple[float, str]]


def with_npu(program: str, model: str) -> Decoder:
    def decode() -> tuple[float, str]:
        run = subprocess.run([program, model, PROMPT, "--tokens", str(TOKENS)], check=True,
                             capture_output=True, text=True)
        rate = re.findall(r"([\d.]+) tokens a second", run.stderr)[-1]
        return 1 / float(rate), run.stdout.removesuffix("\n")

    return decode


def with_torch(model: str) -> Decoder:
    torch, transformers = map(importlib.import_module, ["torch", "transformers"])
    transformers.utils.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    network = transformers.AutoModelForCausalLM.from_pretrained(model).eval()

    def decode() -> tuple[float, str]:
        ids = tokenizer.encode(PROMPT)
        with torch.inference_mode():
            out = network(torch.tensor([ids]), use_cache=True)
            ids.append(int(out.logits[0, -1].argmax()))
            start = time.perf_counter()
            for _ in range(TOKENS - 1):
                out = network(torch.tensor([ids[-1:]]), past_key_values=out.past_key_values)
                ids.append(int(out.logits[0, -1].argmax()))
            seconds = time.perf_counter() - start
        return seconds / (TOKENS - 1), tokenizer.decode(ids)

    decode()
    return decode


def main() -> None:
    which, model = sys.argv[1:]
    decode = with_torch(model) if which == "torch" else with_npu(which, model)
    print("ready", flush=True)
    for _ in sys.stdin:
        seconds, text = decode()
        print(seconds, zlib.crc32(text.encode()), flush=True)


if __name__ == "__main__":
    main()
