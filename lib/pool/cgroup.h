/* SPDX-License-Identifier: MIT */
/*
 * The limits that this process's cgroups set, in either version of cgroups. The tightest one on the
 * way from the process's own group to the root counts. @root goes in front of /proc and /sys, and
 * is "" except in tests.
 */
#ifndef NPU_POOL_CGROUP_H
#define NPU_POOL_CGROUP_H

#include "engine/engine.h"

#define NPU_CGROUP_UNLIMITED (~0ULL)

/* The CPU quota, rounded up to whole CPUs. */
u64 npu_cgroup_cpus(const char *root);

/* The memory limit in bytes. */
u64 npu_cgroup_memory_limit(const char *root);

/* The bytes left below that limit. The page cache counts as free, since it can be dropped. */
u64 npu_cgroup_memory_free(const char *root);

#endif
