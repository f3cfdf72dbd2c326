# SPDX-License-Identifier: GPL-2.0 OR MIT
npu_tool_tests = selftests/npu/inputs.py selftests/npu/matrices.py selftests/npu/norm.py \
	selftests/npu/outputs.py selftests/npu/usage.py
EXTRA_DIST += $(npu_tool_tests) selftests/npu/backend.sh selftests/npu/rig.py

if HAVE_JANSSON
if HAVE_ZIP
suite_host += $(npu_tool_tests)
suite_backend += selftests/npu/backend.sh

check_PROGRAMS += selftests/npu/driver
suite_driver += selftests/npu/driver
selftests/npu/%: LDADD = $(libnpu_libs)

if FUZZING
check_PROGRAMS += selftests/npu/fuzz
fuzz_targets += selftests/npu/fuzz
selftests_npu_fuzz_SOURCES = selftests/npu/fuzz.c tools/npu/decode.c
selftests_npu_fuzz_CPPFLAGS = $(bin_npu_CPPFLAGS) -I$(srcdir)/tools/npu $(ZIP_CFLAGS)
selftests_npu_fuzz_LDFLAGS = $(test_ldflags) -fsanitize=fuzzer
selftests_npu_fuzz_LDADD = lib/tensorfile/libload.la $(tensorfile_libs) lib/engine/libengine.la
endif
endif
endif
