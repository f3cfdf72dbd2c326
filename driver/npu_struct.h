/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Structs from userspace. They grow at their end, so a program may pass one that is older and
 * shorter than the driver's, or newer and longer. An older one is widened with zeros on entry.
 */
#ifndef NPU_STRUCT_H
#define NPU_STRUCT_H

#include <linux/stddef.h>
#include <linux/types.h>

#include "npu_accel.h"

#define NPU_FIRST_ENDS_AT(type, field) \
	struct drm_npu_##type : offsetofend(struct drm_npu_##type, field)

/*
 * The size of the first version of @object's type. A new struct needs a line here to compile. When
 * a struct grows, its line stays as it is.
 */
#define npu_struct_first_size(object) _Generic(object, \
	NPU_FIRST_ENDS_AT(after, seq), \
	NPU_FIRST_ENDS_AT(binding, data), \
	NPU_FIRST_ENDS_AT(bo_create, mmap_offset), \
	NPU_FIRST_ENDS_AT(bo_info, mmap_offset), \
	NPU_FIRST_ENDS_AT(cmdbuf_create, reason), \
	NPU_FIRST_ENDS_AT(cmdbuf_destroy, pad), \
	NPU_FIRST_ENDS_AT(query, memory_used), \
	NPU_FIRST_ENDS_AT(queue_create, queue), \
	NPU_FIRST_ENDS_AT(queue_fence, pad), \
	NPU_FIRST_ENDS_AT(queue_id, pad), \
	NPU_FIRST_ENDS_AT(queue_wait, error_command), \
	NPU_FIRST_ENDS_AT(submit, out_syncs), \
	NPU_FIRST_ENDS_AT(sync, point))

int npu_struct_check_size(size_t first_size, size_t user_size);
int npu_struct_copy(void *to, size_t size, size_t first_size, const void __user *user,
		    size_t user_size);

/* Fill *@to from the @user_size bytes at @user. Returns 0, -EINVAL, -E2BIG or -EFAULT. */
#define npu_struct_read(to, user, user_size) \
	npu_struct_copy(to, sizeof(*(to)), npu_struct_first_size(*(to)), user, user_size)

/* The same for element @index of a &struct drm_npu_array. */
#define npu_array_read(to, array, index) ({						\
	const struct drm_npu_array *__array = (array);					\
											\
	npu_struct_read(to, u64_to_user_ptr(__array->ptr + (u64)(index) * __array->stride), \
			__array->stride);						\
})

#endif
