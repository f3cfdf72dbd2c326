/* SPDX-License-Identifier: MIT */
/* What all of the library shares: errors, struct versions, references and growing arrays. */
#ifndef NPU_LIB_BASE_H
#define NPU_LIB_BASE_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"
#include "npu.h"

void npu_error_set(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* Set this thread's message, and give @error. A macro, so that analysers see the value. */
#define npu_fail(error, ...) (npu_error_set(__VA_ARGS__), (error))

static inline int npu_fail_memory(const char *call)
{
	return npu_fail(-ENOMEM, "%s: out of memory", call);
}

static inline int npu_fail_null(const char *call, const char *name)
{
	return npu_fail(-EINVAL, "%s: %s is NULL", call, name);
}

static inline int npu_fail_flags(const char *call, u32 flags)
{
	return npu_fail(-EINVAL, "%s: flags 0x%x are unknown", call, flags);
}

int npu_struct_check_size(const char *call, const char *name, const void *user, size_t known);

/* Can the caller's struct, which starts with its size, be read as one of @known bytes? */
static inline int npu_struct_check(const char *call, const char *name, const void *user,
				   size_t known)
{
	if (!user)
		return npu_fail_null(call, name);
	return *(const u32 *)user == known ? 0 : npu_struct_check_size(call, name, user, known);
}

/* Fill the caller's struct from @ours, but for its size. Fields that we do not know become zero. */
int npu_struct_write(const char *call, const char *name, void *user, const void *ours,
		     size_t known);

static inline void npu_ref_get(atomic_uint *refs)
{
	atomic_fetch_add_explicit(refs, 1, memory_order_relaxed);
}

/* Was it the last? */
static inline bool npu_ref_put(atomic_uint *refs)
{
	return atomic_fetch_sub_explicit(refs, 1, memory_order_acq_rel) == 1;
}

/* Add @amount to a counter, unless that takes it above @limit. */
bool npu_charge(_Atomic u64 *counter, u64 amount, u64 limit);

#define NPU_ARRAY(type) \
	struct { \
		type *items; \
		size_t count; \
		size_t room; \
	}

bool npu_array_grow(void *items, size_t *room, size_t wanted, size_t item_size);

/* Make room for @more items; false if memory has run out. */
#define npu_array_reserve(array, more) \
	((array)->count + (more) <= (array)->room || \
	 npu_array_grow(&(array)->items, &(array)->room, (array)->count + (more), \
			sizeof(*(array)->items)))

/* Read the decimal digits at *text, and step over them. False if there are none, or too many. */
bool npu_parse_number(const char **text, u64 most, u64 *value);

#endif
