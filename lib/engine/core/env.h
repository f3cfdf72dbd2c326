/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The little that the engine needs from its surroundings, in the kernel and out of it. */
#ifndef NPU_ENGINE_ENV_H
#define NPU_ENGINE_ENV_H

#include <linux/errno.h>
#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/array_size.h>
#include <linux/build_bug.h>
#include <linux/stddef.h>
#else
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#endif

#include "npu_types.h"

#define NPU_NS_PER_MS 1000000ULL

/* For code that is specialised by constant arguments. */
#define NPU_INLINE static inline __attribute__((__always_inline__))

/* Read memory that somebody else may write, with exactly one load. */
#define NPU_READ_ONCE(type, from) __atomic_load_n((const type *)(from), __ATOMIC_RELAXED)

/*
 * A table is tied to its enum by a switch without a default that has a case for each row. This
 * makes a value without a row an error, whatever the compiler's flags are.
 */
#pragma GCC diagnostic error "-Wswitch"

NPU_INLINE u64 npu_min(u64 a, u64 b)
{
	return a < b ? a : b;
}

NPU_INLINE u64 npu_max(u64 a, u64 b)
{
	return a > b ? a : b;
}

NPU_INLINE u64 npu_div_up(u64 value, u64 step)
{
	return value / step + (value % step != 0);
}

NPU_INLINE u64 npu_round_up(u64 value, u64 step)
{
	return npu_div_up(value, step) * step;
}

#endif
