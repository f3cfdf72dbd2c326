# SPDX-License-Identifier: MIT
lib_LTLIBRARIES += lib/npu/libnpu.la
npuinclude_HEADERS += lib/npu/include/npu.h
pkgconfig_DATA += lib/npu/libnpu.pc
cmakedir = $(libdir)/cmake/libnpu
cmake_DATA = lib/npu/libnpu-config.cmake lib/npu/libnpu-config-version.cmake
EXTRA_DIST += lib/npu/libnpu.map lib/npu/libnpu.pc.in lib/npu/libnpu-config.cmake.in \
	lib/npu/libnpu-config-version.cmake.in
CLEANFILES += lib/npu/libnpu.pc $(cmake_DATA)

lib_npu_libnpu_la_SOURCES = \
	lib/npu/core/array.c lib/npu/core/array.h \
	lib/npu/core/buffer.c lib/npu/core/buffer.h \
	lib/npu/core/cancel.h \
	lib/npu/core/counter.h \
	lib/npu/core/device.c lib/npu/core/device.h \
	lib/npu/core/dtype.c \
	lib/npu/core/enums.c \
	lib/npu/core/error.c lib/npu/core/error.h \
	lib/npu/core/fault.c lib/npu/core/fault.h \
	lib/npu/core/fork.c lib/npu/core/fork.h \
	lib/npu/core/hooks.h \
	lib/npu/core/number.h \
	lib/npu/core/range.c lib/npu/core/range.h \
	lib/npu/core/tensor.c lib/npu/core/tensor.h \
	lib/npu/core/trace_file.c lib/npu/core/trace_file.h \
	lib/npu/core/transport.h \
	lib/npu/core/user_struct.c lib/npu/core/user_struct.h \
	lib/npu/core/view.c

lib_npu_libnpu_la_SOURCES += \
	lib/npu/cmdbuf/cmdbuf.c lib/npu/cmdbuf/cmdbuf.h \
	lib/npu/cmdbuf/commit.c \
	lib/npu/cmdbuf/declare.c \
	lib/npu/cmdbuf/outline.c lib/npu/cmdbuf/outline.h \
	lib/npu/cmdbuf/record.c lib/npu/cmdbuf/record.h \
	lib/npu/cmdbuf/symbol.c \
	lib/npu/cmdbuf/trace_stamps.c lib/npu/cmdbuf/trace_stamps.h \
	lib/npu/cmdbuf/workspace.c

lib_npu_libnpu_la_SOURCES += \
	lib/npu/ops/elementwise.c \
	lib/npu/ops/matmul.c \
	lib/npu/ops/move.c \
	lib/npu/ops/norm.c \
	lib/npu/ops/pad.c \
	lib/npu/ops/reduce.c

lib_npu_libnpu_la_SOURCES += \
	lib/npu/stream/bind.c lib/npu/stream/bind.h \
	lib/npu/stream/event.c lib/npu/stream/event.h \
	lib/npu/stream/pending.c lib/npu/stream/pending.h \
	lib/npu/stream/progress.c lib/npu/stream/progress.h \
	lib/npu/stream/staging.c lib/npu/stream/staging.h \
	lib/npu/stream/stream.c lib/npu/stream/stream.h \
	lib/npu/stream/submit.c lib/npu/stream/submit.h \
	lib/npu/stream/sync_file.c \
	lib/npu/stream/trace_job.c lib/npu/stream/trace_job.h \
	lib/npu/stream/transfer.c \
	lib/npu/stream/wait.c lib/npu/stream/wait.h

lib_npu_libnpu_la_SOURCES += \
	lib/npu/sanitize/allocation.c lib/npu/sanitize/allocation.h \
	lib/npu/sanitize/backtrace.c lib/npu/sanitize/backtrace.h \
	lib/npu/sanitize/footprint.c lib/npu/sanitize/footprint.h \
	lib/npu/sanitize/frame.c lib/npu/sanitize/frame.h \
	lib/npu/sanitize/job.c lib/npu/sanitize/job.h \
	lib/npu/sanitize/nan.c lib/npu/sanitize/nan.h \
	lib/npu/sanitize/pinned.c lib/npu/sanitize/pinned.h \
	lib/npu/sanitize/region.c lib/npu/sanitize/region.h \
	lib/npu/sanitize/report.c lib/npu/sanitize/report.h \
	lib/npu/sanitize/sanitize.c lib/npu/sanitize/sanitize.h \
	lib/npu/sanitize/setting.c lib/npu/sanitize/setting.h \
	lib/npu/sanitize/site.c lib/npu/sanitize/site.h \
	lib/npu/sanitize/state.c lib/npu/sanitize/state.h \
	lib/npu/sanitize/timeline.c lib/npu/sanitize/timeline.h \
	lib/npu/sanitize/written.c lib/npu/sanitize/written.h

lib_npu_libnpu_la_SOURCES += \
	lib/npu/transport/backing.c lib/npu/transport/backing.h \
	lib/npu/transport/embedded.c lib/npu/transport/embedded.h \
	lib/npu/transport/embedded_memory.c lib/npu/transport/embedded_memory.h \
	lib/npu/transport/fd_keeper.c lib/npu/transport/fd_keeper.h \
	lib/npu/transport/node.c lib/npu/transport/node.h \
	lib/npu/transport/node_find.c \
	lib/npu/transport/node_queue.c \
	lib/npu/transport/node_ring.c lib/npu/transport/node_ring.h \
	lib/npu/transport/open.c

lib_npu_libnpu_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/lib/npu/include
lib_npu_libnpu_la_CFLAGS = $(AM_CFLAGS) -fno-strict-aliasing -fno-semantic-interposition \
	$(DRM_CFLAGS) $(URING_CFLAGS)
lib_npu_libnpu_la_LIBADD = lib/pool/libpool.la $(DRM_LIBS) $(URING_LIBS)
# current:revision:age, by libtool's rules. Each release that adds calls gets a node in the map.
lib_npu_libnpu_la_LDFLAGS = -version-info 1:0:1 -Wl,--version-script=$(srcdir)/lib/npu/libnpu.map
# dlclose() must not unmap the code that a live device's threads run. Binding a symbol lazily saves
# all vector registers on the caller's stack, which may be small.
lib_npu_libnpu_la_LDFLAGS += -Wl,-z,nodelete -Wl,-z,now
EXTRA_lib_npu_libnpu_la_DEPENDENCIES = lib/npu/libnpu.map

lib/npu/libnpu.pc $(cmake_DATA): %: %.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@prefix[@]|$(prefix)|' -e 's|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' -e 's|@version[@]|$(VERSION)|' $< >$@
