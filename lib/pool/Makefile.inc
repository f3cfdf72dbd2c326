# SPDX-License-Identifier: MIT
noinst_LTLIBRARIES += lib/pool/libpool.la
lib_pool_libpool_la_SOURCES = lib/pool/cgroup.c lib/pool/cgroup.h \
	lib/pool/cpu.c lib/pool/cpu.h lib/pool/pool.c lib/pool/pool.h \
	lib/pool/weight.c lib/pool/weight.h
lib_pool_libpool_la_LIBADD = lib/engine/libengine.la
