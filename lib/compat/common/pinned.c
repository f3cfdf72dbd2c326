// SPDX-License-Identifier: MIT
/*
 * Pinned memory. The device never touches it, so it is ordinary memory. The front only has to tell
 * it from pageable memory, because the vendors' copies and fills treat the two differently.
 */

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "front.h"

#define PINNED_ALIGN 256

struct range {
	char *start;
	size_t size;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *ranges;

/* Ranges that overlap are equal, so a range of one byte finds the allocation around it. */
static int compare(const void *a, const void *b)
{
	const struct range *x = a, *y = b;
	uintptr_t from = (uintptr_t)x->start, to = (uintptr_t)y->start;

	if (from < to)
		return to - from < x->size ? 0 : -1;
	return from - to < y->size ? 0 : 1;
}

/* The caller holds the lock. */
static struct range *find(const void *pointer)
{
	struct range key = { (char *)pointer, 1 };
	struct range **node = tfind(&key, &ranges, compare);

	return node ? *node : NULL;
}

int front_malloc_pinned(void **pointer, size_t size)
{
	struct range *range;
	void *start = NULL;
	bool added = false;
	int ret = FRONT_NEED(pointer);

	if (ret)
		return ret;
	/* An empty allocation needs an address of its own too. */
	size = size ?: 1;
	range = malloc(sizeof(*range));
	if (range && !posix_memalign(&start, PINNED_ALIGN, size)) {
		*range = (struct range){ start, size };
		pthread_mutex_lock(&lock);
		added = tsearch(range, &ranges, compare);
		pthread_mutex_unlock(&lock);
	}
	*pointer = added ? start : NULL;
	if (added) {
		npu_sanitizer_note(NPU_NOTE_PINNED_MEMORY, start, size);
		return 0;
	}
	free(start);
	free(range);
	return front_fail(-ENOMEM, "cannot allocate %zu bytes of pinned memory", size);
}

int front_free_pinned(void *pointer)
{
	struct npu_device *device;
	struct range *range;

	pthread_mutex_lock(&lock);
	range = find(pointer);
	if (range && range->start == pointer)
		tdelete(range, &ranges, compare);
	else
		range = NULL;
	pthread_mutex_unlock(&lock);
	if (!range)
		npu_sanitizer_note(NPU_NOTE_USED, pointer, 0);
	if (!range && front_on_device(pointer))
		return front_fail(-EINVAL, "the pointer is device memory");
	if (!range)
		return front_fail(-EINVAL, "%p is not the start of a live pinned allocation",
				  pointer);
	/*
	 * A copy to it may be pending. If that copy fails, its stream reports it. The vendors do not
	 * promise this wait.
	 */
	npu_sanitizer_ignore_waits(true);
	if (!front_device(&device))
		npu_device_sync(device);
	npu_sanitizer_ignore_waits(false);
	if (!npu_sanitizer_note(NPU_NOTE_FREED, pointer, 0))
		free(pointer);
	free(range);
	return 0;
}

size_t front_pinned_bytes(const void *pointer)
{
	const struct range *range;
	size_t bytes;

	pthread_mutex_lock(&lock);
	range = find(pointer);
	bytes = range ? range->size - ((const char *)pointer - range->start) : 0;
	pthread_mutex_unlock(&lock);
	return bytes;
}
