// SPDX-License-Identifier: MIT
/* The table that turns the handles of streams, events and descriptors into objects. */

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "front.h"

/* Handles start above the small numbers to which the vendors' APIs give a meaning. */
#define FIRST_NUMBER	0x1008
#define STEP		8

struct handle {
	uintptr_t number;
	enum front_kind kind;
	void *object;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *entries;
static uintptr_t last_number = FIRST_NUMBER - STEP;

static const char *const kind_names[] = {
	[FRONT_STREAM] = "stream",
	[FRONT_EVENT] = "event",
	[FRONT_CONTEXT] = "context",
	[FRONT_EXECUTOR] = "executor",
	[FRONT_DESCRIPTOR] = "descriptor",
};

static int compare(const void *a, const void *b)
{
	const struct handle *x = a, *y = b;

	return (x->number > y->number) - (x->number < y->number);
}

int front_handle_add(enum front_kind kind, void *object, void **handle)
{
	struct handle *entry = object ? malloc(sizeof(*entry)) : NULL;
	bool added = false;

	if (entry) {
		pthread_mutex_lock(&lock);
		last_number += STEP;
		*entry = (struct handle){ last_number, kind, object };
		added = tsearch(entry, &entries, compare);
		pthread_mutex_unlock(&lock);
	}
	if (!added) {
		free(entry);
		return front_out_of_memory();
	}
	*handle = (void *)entry->number;
	return 0;
}

static void *look_up(enum front_kind kind, const void *handle, bool take)
{
	struct handle key = { .number = (uintptr_t)handle }, **node, *entry;
	void *object = NULL;
	bool stale;

	pthread_mutex_lock(&lock);
	node = tfind(&key, &entries, compare);
	entry = node ? *node : NULL;
	stale = !entry && key.number >= FIRST_NUMBER && key.number <= last_number &&
		key.number % STEP == 0;
	if (entry && entry->kind == kind) {
		object = entry->object;
		if (take) {
			tdelete(&key, &entries, compare);
			free(entry);
		}
	}
	pthread_mutex_unlock(&lock);
	if (stale)
		npu_sanitizer_stale_handle(kind_names[kind]);
	return object;
}

void *front_handle_find(enum front_kind kind, const void *handle)
{
	return look_up(kind, handle, false);
}

void *front_handle_take(enum front_kind kind, const void *handle)
{
	return look_up(kind, handle, true);
}

int front_handle_unknown(const char *what)
{
	return front_fail(-EBADF, "the %s was destroyed, or never created", what);
}
