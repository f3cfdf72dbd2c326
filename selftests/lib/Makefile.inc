# SPDX-License-Identifier: GPL-2.0 OR MIT
lib_tests = selftests/lib/device selftests/lib/fault selftests/lib/graph selftests/lib/stream \
	selftests/lib/refusal selftests/lib/trace
check_PROGRAMS += $(lib_tests) selftests/lib/load
suite_host += selftests/lib/load
check_PROGRAMS += selftests/lib/view
suite_host += selftests/lib/view
suite_backend += $(lib_tests)
EXTRA_DIST += selftests/lib/fixture.h
selftests/lib/%: LDADD = $(test_libs)
