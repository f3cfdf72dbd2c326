# SPDX-License-Identifier: MIT
if HAVE_JANSSON
# For programs that read or write tensor files.
tensorfile_cppflags = $(libnpu_cppflags) -I$(srcdir)/lib/tensorfile $(JANSSON_CFLAGS)
tensorfile_libs = lib/tensorfile/libtensorfile.la $(libnpu_libs)

noinst_LTLIBRARIES += lib/tensorfile/libtensorfile.la
lib_tensorfile_libtensorfile_la_SOURCES = lib/tensorfile/array.c lib/tensorfile/checkpoint.c \
	lib/tensorfile/error.c lib/tensorfile/format.c lib/tensorfile/infile.c \
	lib/tensorfile/internal.h lib/tensorfile/npy.c lib/tensorfile/outfile.c \
	lib/tensorfile/path.c lib/tensorfile/safetensors.c lib/tensorfile/save.c \
	lib/tensorfile/tensorfile.h lib/tensorfile/util.h
lib_tensorfile_libtensorfile_la_CPPFLAGS = $(tensorfile_cppflags)
lib_tensorfile_libtensorfile_la_LIBADD = $(JANSSON_LIBS)

# npu_file_load() also reads .npz files. It is apart so that npu-gpt2 does not need libzip.
if HAVE_ZIP
noinst_LTLIBRARIES += lib/tensorfile/libload.la
lib_tensorfile_libload_la_SOURCES = lib/tensorfile/load.c lib/tensorfile/npz.c
lib_tensorfile_libload_la_CPPFLAGS = $(tensorfile_cppflags) $(ZIP_CFLAGS)
lib_tensorfile_libload_la_LIBADD = $(ZIP_LIBS)
endif
endif
