# SPDX-License-Identifier: GPL-2.0 OR MIT
# The tests that serve both fronts.
fronts_tests = selftests/fronts/memory selftests/fronts/unload
both_fronts = lib/compat/acl/libnpu-acl.la lib/compat/cudnn/libnpu-cudnn.la
check_PROGRAMS += $(fronts_tests)
suite_backend += $(fronts_tests) selftests/fronts/examples.sh
suite_host += selftests/fronts/headers.sh
EXTRA_DIST += selftests/fronts/api.h selftests/fronts/examples.sh selftests/fronts/headers.sh
selftests/fronts/%: folder_cppflags = $(acl_cppflags) $(cudnn_cppflags) \
	-DFRONTS_DIR='"$(abs_builddir)/lib/compat"'
selftests/fronts/%: LDADD = $(both_fronts) $(libnpu_libs)

# This one loads the fronts itself.
selftests_fronts_unload_LDADD = -ldl
selftests_fronts_unload_DEPENDENCIES = $(both_fronts)
