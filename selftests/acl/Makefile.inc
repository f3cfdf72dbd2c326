# SPDX-License-Identifier: GPL-2.0 OR MIT
acl_tests = selftests/acl/matmul selftests/acl/operators selftests/acl/runtime
check_PROGRAMS += $(acl_tests)
suite_backend += $(acl_tests)

selftests_acl_matmul_SOURCES = selftests/acl/matmul.c selftests/acl/rig.h
selftests_acl_matmul_CPPFLAGS = $(acl_cppflags) $(test_cppflags)
selftests_acl_matmul_CFLAGS = $(test_cflags)
selftests_acl_matmul_LDFLAGS = $(test_ldflags)
selftests_acl_matmul_LDADD = lib/compat/acl/libnpu-acl.la -lm

selftests_acl_operators_SOURCES = selftests/acl/operators.c selftests/acl/rig.h
selftests_acl_operators_CPPFLAGS = $(acl_cppflags) $(test_cppflags)
selftests_acl_operators_CFLAGS = $(test_cflags)
selftests_acl_operators_LDFLAGS = $(test_ldflags)
selftests_acl_operators_LDADD = lib/compat/acl/libnpu-acl.la -lm

selftests_acl_runtime_SOURCES = selftests/acl/runtime.c selftests/acl/rig.h
selftests_acl_runtime_CPPFLAGS = $(acl_cppflags) $(test_cppflags)
selftests_acl_runtime_CFLAGS = $(test_cflags)
selftests_acl_runtime_LDFLAGS = $(test_ldflags)
selftests_acl_runtime_LDADD = lib/compat/acl/libnpu-acl.la -lm

# These serve both fronts.
EXTRA_DIST += selftests/common/array.h selftests/acl/examples.sh selftests/acl/headers.sh
suite_backend += selftests/acl/examples.sh
suite_host += selftests/acl/headers.sh
