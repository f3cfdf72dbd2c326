# SPDX-License-Identifier: MIT
if HAVE_JANSSON
# For programs that read or write tensor files.
tensorfile_cppflags = $(libnpu_cppflags) -I$(srcdir)/lib/tensorfile $(JANSSON_CFLAGS)
tensorfile_libs = lib/tensorfile/libtensorfile.la $(libnpu_libs)

noinst_LTLIBRARIES += lib/tensorfile/libtensorfile.la
lib_tensorfile_libtensorfile_la_SOURCES = lib/tensorfile/file.c lib/tensorfile/infile.c \
	lib/tensorfile/internal.h lib/tensorfile/npy.c lib/tensorfile/outfile.c \
	lib/tensorfile/safetensors.c lib/tensorfile/save.c lib/tensorfile/tensorfile.h \
	lib/tensorfile/util.h
lib_tensorfile_libtensorfile_la_CPPFLAGS = $(tensorfile_cppflags)
lib_tensorfile_libtensorfile_la_LIBADD = $(JANSSON_LIBS)
endif
