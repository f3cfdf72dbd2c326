# SPDX-License-Identifier: MIT
if HAVE_JANSSON
# For programs that read or write tensor files.
tensorfile_cppflags = $(libnpu_cppflags) -I$(srcdir)/tools/common $(JANSSON_CFLAGS)
tensorfile_libs = tools/common/libtensorfile.la $(libnpu_libs)

noinst_LTLIBRARIES += tools/common/libtensorfile.la
tools_common_libtensorfile_la_SOURCES = tools/common/file.c tools/common/infile.c \
	tools/common/internal.h tools/common/npy.c tools/common/outfile.c \
	tools/common/safetensors.c tools/common/save.c tools/common/tensorfile.h \
	tools/common/util.h
tools_common_libtensorfile_la_CPPFLAGS = $(tensorfile_cppflags)
tools_common_libtensorfile_la_LIBADD = $(JANSSON_LIBS)
endif
