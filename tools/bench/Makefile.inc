# SPDX-License-Identifier: MIT
EXTRA_DIST += tools/bench/bench.py tools/bench/gpt2_side.py tools/bench/onnx_side.py \
	tools/bench/llama_side.py \
	tools/bench/sweep.py tools/bench/targets.py

bench_sides = tools/bench/side-npu tools/bench/side-ioctl tools/bench/side-limits \
	tools/bench/side-futex
if HAVE_OPENBLAS
bench_sides += tools/bench/side-openblas
endif
if HAVE_ONEDNN
bench_sides += tools/bench/side-onednn
endif
EXTRA_PROGRAMS += $(bench_sides)
CLEANFILES += $(bench_sides)
bench_common = tools/bench/side.c tools/bench/side.h

tools_bench_side_npu_SOURCES = tools/bench/npu.c $(bench_common)
tools_bench_side_npu_CPPFLAGS = $(libnpu_cppflags)
tools_bench_side_npu_LDFLAGS = -no-install
tools_bench_side_npu_LDADD = $(libnpu_libs) -lm

tools_bench_side_ioctl_SOURCES = tools/bench/ioctl.c $(bench_common)
tools_bench_side_ioctl_LDADD = -lm

tools_bench_side_futex_SOURCES = tools/bench/futex.c $(bench_common)
tools_bench_side_futex_LDADD = -lm

tools_bench_side_limits_SOURCES = tools/bench/limits.c $(bench_common)
tools_bench_side_limits_CFLAGS = $(AM_CFLAGS) -fopenmp -march=native -ffp-contract=fast
tools_bench_side_limits_LDADD = -lm

tools_bench_side_openblas_SOURCES = tools/bench/openblas.c $(bench_common)
tools_bench_side_openblas_CPPFLAGS = $(AM_CPPFLAGS) $(OPENBLAS_CFLAGS)
tools_bench_side_openblas_LDADD = $(OPENBLAS_LIBS) -lm

tools_bench_side_onednn_SOURCES = tools/bench/onednn.c $(bench_common)
tools_bench_side_onednn_CPPFLAGS = $(AM_CPPFLAGS) $(ONEDNN_CFLAGS)
tools_bench_side_onednn_LDADD = $(ONEDNN_LIBS) -lm

# BENCH passes options: make bench BENCH='--json --only norm'
phony_targets += bench
bench: all
	@$(MAKE) $(AM_MAKEFLAGS) $(bench_sides) >&2
	@PYTHONDONTWRITEBYTECODE=1 $(srcdir)/tools/bench/bench.py $(no_guest) $(value BENCH)
