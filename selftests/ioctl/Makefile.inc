# SPDX-License-Identifier: GPL-2.0 OR MIT
# These see uapi/, libdrm and liburing, and nothing of libnpu.
ioctl_cppflags = $(test_cppflags) $(DRM_CFLAGS) $(URING_CFLAGS)
ioctl_libs = selftests/ioctl/libutil.la $(DRM_LIBS) $(URING_LIBS)

check_LTLIBRARIES += selftests/ioctl/libutil.la
selftests_ioctl_libutil_la_SOURCES = selftests/ioctl/system.c selftests/ioctl/util.c \
	selftests/ioctl/util.h
selftests_ioctl_libutil_la_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_libutil_la_CFLAGS = $(test_cflags)

ioctl_tests = selftests/ioctl/device selftests/ioctl/buffer selftests/ioctl/queue \
	selftests/ioctl/submit selftests/ioctl/sync selftests/ioctl/uring selftests/ioctl/lifetime \
	selftests/ioctl/fault selftests/ioctl/limits selftests/ioctl/stress selftests/ioctl/random
check_PROGRAMS += $(ioctl_tests) selftests/ioctl/nomem selftests/ioctl/unplug
# The last one reloads the module.
suite_driver += $(ioctl_tests) selftests/ioctl/unplug
suite_debug += selftests/ioctl/nomem

# These alone, as for a 32-bit build; it prints their names.
phony_targets += check-build-ioctl
check-build-ioctl: $(kselftest)
	@$(MAKE) $(AM_MAKEFLAGS) $(filter selftests/ioctl/%,$(suite_driver)) >&2
	@echo $(filter selftests/ioctl/%,$(suite_driver))

selftests_ioctl_device_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_device_CFLAGS = $(test_cflags)
selftests_ioctl_device_LDFLAGS = $(test_ldflags)
selftests_ioctl_device_LDADD = $(ioctl_libs)

selftests_ioctl_buffer_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_buffer_CFLAGS = $(test_cflags)
selftests_ioctl_buffer_LDFLAGS = $(test_ldflags)
selftests_ioctl_buffer_LDADD = $(ioctl_libs)

selftests_ioctl_queue_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_queue_CFLAGS = $(test_cflags)
selftests_ioctl_queue_LDFLAGS = $(test_ldflags)
selftests_ioctl_queue_LDADD = $(ioctl_libs)

selftests_ioctl_submit_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_submit_CFLAGS = $(test_cflags)
selftests_ioctl_submit_LDFLAGS = $(test_ldflags)
selftests_ioctl_submit_LDADD = $(ioctl_libs)

selftests_ioctl_sync_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_sync_CFLAGS = $(test_cflags)
selftests_ioctl_sync_LDFLAGS = $(test_ldflags)
selftests_ioctl_sync_LDADD = $(ioctl_libs)

selftests_ioctl_uring_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_uring_CFLAGS = $(test_cflags)
selftests_ioctl_uring_LDFLAGS = $(test_ldflags)
selftests_ioctl_uring_LDADD = $(ioctl_libs)

selftests_ioctl_lifetime_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_lifetime_CFLAGS = $(test_cflags)
selftests_ioctl_lifetime_LDFLAGS = $(test_ldflags)
selftests_ioctl_lifetime_LDADD = $(ioctl_libs)

selftests_ioctl_fault_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_fault_CFLAGS = $(test_cflags)
selftests_ioctl_fault_LDFLAGS = $(test_ldflags)
selftests_ioctl_fault_LDADD = $(ioctl_libs)

selftests_ioctl_limits_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_limits_CFLAGS = $(test_cflags)
selftests_ioctl_limits_LDFLAGS = $(test_ldflags)
selftests_ioctl_limits_LDADD = $(ioctl_libs)

selftests_ioctl_stress_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_stress_CFLAGS = $(test_cflags)
selftests_ioctl_stress_LDFLAGS = $(test_ldflags)
selftests_ioctl_stress_LDADD = $(ioctl_libs)

selftests_ioctl_random_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_random_CFLAGS = $(test_cflags)
selftests_ioctl_random_LDFLAGS = $(test_ldflags)
selftests_ioctl_random_LDADD = $(ioctl_libs)

selftests_ioctl_nomem_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_nomem_CFLAGS = $(test_cflags)
selftests_ioctl_nomem_LDFLAGS = $(test_ldflags)
selftests_ioctl_nomem_LDADD = $(ioctl_libs)

selftests_ioctl_unplug_CPPFLAGS = $(ioctl_cppflags)
selftests_ioctl_unplug_CFLAGS = $(test_cflags)
selftests_ioctl_unplug_LDFLAGS = $(test_ldflags)
selftests_ioctl_unplug_LDADD = $(ioctl_libs)
