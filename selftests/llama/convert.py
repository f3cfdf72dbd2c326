# SPDX-License-Identifier: GPL-2.0 OR MIT
"""convert.py FOLDER: download SmolLM2-135M-Instruct, and write F16, Q8_0 and Q4_0 GGUF files.

Each quantized file has an "expanded" twin, which holds the same rounded weights in F16.
"""

import json
import sys
from pathlib import Path

import gguf
import huggingface_hub
import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def read_weights(path):
    """Yield the name and the f32 values of each tensor of a safetensors file of bf16."""
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int(data[:8].view("<u8")[0])
    for name, entry in json.loads(bytes(data[8:start])).items():
        if name != "__metadata__":
            assert entry["dtype"] == "BF16"
            first, last = (start + offset for offset in entry["data_offsets"])
            bits = data[first:last].view("<u2").astype(np.uint32) << 16
            yield name, np.asarray(bits).view(np.float32).reshape(entry["shape"])


def pair_neighbours(weight, heads):
    """transformers turns the two halves of a head against each other, and llama.cpp neighbours."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def add_settings(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL
                            for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def encode(weight, kind, expanded):
    """Return the data and the type to store. Vectors stay f32."""
    if weight.ndim == 1:
        return weight, None
    data = gguf.quants.quantize(weight, kind)
    if expanded:
        return gguf.quants.dequantize(data, kind).astype(np.float16), None
    return data, kind


def convert(folder, kind, expanded, path):
    config = json.loads((folder / "config.json").read_text())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(path, "llama")
    add_settings(writer, config)
    add_tokenizer(writer, folder)
    for name, weight in read_weights(folder / "model.safetensors"):
        if "q_proj" in name:
            weight = pair_neighbours(weight, config["num_attention_heads"])
        if "k_proj" in name:
            weight = pair_neighbours(weight, config["num_key_value_heads"])
        data, stored = encode(weight, kind, expanded)
        writer.add_tensor(names.get_name(name, [".weight"]), data, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


source = Path(huggingface_hub.snapshot_download(MODEL,
                                                allow_patterns=["*.json", "model.safetensors"]))
for stem in ["F16", "Q8_0", "Q4_0", "Q8_0-expanded", "Q4_0-expanded"]:
    kind, _, expanded = stem.partition("-")
    partial = Path(sys.argv[1], "partial.gguf")
    convert(source, gguf.GGMLQuantizationType[kind], expanded, partial)
    partial.rename(partial.with_stem(stem))
