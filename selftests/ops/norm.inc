# SPDX-License-Identifier: GPL-2.0 OR MIT
check_LTLIBRARIES += selftests/ops/libnorm.la
selftests_ops_libnorm_la_SOURCES = selftests/ops/norm_case.c selftests/ops/norm_case.h
selftests_ops_libnorm_la_CPPFLAGS = $(test_cppflags)
selftests_ops_libnorm_la_CFLAGS = $(test_cflags)

check_PROGRAMS += selftests/ops/norm
suite_device += selftests/ops/norm
selftests_ops_norm_CPPFLAGS = $(test_cppflags)
selftests_ops_norm_CFLAGS = $(test_cflags)
selftests_ops_norm_LDFLAGS = $(test_ldflags)
selftests_ops_norm_LDADD = selftests/ops/libnorm.la $(test_libs)

check_PROGRAMS += selftests/ops/norm_backward
suite_device += selftests/ops/norm_backward
selftests_ops_norm_backward_CPPFLAGS = $(test_cppflags)
selftests_ops_norm_backward_CFLAGS = $(test_cflags)
selftests_ops_norm_backward_LDFLAGS = $(test_ldflags)
selftests_ops_norm_backward_LDADD = selftests/ops/libnorm.la $(test_libs)

check_PROGRAMS += selftests/ops/norm_large
suite_native += selftests/ops/norm_large
selftests_ops_norm_large_CPPFLAGS = $(test_cppflags)
selftests_ops_norm_large_CFLAGS = $(test_cflags)
selftests_ops_norm_large_LDFLAGS = $(test_ldflags)
selftests_ops_norm_large_LDADD = selftests/ops/libnorm.la $(test_libs)

check_PROGRAMS += selftests/ops/norm_command
suite_host += selftests/ops/norm_command
selftests_ops_norm_command_CPPFLAGS = $(test_cppflags) -I$(srcdir)/lib
selftests_ops_norm_command_CFLAGS = $(test_cflags)
selftests_ops_norm_command_LDFLAGS = $(test_ldflags)
selftests_ops_norm_command_LDADD = lib/engine/libengine.la -lm
