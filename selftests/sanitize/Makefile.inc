# SPDX-License-Identifier: GPL-2.0 OR MIT
sanitize_backend_tests = selftests/sanitize/fronts selftests/sanitize/nan selftests/sanitize/race
sanitize_host_tests = selftests/sanitize/process selftests/sanitize/random
check_PROGRAMS += $(sanitize_backend_tests) $(sanitize_host_tests)
suite_backend += $(sanitize_backend_tests)
suite_host += $(sanitize_host_tests)
EXTRA_DIST += selftests/sanitize/deliberate.txt selftests/sanitize/reports.h
selftests/sanitize/%: folder_cppflags = $(acl_cppflags) $(cudnn_cppflags)
selftests/sanitize/%: LDADD = $(both_fronts) $(test_libs)
