// SPDX-License-Identifier: MIT
/* The limit of any hand-over between threads: a futex round trip. It also runs in guests. */

#include <err.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "side.h"

static atomic_uint turn;

/* Give the turn to the other thread, and sleep until it comes back. */
static void pass(unsigned int other)
{
	atomic_store(&turn, other);
	syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
	while (atomic_load(&turn) == other)
		syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, other, NULL, NULL, 0);
}

static void *echo(void *arg)
{
	while (!atomic_load(&turn))
		syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
	for (;;)
		pass(0);
	return NULL;
}

void side_prepare(const struct work *work)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, echo, NULL))
		errx(1, "cannot start a thread");
}

void side_run(void)
{
	pass(1);
}

float side_result(uint64_t index)
{
	return (float)atomic_load(&turn);
}
