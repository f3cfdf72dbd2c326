// SPDX-License-Identifier: MIT
/* Arrays that grow. */

#include <stdlib.h>
#include <string.h>

#include "array.h"
#include "engine/engine.h"

bool npu_array_grow(void *items, size_t *room, size_t wanted, size_t item_size)
{
	size_t count = npu_max(wanted, 2 * *room);
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, count, item_size);
	if (!memory)
		return false;
	memcpy(items, &memory, sizeof(memory));
	*room = count;
	return true;
}
