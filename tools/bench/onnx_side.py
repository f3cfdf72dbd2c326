# SPDX-License-Identifier: MIT
"""The sides of the ONNX models: onnx_side.py cpu|f32|f16 minilm|resnet|llama SIZE.

f32 and f16 are our provider with those weights. SIZE is the number of tokens, of pictures, or of
past tokens. Each side checks its result against the CPU provider's once, and then answers each line
with the seconds of a run, or for llama, of a token.
"""

import importlib
import os
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
np, ort = map(importlib.import_module, ["numpy", "onnxruntime"])

NAME = "NpuExecutionProvider"
PROVIDER = "lib/compat/onnxruntime/.libs/libnpu-onnxruntime.so"
# More than the provider keeps command buffers, so each token is recorded anew, as in real use.
STEPS = 20

Run = Callable[[], Any]


def open_session(side: str, model: str) -> Any:
    path = os.path.join(os.environ["NPU_ONNX_MODELS"], f"{model}.onnx")
    options = ort.SessionOptions()
    options.intra_op_num_threads = int(os.environ["NPU_THREADS"])
    if side == "cpu":
        return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    ort.register_execution_provider_library(NAME, os.path.abspath(PROVIDER))
    options.add_provider_for_devices([d for d in ort.get_ep_devices() if d.ep_name == NAME],
                                     {"weights": "f16"} if side == "f16" else {})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return ort.InferenceSession(path, options)


def decoder(session: Any, place: str, past: int) -> Run:
    """On both sides the cache stays where the session has put it, by I/O binding."""
    def step(cache: dict[str, Any], position: int) -> tuple[Any, dict[str, Any]]:
        binding = session.io_binding()
        binding.bind_cpu_input("input_ids", np.array([[position]]))
        binding.bind_cpu_input("position_ids", np.array([[position]]))
        binding.bind_cpu_input("attention_mask", np.ones((1, position + 1), np.int64))
        binding.bind_output("logits")
        for name, value in cache.items():
            binding.bind_ortvalue_input(name, value)
            binding.bind_output(name.replace("past", "present"), place)
        session.run_with_iobinding(binding)
        logits, *present = binding.get_outputs()
        return logits.numpy().copy(), dict(zip(cache, present))

    rng = np.random.default_rng(1)
    random = {value.name: rng.standard_normal((1, value.shape[1], past - 1, value.shape[3]), "f")
              for value in session.get_inputs() if value.name.startswith("past.")}
    _, first = step({name: ort.OrtValue.ortvalue_from_numpy(array)
                     for name, array in random.items()}, past - 1)

    def decode() -> Any:
        cache = first
        for position in range(past, past + STEPS):
            logits, cache = step(cache, position)
        return logits

    return decode


def prepare(side: str, model: str, size: int) -> Run:
    session, rng = open_session(side, model), np.random.default_rng(1)
    if model == "llama":
        return decoder(session, "cpu" if side == "cpu" else "npu", size)
    if model == "resnet":
        feed = {"pixels": rng.standard_normal((size, 3, 224, 224), "f")}
    else:
        ids = rng.integers(1000, 30000, (1, size))
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    return lambda: session.run(None, feed)[0]


def seconds_a_run(run: Run, length: float) -> float:
    start, count = time.perf_counter(), 0
    while not count or time.perf_counter() - start < length:
        run()
        count += 1
    return (time.perf_counter() - start) / count


def main() -> None:
    side, model, size = sys.argv[1], sys.argv[2], int(sys.argv[3])
    run = prepare(side, model, size)
    result = run()
    if side != "cpu":
        expected = prepare("cpu", model, size)()
        error = np.abs(result - expected).max() / np.abs(expected).max()
        if not error < (5e-3 if side == "f16" else 1e-4):
            sys.exit(f"onnx_side: {model} is off by {error:.2g} of its largest result")
    print("ready", flush=True)
    for line in sys.stdin:
        if model == "llama":
            print(seconds_a_run(run, 0) / STEPS, flush=True)
        else:
            seconds_a_run(run, float(line) / 4)
            print(seconds_a_run(run, float(line) * 3 / 4), flush=True)


if __name__ == "__main__":
    main()
