# SPDX-License-Identifier: MIT
noinst_LTLIBRARIES += lib/compat/common/libcompose.la
lib_compat_common_libcompose_la_SOURCES = lib/compat/common/activation.c \
	lib/compat/common/activation.h lib/compat/common/arithmetic.c \
	lib/compat/common/attention.c lib/compat/common/attention.h \
	lib/compat/common/compose.c lib/compat/common/compose.h lib/compat/common/convolution.c \
	lib/compat/common/error.c lib/compat/common/message.h lib/compat/common/move.c \
	lib/compat/common/sequence.c lib/compat/common/sequence.h \
	lib/compat/common/shape.c lib/compat/common/view.c lib/compat/common/window.c \
	lib/compat/common/window.h
lib_compat_common_libcompose_la_CPPFLAGS = $(libnpu_cppflags)

noinst_LTLIBRARIES += lib/compat/common/libfront.la
lib_compat_common_libfront_la_SOURCES = lib/compat/common/copy.c \
	lib/compat/common/event.c lib/compat/common/front.h lib/compat/common/handle.c \
	lib/compat/common/memory.c lib/compat/common/pinned.c lib/compat/common/stream.c
lib_compat_common_libfront_la_CPPFLAGS = $(libnpu_cppflags)
lib_compat_common_libfront_la_LIBADD = lib/compat/common/libcompose.la

front_cppflags = $(libnpu_cppflags) -I$(srcdir)/lib/compat/common
front_libs = lib/compat/common/libfront.la $(libnpu_libs)
# A front keeps its device open, and the device's threads run libnpu's code, so dlclose() must unmap
# neither library. Symbols are bound at load time, because binding one takes kilobytes of stack.
front_ldflags = -shared -Wl,-z,nodelete -Wl,-z,now
EXTRA_DIST += lib/compat/common/front.pc.in

# front_pc NAME,LIBRARIES writes npu-NAME.pc. Each front has a root of its own, laid out as the
# vendor's is, so that it never shadows a real SDK.
front_pc = $(MKDIR_P) $(@D) && sed -e 's|@name@|$(1)|' -e 's|@libs@|$(2)|' \
	-e 's|@root[@]|$(libdir)/npu/$(1)|' -e 's|@version@|$(VERSION)|' \
	$(srcdir)/lib/compat/common/front.pc.in >$@
