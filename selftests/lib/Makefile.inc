# SPDX-License-Identifier: GPL-2.0 OR MIT
lib_tests = selftests/lib/device selftests/lib/fault selftests/lib/graph selftests/lib/stream \
	selftests/lib/refusal selftests/lib/trace
lib_tests += selftests/lib/command_set selftests/lib/interrupt selftests/lib/sync_file
check_PROGRAMS += $(lib_tests) selftests/lib/load
suite_host += selftests/lib/load
check_PROGRAMS += selftests/lib/view
suite_host += selftests/lib/view
suite_backend += $(lib_tests)
EXTRA_DIST += selftests/lib/fixture.h
selftests/lib/%: LDADD = $(test_libs)

lib_host_tests = selftests/lib/cost selftests/lib/parts
check_PROGRAMS += $(lib_host_tests) selftests/lib/process selftests/lib/unload selftests/lib/memory
suite_host += $(lib_host_tests)
suite_backend += selftests/lib/process selftests/lib/unload
suite_vm += selftests/lib/memory.sh
EXTRA_DIST += selftests/lib/memory.sh
selftests_lib_parts_SOURCES = selftests/lib/parts.c lib/npu/core/error.c lib/npu/core/range.c \
	lib/npu/core/user_struct.c
selftests_lib_parts_CPPFLAGS = $(test_cppflags)
selftests_lib_parts_LDADD = lib/pool/libpool.la
# It keeps the library's folder in its search path, but loads the library itself.
selftests_lib_unload_LDFLAGS = $(test_ldflags) -Wl,--as-needed
