# SPDX-License-Identifier: MIT
EXTRA_DIST += lib/compat/onnxruntime/exports.map lib/compat/onnxruntime/npu-onnxruntime.pc.in

if HAVE_ONNXRUNTIME
onnxdir = $(libdir)/npu/onnxruntime
onnx_LTLIBRARIES = lib/compat/onnxruntime/libnpu-onnxruntime.la
lib_compat_onnxruntime_libnpu_onnxruntime_la_SOURCES = \
	lib/compat/onnxruntime/allocator.c lib/compat/onnxruntime/arena.c \
	lib/compat/onnxruntime/arena.h lib/compat/onnxruntime/attribute.c \
	lib/compat/onnxruntime/claim.c lib/compat/onnxruntime/device.c \
	lib/compat/onnxruntime/device.h lib/compat/onnxruntime/elementwise.c \
	lib/compat/onnxruntime/fold.c lib/compat/onnxruntime/fuse.c \
	lib/compat/onnxruntime/graph.c lib/compat/onnxruntime/graph.h \
	lib/compat/onnxruntime/move.c lib/compat/onnxruntime/norm.c \
	lib/compat/onnxruntime/operator.c lib/compat/onnxruntime/operator.h \
	lib/compat/onnxruntime/ort.c lib/compat/onnxruntime/ort.h \
	lib/compat/onnxruntime/partition.c lib/compat/onnxruntime/partition.h \
	lib/compat/onnxruntime/product.c lib/compat/onnxruntime/program.c \
	lib/compat/onnxruntime/program.h lib/compat/onnxruntime/provider.c \
	lib/compat/onnxruntime/record.c lib/compat/onnxruntime/record.h \
	lib/compat/onnxruntime/reduce.c lib/compat/onnxruntime/run.c \
	lib/compat/onnxruntime/spatial.c lib/compat/onnxruntime/view.c \
	lib/compat/onnxruntime/weights.c
lib_compat_onnxruntime_libnpu_onnxruntime_la_CPPFLAGS = $(front_cppflags) $(ONNXRUNTIME_CFLAGS)
lib_compat_onnxruntime_libnpu_onnxruntime_la_LIBADD = lib/compat/common/libcompose.la \
	$(libnpu_libs) -lm
lib_compat_onnxruntime_libnpu_onnxruntime_la_LDFLAGS = $(front_ldflags) -module -avoid-version \
	-Wl,--version-script=$(srcdir)/lib/compat/onnxruntime/exports.map
# It is relinked against the installed libnpu. The variable hides the rule from Automake.
onnx_install = install-onnxLTLIBRARIES
$(onnx_install): install-libLTLIBRARIES

pkgconfig_DATA += lib/compat/onnxruntime/npu-onnxruntime.pc
CLEANFILES += lib/compat/onnxruntime/npu-onnxruntime.pc
lib/compat/onnxruntime/npu-onnxruntime.pc: lib/compat/onnxruntime/npu-onnxruntime.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@provider[@]|$(onnxdir)/libnpu-onnxruntime.so|' \
		-e 's|@version@|$(VERSION)|' $< >$@
endif
