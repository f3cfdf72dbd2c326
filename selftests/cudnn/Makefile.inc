# SPDX-License-Identifier: GPL-2.0 OR MIT
cudnn_tests = selftests/cudnn/descriptors selftests/cudnn/operations selftests/cudnn/runtime
check_PROGRAMS += $(cudnn_tests)
suite_backend += $(cudnn_tests)

selftests_cudnn_descriptors_SOURCES = selftests/cudnn/descriptors.c selftests/cudnn/rig.h
selftests_cudnn_descriptors_CPPFLAGS = $(cudnn_cppflags) $(test_cppflags)
selftests_cudnn_descriptors_CFLAGS = $(test_cflags)
selftests_cudnn_descriptors_LDFLAGS = $(test_ldflags)
selftests_cudnn_descriptors_LDADD = lib/compat/cudnn/libnpu-cudnn.la -lm

selftests_cudnn_operations_SOURCES = selftests/cudnn/operations.c selftests/cudnn/rig.h
selftests_cudnn_operations_CPPFLAGS = $(cudnn_cppflags) $(test_cppflags)
selftests_cudnn_operations_CFLAGS = $(test_cflags)
selftests_cudnn_operations_LDFLAGS = $(test_ldflags)
selftests_cudnn_operations_LDADD = lib/compat/cudnn/libnpu-cudnn.la -lm

selftests_cudnn_runtime_SOURCES = selftests/cudnn/runtime.c selftests/cudnn/rig.h
selftests_cudnn_runtime_CPPFLAGS = $(cudnn_cppflags) $(test_cppflags)
selftests_cudnn_runtime_CFLAGS = $(test_cflags)
selftests_cudnn_runtime_LDFLAGS = $(test_ldflags)
selftests_cudnn_runtime_LDADD = lib/compat/cudnn/libnpu-cudnn.la -lm
