# SPDX-License-Identifier: MIT
gpt2_sources = tools/gpt2/config.c tools/gpt2/forward.c tools/gpt2/gpt2.h tools/gpt2/load.c \
	tools/gpt2/main.c tools/gpt2/settings.c tools/gpt2/tokenizer.c tools/gpt2/util.c \
	tools/gpt2/vocabulary.c

if HAVE_JANSSON
if HAVE_PCRE2
bin_PROGRAMS += bin/npu-gpt2
dist_man_MANS += tools/gpt2/npu-gpt2.1
bin_npu_gpt2_SOURCES = $(gpt2_sources)
bin_npu_gpt2_CPPFLAGS = $(tensorfile_cppflags) $(PCRE2_CFLAGS)
bin_npu_gpt2_LDADD = $(tensorfile_libs) $(JANSSON_LIBS) $(PCRE2_LIBS) -lm

# With the tensor file readers beside it, the example builds from an installation alone.
gpt2exampledir = $(docdir)/examples/gpt2
gpt2example_DATA = $(gpt2_sources) $(lib_tensorfile_libtensorfile_la_SOURCES)
endif
endif
