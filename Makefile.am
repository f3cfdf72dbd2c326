# SPDX-License-Identifier: MIT
ACLOCAL_AMFLAGS = -I .build-aux

AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir)/uapi -I$(srcdir)/lib
AM_CFLAGS = -std=gnu11 -pthread $(WARN_CFLAGS)

# For users of libnpu, which see its public header alone.
libnpu_cppflags = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir)/lib/npu/include
libnpu_libs = lib/npu/libnpu.la

npuincludedir = $(includedir)/npu
npuinclude_HEADERS = uapi/npu_accel.h uapi/npu_cmd.h uapi/npu_types.h
completiondir = $(datadir)/bash-completion/completions

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
pkgconfig_DATA =
dist_man_MANS =
dist_completion_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CONTRIBUTING.md LICENSE LICENSE.GPL-2.0 NEWS docs tools/quickstart Containerfile \
	action.yml tools/ci-steps

# Each test, a program in the build tree or a script in the source tree, is in one suite.
# Once, on the host:
suite_host =
# On every back end, and embedded with other thread counts and instruction sets:
suite_device =
# Embedded only, with several thread counts and instruction sets; too large for a guest:
suite_native =
# On every back end, once each:
suite_backend =
# In a guest, as root, on both of the driver's back ends, with two devices:
suite_driver =
# On the host, booting guests of their own:
suite_vm =
# By check-debug-kernel alone: like suite_driver, and like suite_vm with NPU_DEBUG_KERNEL set:
suite_debug =
suite_debug_vm =
# By check-fuzz alone, in a build with --enable-fuzzing:
fuzz_targets =

if !X86_64
no_guest = --no-guest="npu-vm is for x86-64 only"
else
if !HAVE_KERNEL
no_guest = --no-guest="configure found no suitable kernel headers"
else
if !HAVE_QEMU
no_guest = --no-guest="configure found no qemu-system-x86_64"
else
if !HAVE_STATIC_LIBC
no_guest = --no-guest="configure found no static libc"
endif
endif
endif
endif

# The fragments' own targets: those that Automake's rules should call, and other phony ones.
all_hooks =
clean_hooks =
install_hooks =
uninstall_hooks =
phony_targets =

include lib/engine/Makefile.inc
include lib/pool/Makefile.inc
include lib/npu/Makefile.inc
include lib/npu/man/Makefile.inc
include lib/compat/common/Makefile.inc
include lib/compat/acl/Makefile.inc
include lib/compat/cudnn/Makefile.inc
include lib/compat/onnxruntime/Makefile.inc
include lib/tensorfile/Makefile.inc
include driver/Makefile.inc
include tools/npu/Makefile.inc
include tools/vm/Makefile.inc
include tools/vhost-user/Makefile.inc
include tools/gpt2/Makefile.inc
include tools/examples/Makefile.inc
include tools/bench/Makefile.inc
include tools/debian/Makefile.inc
include selftests/Makefile.inc

all-local: $(all_hooks)
clean-local: $(clean_hooks)
install-data-local: $(install_hooks)
uninstall-local: $(uninstall_hooks)
.PHONY: $(phony_targets) $(clean_hooks) $(install_hooks) $(uninstall_hooks)
