# SPDX-License-Identifier: GPL-2.0 OR MIT
cudnn_tests = selftests/cudnn/descriptors selftests/cudnn/frontend selftests/cudnn/operations \
	selftests/cudnn/runtime selftests/cudnn/streams
check_PROGRAMS += $(cudnn_tests)
suite_backend += $(cudnn_tests)
EXTRA_DIST += selftests/cudnn/rig.h
selftests/cudnn/%: folder_cppflags = $(cudnn_cppflags)
selftests/cudnn/%: LDADD = selftests/common/libtest.la lib/compat/cudnn/libnpu-cudnn.la \
	$(libnpu_libs) -lm
