# SPDX-License-Identifier: GPL-2.0 OR MIT
acl_tests = selftests/acl/images selftests/acl/matmul selftests/acl/moves selftests/acl/operators \
	selftests/acl/plans selftests/acl/pointwise selftests/acl/reductions \
	selftests/acl/refusals selftests/acl/runtime selftests/acl/shapes selftests/acl/transformer
check_PROGRAMS += $(acl_tests)
suite_backend += $(acl_tests)
suite_host += selftests/acl/table.sh
EXTRA_DIST += selftests/acl/grid.h selftests/acl/rig.h selftests/acl/table.sh
selftests/acl/%: folder_cppflags = $(acl_cppflags)
selftests/acl/%: LDADD = selftests/common/libtest.la lib/compat/acl/libnpu-acl.la -lm
