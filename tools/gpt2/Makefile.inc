# SPDX-License-Identifier: MIT
dist_man_MANS += tools/gpt2/npu-gpt2.1

if HAVE_JANSSON
if HAVE_PCRE2
bin_PROGRAMS += bin/npu-gpt2
bin_npu_gpt2_SOURCES = tools/gpt2/forward.c tools/gpt2/gpt2.h tools/gpt2/load.c tools/gpt2/main.c \
	tools/gpt2/tokenizer.c tools/gpt2/util.c
bin_npu_gpt2_CPPFLAGS = $(tensorfile_cppflags) $(PCRE2_CFLAGS)
bin_npu_gpt2_LDADD = $(tensorfile_libs) $(JANSSON_LIBS) $(PCRE2_LIBS) -lm
endif
endif
