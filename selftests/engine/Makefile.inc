# SPDX-License-Identifier: GPL-2.0 OR MIT
engine_tests = selftests/engine/scheduler selftests/engine/pool selftests/engine/task_time
check_PROGRAMS += $(engine_tests)
suite_host += $(engine_tests)
EXTRA_DIST += selftests/engine/fill_job.h
selftests/engine/%: LDADD = lib/pool/libpool.la -lm
selftests_engine_task_time_SOURCES = selftests/engine/task_time.c selftests/engine/awkward.c \
	selftests/engine/awkward.h
