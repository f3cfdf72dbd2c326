# SPDX-License-Identifier: GPL-2.0 OR MIT
if FUZZING
check_PROGRAMS += selftests/fuzz/commands
fuzz_targets += selftests/fuzz/commands
selftests_fuzz_commands_SOURCES = selftests/fuzz/commands.c selftests/fuzz/generate.c \
	selftests/fuzz/generate.h
selftests_fuzz_commands_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/selftests
selftests_fuzz_commands_LDFLAGS = $(test_ldflags) -fsanitize=fuzzer
selftests_fuzz_commands_LDADD = lib/pool/libpool.la
endif
