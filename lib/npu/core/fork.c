// SPDX-License-Identifier: MIT
/* What happens to the library's state in a child of fork(). */

#include <pthread.h>
#include <unistd.h>

#include "array.h"
#include "cancel.h"
#include "fork.h"

/* Written only in a new child, which has one thread. */
static u32 fork_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* For each descriptor number, whether a child closes it. */
static NPU_ARRAY(bool) to_close;

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
	pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
	npu_defer_cancel();
	fork_count++;
	for (size_t fd = 0; fd < to_close.count; fd++)
		if (to_close.items[fd])
			close(fd);
	to_close.count = 0;
	pthread_mutex_unlock(&lock);
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}

u32 npu_fork_count(void)
{
	return fork_count;
}

void npu_fork_close_in_child(int fd)
{
	pthread_mutex_lock(&lock);
	while (to_close.count <= (size_t)fd && npu_array_reserve(&to_close, 1))
		to_close.items[to_close.count++] = false;
	if ((size_t)fd < to_close.count)
		to_close.items[fd] = true;
	pthread_mutex_unlock(&lock);
}

void npu_fork_forget(int fd)
{
	pthread_mutex_lock(&lock);
	if ((size_t)fd < to_close.count)
		to_close.items[fd] = false;
	pthread_mutex_unlock(&lock);
}
