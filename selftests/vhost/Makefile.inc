# SPDX-License-Identifier: GPL-2.0 OR MIT
vhost_cppflags = $(ioctl_cppflags) -I$(srcdir)/tools
vhost_libs = selftests/vhost/libmock.la $(ioctl_libs)
mock_sources = selftests/vhost/frontend.c selftests/vhost/frontend.h

check_LTLIBRARIES += selftests/vhost/libmock.la
selftests_vhost_libmock_la_SOURCES = $(mock_sources) selftests/vhost/server.c \
	selftests/vhost/server.h
selftests_vhost_libmock_la_CPPFLAGS = $(vhost_cppflags)
selftests_vhost_libmock_la_CFLAGS = $(test_cflags)

vhost_tests = selftests/vhost/program selftests/vhost/messages selftests/vhost/requests \
	selftests/vhost/jobs
check_PROGRAMS += $(vhost_tests) selftests/vhost/guest
suite_host += $(vhost_tests)
suite_vm += selftests/vhost/test_use.py selftests/vhost/test_loss.py
suite_debug_vm += selftests/vhost/test_loss.py selftests/vhost/test_gpio.py
EXTRA_DIST += selftests/vhost/machine.py selftests/vhost/test_gpio.py \
	selftests/vhost/test_loss.py selftests/vhost/test_use.py

selftests_vhost_program_CPPFLAGS = $(vhost_cppflags)
selftests_vhost_program_CFLAGS = $(test_cflags)
selftests_vhost_program_LDFLAGS = $(test_ldflags)
selftests_vhost_program_LDADD = $(vhost_libs)

selftests_vhost_messages_CPPFLAGS = $(vhost_cppflags)
selftests_vhost_messages_CFLAGS = $(test_cflags)
selftests_vhost_messages_LDFLAGS = $(test_ldflags)
selftests_vhost_messages_LDADD = $(vhost_libs)

selftests_vhost_requests_CPPFLAGS = $(vhost_cppflags)
selftests_vhost_requests_CFLAGS = $(test_cflags)
selftests_vhost_requests_LDFLAGS = $(test_ldflags)
selftests_vhost_requests_LDADD = $(vhost_libs)

selftests_vhost_jobs_CPPFLAGS = $(vhost_cppflags)
selftests_vhost_jobs_CFLAGS = $(test_cflags)
selftests_vhost_jobs_LDFLAGS = $(test_ldflags)
selftests_vhost_jobs_LDADD = $(vhost_libs)

selftests_vhost_guest_CPPFLAGS = $(vhost_cppflags)
selftests_vhost_guest_CFLAGS = $(test_cflags)
selftests_vhost_guest_LDFLAGS = $(test_ldflags)
selftests_vhost_guest_LDADD = $(ioctl_libs)

if FUZZING
check_PROGRAMS += selftests/vhost/fuzz_device
fuzz_targets += selftests/vhost/fuzz_device
selftests_vhost_fuzz_device_SOURCES = selftests/vhost/fuzz_device.c $(mock_sources) \
	selftests/ioctl/system.c selftests/ioctl/util.c
selftests_vhost_fuzz_device_CPPFLAGS = $(vhost_cppflags) -I$(srcdir)/lib
selftests_vhost_fuzz_device_CFLAGS = $(test_cflags)
selftests_vhost_fuzz_device_LDFLAGS = $(test_ldflags) -fsanitize=fuzzer
selftests_vhost_fuzz_device_LDADD = tools/vhost-user/libdevice.la $(DRM_LIBS) $(URING_LIBS)
endif
