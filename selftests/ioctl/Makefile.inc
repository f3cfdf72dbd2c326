# SPDX-License-Identifier: GPL-2.0 OR MIT
# These see uapi/, libdrm and liburing, and nothing of libnpu.
ioctl_libs = selftests/ioctl/libutil.la $(DRM_LIBS) $(URING_LIBS)
selftests/ioctl/%: folder_cppflags = $(DRM_CFLAGS) $(URING_CFLAGS)
selftests/ioctl/%: LDADD = $(ioctl_libs)

check_LTLIBRARIES += selftests/ioctl/libutil.la
selftests_ioctl_libutil_la_SOURCES = selftests/ioctl/system.c selftests/ioctl/util.c \
	selftests/ioctl/util.h

ioctl_tests = selftests/ioctl/device selftests/ioctl/buffer selftests/ioctl/queue \
	selftests/ioctl/submit selftests/ioctl/sync selftests/ioctl/uring selftests/ioctl/lifetime \
	selftests/ioctl/fault selftests/ioctl/limits selftests/ioctl/stress selftests/ioctl/random
ioctl_tests += selftests/ioctl/growth selftests/ioctl/pinning
check_PROGRAMS += $(ioctl_tests) selftests/ioctl/nomem selftests/ioctl/unplug
# The last one reloads the module.
suite_driver += $(ioctl_tests) selftests/ioctl/unplug
suite_debug += selftests/ioctl/nomem

# These alone, as for a 32-bit build; it prints their names.
phony_targets += check-build-ioctl
check-build-ioctl: $(kselftest)
	@$(MAKE) $(AM_MAKEFLAGS) $(filter selftests/ioctl/%,$(suite_driver)) >&2
	@echo $(filter selftests/ioctl/%,$(suite_driver))
