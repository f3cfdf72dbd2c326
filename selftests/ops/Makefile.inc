# SPDX-License-Identifier: GPL-2.0 OR MIT
# The cases that an operation's small and large tests share.
check_LTLIBRARIES += selftests/ops/libcases.la
selftests_ops_libcases_la_SOURCES = \
	selftests/ops/matmul_case.c selftests/ops/matmul_case.h \
	selftests/ops/norm_case.c selftests/ops/norm_case.h \
	selftests/ops/softmax_case.c selftests/ops/softmax_case.h
selftests/ops/%: LDADD = selftests/ops/libcases.la $(test_libs)

ops_tests = selftests/ops/copy selftests/ops/elementwise selftests/ops/pad
ops_large_tests = selftests/ops/copy_large
ops_host_tests = selftests/ops/rig selftests/ops/ulps

ops_tests += selftests/ops/indexed selftests/ops/integers selftests/ops/reduce selftests/ops/sort

ops_tests += selftests/ops/matmul selftests/ops/quantized_matmul
ops_large_tests += selftests/ops/matmul_large

ops_tests += selftests/ops/norm selftests/ops/norm_backward selftests/ops/softmax
ops_large_tests += selftests/ops/norm_large selftests/ops/softmax_large
ops_host_tests += selftests/ops/norm_command
selftests_ops_norm_command_LDADD = lib/engine/libengine.la -lm

check_PROGRAMS += $(ops_tests) $(ops_large_tests) $(ops_host_tests)
suite_device += $(ops_tests)
suite_native += $(ops_large_tests)
suite_host += $(ops_host_tests)

# The table of errors in docs/numerics.md, from every STRIDEth f32 bit pattern.
STRIDE = 127
phony_targets += ulps
ulps: $(kselftest)
	@$(MAKE) $(AM_MAKEFLAGS) selftests/ops/ulps
	NPU_TEST_STRIDE=$(STRIDE) selftests/ops/ulps
