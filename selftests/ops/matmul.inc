# SPDX-License-Identifier: GPL-2.0 OR MIT
check_PROGRAMS += selftests/ops/matmul selftests/ops/matmul_large
suite_device += selftests/ops/matmul
suite_native += selftests/ops/matmul_large
matmul_case_sources = selftests/ops/matmul_case.c selftests/ops/matmul_case.h

selftests_ops_matmul_SOURCES = selftests/ops/matmul.c $(matmul_case_sources)
selftests_ops_matmul_CPPFLAGS = $(test_cppflags)
selftests_ops_matmul_CFLAGS = $(test_cflags)
selftests_ops_matmul_LDFLAGS = $(test_ldflags)
selftests_ops_matmul_LDADD = $(test_libs)

selftests_ops_matmul_large_SOURCES = selftests/ops/matmul_large.c $(matmul_case_sources)
selftests_ops_matmul_large_CPPFLAGS = $(test_cppflags)
selftests_ops_matmul_large_CFLAGS = $(test_cflags)
selftests_ops_matmul_large_LDFLAGS = $(test_ldflags)
selftests_ops_matmul_large_LDADD = $(test_libs)
