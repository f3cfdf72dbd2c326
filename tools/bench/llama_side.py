# SPDX-License-Identifier: MIT
"""The sides of llama.cpp: llama_side.py FOLDER TYPE npu|cpu flash|plain prompt|decode.

Each answers a line with the seconds of a run, and the token that the model predicts at its end.
The text repeats one sentence, so that all sides must predict the same.
"""

import importlib
import os
import sys
import time

PROMPT_TOKENS = 512
DECODED_TOKENS = 64
SENTENCE = b" The quick brown fox jumps over the lazy dog."


def main() -> None:
    folder, kind, where, attention, work = sys.argv[1:]
    llama_cpp, numpy = map(importlib.import_module, ["llama_cpp", "numpy"])
    threads = int(os.environ["NPU_THREADS"])
    # A model that sees the device sends it large batches, and does not repack its CPU weights.
    placement = {"npu": {"n_gpu_layers": -1},
                 "cpu": {"split_mode": llama_cpp.LLAMA_SPLIT_MODE_NONE, "main_gpu": -1}}[where]
    model = llama_cpp.Llama(f"{folder}/{kind}.gguf", n_ctx=PROMPT_TOKENS, verbose=False,
                            n_threads=threads, n_threads_batch=threads,
                            flash_attn=attention == "flash", **placement)
    text = model.tokenize(SENTENCE * PROMPT_TOKENS)
    batches = [text[:PROMPT_TOKENS]] if work == "prompt" else [[t] for t in text[:DECODED_TOKENS]]

    def run() -> tuple[float, int]:
        model.reset()
        start = time.perf_counter()
        for batch in batches:
            model.eval(batch)
            # This waits for the device.
            logits = llama_cpp.llama_get_logits_ith(model.ctx, -1)
        seconds = time.perf_counter() - start
        return seconds, int(numpy.ctypeslib.as_array(logits, [model.n_vocab()]).argmax())

    print("ready", flush=True)
    for turn, _ in enumerate(sys.stdin):
        # The sides get ready at the same time, and the CPU back end's spinning threads would crawl
        # if they warmed up beside the others.
        if not turn:
            run()
        print(*run(), flush=True)


if __name__ == "__main__":
    main()
