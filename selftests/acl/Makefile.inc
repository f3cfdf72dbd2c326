# SPDX-License-Identifier: GPL-2.0 OR MIT
acl_tests = selftests/acl/matmul selftests/acl/operators selftests/acl/refusals \
	selftests/acl/runtime selftests/acl/shapes
check_PROGRAMS += $(acl_tests)
suite_backend += $(acl_tests)
EXTRA_DIST += selftests/acl/rig.h
selftests/acl/%: folder_cppflags = $(acl_cppflags)
selftests/acl/%: LDADD = selftests/common/libtest.la lib/compat/acl/libnpu-acl.la -lm
