# SPDX-License-Identifier: GPL-2.0 OR MIT
selftests/vhost/%: folder_cppflags = $(DRM_CFLAGS) $(URING_CFLAGS) -I$(srcdir)/tools
selftests/vhost/%: LDADD = selftests/vhost/libmock.la $(ioctl_libs)

check_LTLIBRARIES += selftests/vhost/libmock.la
selftests_vhost_libmock_la_SOURCES = selftests/vhost/vmm.c selftests/vhost/vmm.h \
	selftests/vhost/server.c selftests/vhost/server.h

vhost_tests = selftests/vhost/program selftests/vhost/messages selftests/vhost/requests \
	selftests/vhost/jobs
check_PROGRAMS += $(vhost_tests) selftests/vhost/guest
suite_host += $(vhost_tests)
suite_vm += selftests/vhost/test_use.py selftests/vhost/test_loss.py
suite_debug_vm += selftests/vhost/test_loss.py selftests/vhost/test_gpio.py
EXTRA_DIST += selftests/vhost/machine.py selftests/vhost/test_gpio.py \
	selftests/vhost/test_loss.py selftests/vhost/test_use.py
suite_vm += selftests/vhost/test_driver.py
EXTRA_DIST += selftests/vhost/test_driver.py

if FUZZING
check_PROGRAMS += selftests/vhost/fuzz_device
fuzz_targets += selftests/vhost/fuzz_device
selftests_vhost_fuzz_device_LDFLAGS = $(test_ldflags) -fsanitize=fuzzer
selftests_vhost_fuzz_device_LDADD = tools/vhost-user/libdevice.la $(LDADD)
endif
