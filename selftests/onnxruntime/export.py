#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Usage: export.py FOLDER

Put the models of the provider's tests and benchmark into FOLDER, unless they are there already.
This downloads them, and needs PyTorch, transformers and onnx.
"""

import os
import shutil
import sys
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def minilm(path):
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def resnet(path):
    import torch
    from transformers import ResNetForImageClassification

    model = ResNetForImageClassification.from_pretrained("microsoft/resnet-50", return_dict=False)
    torch.onnx.export(model.eval(), (torch.zeros(1, 3, 224, 224),), path, dynamo=False,
                      opset_version=17, input_names=["pixels"], output_names=["logits"],
                      dynamic_axes={"pixels": {0: "batch"}})


def llama(path):
    import torch
    from transformers import AutoModelForCausalLM, DynamicCache

    class Decoder(torch.nn.Module):
        """Takes and returns the cache as a flat list of keys and values."""

        def __init__(self):
            super().__init__()
            self.model = AutoModelForCausalLM.from_pretrained(
                "HuggingFaceTB/SmolLM2-135M-Instruct", dtype=torch.float32,
                attn_implementation="eager")

        def forward(self, input_ids, attention_mask, position_ids, *past):
            cache = DynamicCache()
            for layer in range(len(past) // 2):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            out = self.model(input_ids=input_ids, attention_mask=attention_mask,
                             position_ids=position_ids, past_key_values=cache, use_cache=True)
            return out.logits, *(t for layer in cache.layers for t in (layer.keys, layer.values))

    decoder = Decoder().eval()
    config = decoder.model.config
    cached = [f"{layer}.{kind}" for layer in range(config.num_hidden_layers)
              for kind in ("key", "value")]
    past, present = ([f"{prefix}.{name}" for name in cached] for prefix in ("past", "present"))
    example = (torch.ones(2, 3, dtype=torch.int64), torch.ones(2, 8, dtype=torch.int64),
               torch.arange(5, 8).repeat(2, 1),
               *(torch.zeros(2, config.num_key_value_heads, 5, config.head_dim) for _ in past))
    axes = {name: {0: "batch", 1: "new"} for name in ("input_ids", "position_ids", "logits")}
    axes["attention_mask"] = {0: "batch", 1: "total"}
    axes.update({name: {0: "batch", 2: "past"} for name in past})
    axes.update({name: {0: "batch", 2: "total"} for name in present})
    torch.onnx.export(decoder, example, path, dynamo=False, opset_version=17, dynamic_axes=axes,
                      input_names=["input_ids", "attention_mask", "position_ids", *past],
                      output_names=["logits", *present])


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for make in (minilm, resnet, llama):
        path = folder / f"{make.__name__}.onnx"
        if not path.exists():
            make(str(path.with_suffix(".part")))
            path.with_suffix(".part").rename(path)


if __name__ == "__main__":
    main()
