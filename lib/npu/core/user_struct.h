/* SPDX-License-Identifier: MIT */
/*
 * The public structs, as programs that were built against another release pass them.
 *
 * Each struct starts with its size and grows only at its end, and zero in a new field means the old
 * behaviour. A call therefore never reads the caller's struct in place. It copies the struct into
 * one of today's size, in which the fields that an older caller does not have are zero. A newer
 * caller's struct is accepted if all the fields that this release does not know are zero.
 */
#ifndef NPU_LIB_USER_STRUCT_H
#define NPU_LIB_USER_STRUCT_H

#include <stddef.h>

#include "error.h"

#define NPU_ENDED_WITH(name, field) \
	struct name * : offsetof(struct name, field) + sizeof(typeof(((struct name *)0)->field))

/*
 * The size that a struct had when it was first published, given by what was then its last field.
 * Add a line for each new struct, and never change one. The struct of an operation needs none: its
 * record function gives that field to npu_record_read().
 */
#define npu_struct_first_size(ours) _Generic((ours), \
	NPU_ENDED_WITH(npu_binding, buffer), \
	NPU_ENDED_WITH(npu_device_info, max_work), \
	NPU_ENDED_WITH(npu_device_options, deadline_ms), \
	NPU_ENDED_WITH(npu_job, workspace), \
	NPU_ENDED_WITH(npu_pad_tiling, tmp_size), \
	NPU_ENDED_WITH(npu_tensor, buffer))

/* Fill all of *@ours from the caller's struct @user, which a message calls @name. */
#define npu_struct_read(call, name, user, ours) \
	npu_struct_read_sized(call, name, user, ours, npu_struct_first_size(ours), sizeof(*(ours)))

/* Fill the caller's struct @user from *@ours. Its size field stays, and says how far to write. */
#define npu_struct_write(call, name, user, ours) \
	npu_struct_write_sized(call, name, user, ours, npu_struct_first_size(ours), sizeof(*(ours)))

/* The same for a struct that had @first bytes when it was published, and has @known now. */
int npu_struct_read_sized(const char *call, const char *name, const void *user, void *ours,
			  size_t first, size_t known);
int npu_struct_write_sized(const char *call, const char *name, void *user, const void *ours,
			   size_t first, size_t known);

#endif
