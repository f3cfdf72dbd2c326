/* SPDX-License-Identifier: MIT */
/* Arrays that grow. */
#ifndef NPU_LIB_ARRAY_H
#define NPU_LIB_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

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
			sizeof(typeof(*(array)->items))))

#endif
