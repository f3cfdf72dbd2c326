# SPDX-License-Identifier: MIT
vm_init = tools/vm/npu-vm-init
vm_init_sources = tools/vm/guest/audit.c tools/vm/guest/command.c tools/vm/guest/guest.h \
	tools/vm/guest/init.c tools/vm/guest/mounts.c tools/vm/guest/relay.c tools/vm/protocol.c \
	tools/vm/protocol.h
EXTRA_DIST += $(vm_init_sources) tools/vm/build-debug-kernel tools/vm/debug-kernel.config

# The guest runs the host's own programs, and its machine is a PC.
if X86_64
if HAVE_STATIC_LIBC
bin_PROGRAMS += bin/npu-vm
dist_man_MANS += tools/vm/npu-vm.1
bin_npu_vm_SOURCES = tools/vm/cache.c tools/vm/console.c tools/vm/driver.c tools/vm/initramfs.c \
	tools/vm/keep_awake.c tools/vm/kernel.c tools/vm/main.c tools/vm/module.c tools/vm/options.c \
	tools/vm/process.c tools/vm/protocol.c tools/vm/protocol.h tools/vm/qemu.c tools/vm/session.c \
	tools/vm/terminal.c tools/vm/util.c tools/vm/vm.h tools/vm/files/files.h \
	tools/vm/files/nodes.c tools/vm/files/operations.c tools/vm/files/server.c
bin_npu_vm_CPPFLAGS = -D_GNU_SOURCE -DNPU_VM_INIT='"$(vm_init)"' -DNPU_VM_PREFIX='"$(prefix)"' \
	-DNPU_VM_SRCDIR='"$(abs_srcdir)"' -DNPU_VM_BUILD_BINDIR='"$(abs_builddir)/bin"'
endif
endif

# Without the user's CFLAGS: a sanitizer cannot be linked statically.
CLEANFILES += $(vm_init)
$(vm_init): $(vm_init_sources)
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(CC) -D_GNU_SOURCE -std=gnu11 $(WARN_CFLAGS) -O2 -static -s -o $@ \
		$(filter %.c,$^)

# The variable keeps Automake from taking this for the object's whole rule.
vm_init_carrier = tools/vm/bin_npu_vm-initramfs.$(OBJEXT)
$(vm_init_carrier): $(vm_init)

phony_targets += debug-kernel
debug-kernel:
	@$(srcdir)/tools/vm/build-debug-kernel
