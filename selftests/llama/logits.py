# SPDX-License-Identifier: GPL-2.0 OR MIT
"""logits.py MODEL cpu|npu flash|plain OUTPUT: run llama.cpp on a text, and save every logit.

All but the last few tokens are one batch, as a prompt is. Those few go one by one, as in decoding.
The program prints the most likely next token.
"""

import sys

import llama_cpp
import numpy as np

TEXT = (b"The Seine rises in Burgundy, and flows past many old towns on its way to the sea. "
        b"Everybody knows that the capital of France is the city of")
SINGLE = 3

path, where, attention, output = sys.argv[1:]
# With no layers on it, llama.cpp would still send large batches to a device that it can see.
placement = {"npu": {"n_gpu_layers": -1},
             "cpu": {"split_mode": llama_cpp.LLAMA_SPLIT_MODE_NONE, "main_gpu": -1}}[where]
model = llama_cpp.Llama(path, n_ctx=256, n_batch=64, logits_all=True,
                        flash_attn=attention == "flash", **placement)
tokens = model.tokenize(TEXT)
model.eval(tokens[:-SINGLE])
for token in tokens[-SINGLE:]:
    model.eval([token])
logits = model.scores[:len(tokens)]
np.save(output, logits)
print(model.detokenize([int(logits[-1].argmax())]).decode())
