# SPDX-License-Identifier: GPL-2.0 OR MIT
engine_tests = selftests/engine/scheduler selftests/engine/pool selftests/engine/task_time \
	selftests/engine/commands selftests/engine/bf16_dot selftests/engine/weight
check_PROGRAMS += $(engine_tests)
suite_host += $(engine_tests)
EXTRA_DIST += selftests/engine/fill_job.h
selftests/engine/%: LDADD = selftests/engine/libgenerate.la lib/pool/libpool.la -lm

check_LTLIBRARIES += selftests/engine/libgenerate.la
selftests_engine_libgenerate_la_SOURCES = selftests/engine/generate.c selftests/engine/generate.h \
	selftests/engine/execute.c selftests/engine/execute.h

# The GEMM core once more, over a model of AVX-512 BF16.
selftests_engine_bf16_dot_SOURCES = selftests/engine/bf16_dot.c selftests/engine/bf16_model.h \
	$(gemm_vec_sources) lib/engine/kernels/row_vec.c lib/engine/kernels/func_vec.c
selftests_engine_bf16_dot_CPPFLAGS = $(test_cppflags) -include engine/bf16_model.h
selftests_engine_bf16_dot_CFLAGS = $(test_cflags) -fno-strict-aliasing -Wno-psabi

if FUZZING
check_PROGRAMS += selftests/engine/fuzz_commands
fuzz_targets += selftests/engine/fuzz_commands
selftests_engine_fuzz_commands_LDFLAGS = $(test_ldflags) -fsanitize=fuzzer
endif
