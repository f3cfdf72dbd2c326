# SPDX-License-Identifier: GPL-2.0 OR MIT
EXTRA_DIST += selftests/gpt2/distilgpt2.py selftests/gpt2/reference.py selftests/gpt2/tiny.py
if HAVE_JANSSON
if HAVE_PCRE2
suite_host += selftests/gpt2/tiny.py
suite_vm += selftests/gpt2/distilgpt2.py
endif
endif
