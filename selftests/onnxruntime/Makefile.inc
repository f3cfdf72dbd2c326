# SPDX-License-Identifier: GPL-2.0 OR MIT
onnx_tests = selftests/onnxruntime/models.py selftests/onnxruntime/nodes.py \
	selftests/onnxruntime/operators.py selftests/onnxruntime/sessions.py
EXTRA_DIST += $(onnx_tests) selftests/onnxruntime/export.py selftests/onnxruntime/guest.py \
	selftests/onnxruntime/rig.py selftests/onnxruntime/workloads.py

# NPU_ONNX_PYTHON names a Python with onnxruntime and onnx, and NPU_ONNX_MODELS the folder that
# export.py has filled.
phony_targets += check-onnxruntime
check-onnxruntime: all
	@$${NPU_ONNX_PYTHON:?} $(run_suites) --host $(onnx_tests) --vm selftests/onnxruntime/guest.py
