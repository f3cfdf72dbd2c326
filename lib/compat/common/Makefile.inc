# SPDX-License-Identifier: MIT
noinst_LTLIBRARIES += lib/front/libfront.la
lib_front_libfront_la_SOURCES = lib/front/error.c lib/front/front.h lib/front/handle.c \
	lib/front/memory.c lib/front/stream.c
lib_front_libfront_la_CPPFLAGS = $(libnpu_cppflags)

front_cppflags = $(libnpu_cppflags) -I$(srcdir)/lib/front
front_libs = lib/front/libfront.la $(libnpu_libs)
EXTRA_DIST += lib/front/front.pc.in

# front_pc NAME,LIBRARIES writes npu-NAME.pc. Each front has a root of its own, laid out as the
# vendor's is, so that it never shadows a real SDK.
front_pc = $(MKDIR_P) $(@D) && sed -e 's|@name@|$(1)|' -e 's|@libs@|$(2)|' \
	-e 's|@root[@]|$(libdir)/npu/$(1)|' -e 's|@version@|$(VERSION)|' \
	$(srcdir)/lib/front/front.pc.in >$@
