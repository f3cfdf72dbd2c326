# SPDX-License-Identifier: GPL-2.0 OR MIT
eltwise_tests = selftests/ops/copy selftests/ops/pad selftests/ops/elementwise selftests/ops/softmax
eltwise_large_tests = selftests/ops/copy_large selftests/ops/softmax_large
check_PROGRAMS += $(eltwise_tests) $(eltwise_large_tests)
suite_device += $(eltwise_tests)
suite_native += $(eltwise_large_tests)

selftests_ops_copy_SOURCES = selftests/ops/copy.c selftests/ops/copy_rig.h
selftests_ops_copy_CPPFLAGS = $(test_cppflags)
selftests_ops_copy_CFLAGS = $(test_cflags)
selftests_ops_copy_LDFLAGS = $(test_ldflags)
selftests_ops_copy_LDADD = $(test_libs)

selftests_ops_copy_large_SOURCES = selftests/ops/copy_large.c selftests/ops/copy_rig.h
selftests_ops_copy_large_CPPFLAGS = $(test_cppflags)
selftests_ops_copy_large_CFLAGS = $(test_cflags)
selftests_ops_copy_large_LDFLAGS = $(test_ldflags)
selftests_ops_copy_large_LDADD = $(test_libs)

selftests_ops_pad_SOURCES = selftests/ops/pad.c selftests/ops/copy_rig.h
selftests_ops_pad_CPPFLAGS = $(test_cppflags)
selftests_ops_pad_CFLAGS = $(test_cflags)
selftests_ops_pad_LDFLAGS = $(test_ldflags)
selftests_ops_pad_LDADD = $(test_libs)

selftests_ops_elementwise_SOURCES = selftests/ops/elementwise.c selftests/ops/copy_rig.h
selftests_ops_elementwise_CPPFLAGS = $(test_cppflags)
selftests_ops_elementwise_CFLAGS = $(test_cflags)
selftests_ops_elementwise_LDFLAGS = $(test_ldflags)
selftests_ops_elementwise_LDADD = $(test_libs)

selftests_ops_softmax_SOURCES = selftests/ops/softmax.c selftests/ops/copy_rig.h \
	selftests/ops/softmax_check.h
selftests_ops_softmax_CPPFLAGS = $(test_cppflags)
selftests_ops_softmax_CFLAGS = $(test_cflags)
selftests_ops_softmax_LDFLAGS = $(test_ldflags)
selftests_ops_softmax_LDADD = $(test_libs)

selftests_ops_softmax_large_SOURCES = selftests/ops/softmax_large.c selftests/ops/copy_rig.h \
	selftests/ops/softmax_check.h
selftests_ops_softmax_large_CPPFLAGS = $(test_cppflags)
selftests_ops_softmax_large_CFLAGS = $(test_cflags)
selftests_ops_softmax_large_LDFLAGS = $(test_ldflags)
selftests_ops_softmax_large_LDADD = $(test_libs)
