# SPDX-License-Identifier: MIT
if HAVE_JANSSON
if HAVE_ZIP
bin_PROGRAMS += bin/npu
bin_npu_SOURCES = tools/npu/args.c tools/npu/cli.h tools/npu/decode.c tools/npu/decode.h \
	tools/npu/demo.c tools/npu/dump.c tools/npu/info.c tools/npu/input.c tools/npu/input.h \
	tools/npu/main.c tools/npu/matmul.c tools/npu/norm.c tools/npu/nz.c tools/npu/pad.c \
	tools/npu/report.c tools/npu/rounding.c tools/npu/rounding.h tools/npu/session.c \
	tools/npu/session.h tools/npu/text.c tools/npu/top.c
bin_npu_CPPFLAGS = $(tensorfile_cppflags) -I$(srcdir)/uapi -I$(srcdir)/lib
bin_npu_LDADD = lib/tensorfile/libload.la $(tensorfile_libs) lib/engine/libengine.la \
	$(JANSSON_LIBS) -lm
dist_man_MANS += tools/npu/npu.1
endif
endif

dist_completion_DATA += tools/npu/completion/npu tools/npu/completion/npu-gpt2 \
	tools/npu/completion/npu-vhost-user tools/npu/completion/npu-vm
