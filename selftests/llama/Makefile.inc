# SPDX-License-Identifier: GPL-2.0 OR MIT
EXTRA_DIST += selftests/llama/convert.py selftests/llama/logits.py selftests/llama/no-tools.cmake \
	selftests/llama/prepare selftests/llama/smollm.py

# NPU_LLAMA names the folder that selftests/llama/prepare has made.
phony_targets += check-llama
check-llama: all
	@$(run_suites) --vm selftests/llama/smollm.py
