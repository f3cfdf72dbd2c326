# SPDX-License-Identifier: MIT
lib_LTLIBRARIES += lib/npu/libnpu.la
npuinclude_HEADERS += lib/npu/npu.h
pkgconfig_DATA += lib/npu/libnpu.pc
dist_man_MANS += lib/npu/libnpu.3
EXTRA_DIST += lib/npu/libnpu.map lib/npu/libnpu.pc.in
CLEANFILES += lib/npu/libnpu.pc

lib_npu_libnpu_la_SOURCES = lib/npu/backing.c lib/npu/backing.h lib/npu/base.c lib/npu/base.h \
	lib/npu/bind.c lib/npu/buffer.c lib/npu/cmdbuf.c lib/npu/cmdbuf.h lib/npu/commit.c \
	lib/npu/device.c lib/npu/device.h lib/npu/dtype.c lib/npu/embedded.c lib/npu/event.c \
	lib/npu/fault.c lib/npu/fault.h lib/npu/node.c lib/npu/node.h lib/npu/node_queue.c \
	lib/npu/op_math.c lib/npu/op_move.c lib/npu/op_norm.c lib/npu/op_pad.c lib/npu/pending.c \
	lib/npu/record.c lib/npu/record.h lib/npu/staging.c lib/npu/stream.c lib/npu/stream.h \
	lib/npu/submit.c lib/npu/symbol.c lib/npu/tensor.c lib/npu/tensor.h lib/npu/trace.c \
	lib/npu/trace.h lib/npu/transfer.c lib/npu/transport.h lib/npu/workspace.c
lib_npu_libnpu_la_CFLAGS = $(AM_CFLAGS) -fno-strict-aliasing -fno-semantic-interposition \
	$(DRM_CFLAGS) $(URING_CFLAGS)
lib_npu_libnpu_la_LIBADD = lib/pool/libpool.la $(DRM_LIBS) $(URING_LIBS)
# current:revision:age, by libtool's rules. Each release that adds calls gets a node in the map.
lib_npu_libnpu_la_LDFLAGS = -version-info 0:0:0 -Wl,--version-script=$(srcdir)/lib/npu/libnpu.map
EXTRA_lib_npu_libnpu_la_DEPENDENCIES = lib/npu/libnpu.map

lib/npu/libnpu.pc: lib/npu/libnpu.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@prefix[@]|$(prefix)|' -e 's|@libdir[@]|$(libdir)|' \
		-e 's|@includedir[@]|$(includedir)|' -e 's|@version[@]|$(VERSION)|' $< >$@
