# SPDX-License-Identifier: GPL-2.0 OR MIT
driver_sources = driver/Kbuild driver/npu_backend.h driver/npu_bo.c driver/npu_bo.h \
	driver/npu_cmdbuf.c driver/npu_cmdbuf.h driver/npu_compat.h driver/npu_device.c \
	driver/npu_device.h driver/npu_dispatch.c driver/npu_dispatch.h driver/npu_drv.c \
	driver/npu_drv.h driver/npu_dump.c driver/npu_dump.h driver/npu_fence.c \
	driver/npu_fence.h driver/npu_file.c driver/npu_file.h driver/npu_job.c driver/npu_job.h \
	driver/npu_mem.c driver/npu_mem.h driver/npu_params.c driver/npu_params.h \
	driver/npu_pinned.c driver/npu_pinned.h driver/npu_queue.c driver/npu_queue.h \
	driver/npu_struct.c driver/npu_struct.h driver/npu_submit.c driver/npu_submit.h \
	driver/npu_trace.h driver/npu_uring.c driver/npu_uring.h driver/npu_workqueue.c \
	driver/npu_workqueue.h driver/probes/uring_done.c driver/probes/uring_tw_req.c

# The back ends
driver_sources += driver/cpu/npu_cpu.c driver/cpu/npu_cpu_arch.h driver/virtio/npu_virtio.c \
	driver/virtio/npu_virtio_call.c driver/virtio/npu_virtio_event.c \
	driver/virtio/npu_virtio_job.c driver/virtio/npu_virtio_link.c \
	driver/virtio/npu_virtio_object.c driver/virtio/npu_virtio_outbox.c \
	driver/virtio/npu_virtio_priv.h driver/virtio/npu_virtio_watchdog.c

# The module's sources install in their own layout, for DKMS and for npu-vm.
modulesrcdir = $(prefix)/src/npu-$(VERSION)
nobase_dist_modulesrc_DATA = $(driver_sources) $(engine_sources) $(engine_vec_sources) \
	uapi/npu_accel.h uapi/npu_cmd.h uapi/npu_types.h uapi/npu_virtio.h
nobase_dist_modulesrc_SCRIPTS = driver/build-module driver/check-kernel
modulesrc_DATA = driver/dkms.conf

udevrulesdir = $(prefix)/lib/udev/rules.d
dist_udevrules_DATA = driver/70-npu.rules

EXTRA_DIST += driver/dkms.conf.in
CLEANFILES += driver/dkms.conf
driver/dkms.conf: $(srcdir)/driver/dkms.conf.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's/[@]VERSION@/$(VERSION)/' $< >$@

if HAVE_KERNEL
all_hooks += driver/npu.ko
driver/npu.ko: $(nobase_dist_modulesrc_DATA) $(nobase_dist_modulesrc_SCRIPTS)
	+$(AM_V_GEN)$(srcdir)/driver/build-module $(KDIR) driver/out -s \
		KCFLAGS=$(filter -Werror,$(WARN_CFLAGS)) && cp driver/out/npu.ko $@

clean_hooks += clean-driver
clean-driver:
	rm -rf driver/out driver/npu.ko
endif
