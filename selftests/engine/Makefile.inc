# SPDX-License-Identifier: GPL-2.0 OR MIT
engine_tests = selftests/engine/scheduler selftests/engine/pool
check_PROGRAMS += $(engine_tests)
suite_host += $(engine_tests)

selftests_engine_scheduler_SOURCES = selftests/engine/scheduler.c selftests/engine/fill_job.h
selftests_engine_scheduler_CPPFLAGS = $(test_cppflags) -I$(srcdir)/lib
selftests_engine_scheduler_CFLAGS = $(test_cflags)
selftests_engine_scheduler_LDADD = lib/engine/libengine.la

selftests_engine_pool_SOURCES = selftests/engine/pool.c selftests/engine/fill_job.h
selftests_engine_pool_CPPFLAGS = $(test_cppflags) -I$(srcdir)/lib
selftests_engine_pool_CFLAGS = $(test_cflags)
selftests_engine_pool_LDADD = lib/pool/libpool.la
