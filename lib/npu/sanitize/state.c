// SPDX-License-Identifier: MIT

#include <stdio.h>
#include <unistd.h>

#include "state.h"

#define HASH_LANES 4

struct npu_sanitizer npu_sanitizer;
atomic_uint npu_sanitizer_checks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void npu_sanitizer_lock(void)
{
	pthread_mutex_lock(&lock);
}

void npu_sanitizer_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

static void start_anew(void)
{
	npu_sanitizer = (struct npu_sanitizer){};
	TAILQ_INIT(&npu_sanitizer.accesses);
	TAILQ_INIT(&npu_sanitizer.quarantine);
}

static void in_child(void)
{
	/* This keeps the parent's data reachable, so that no leak checker complains about it. */
	static struct npu_sanitizer inherited __attribute__((used));

	inherited = npu_sanitizer;
	start_anew();
	npu_sanitizer_unlock();
}

static __attribute__((constructor)) void watch_forks(void)
{
	start_anew();
	pthread_atfork(npu_sanitizer_lock, npu_sanitizer_unlock, in_child);
}

void npu_sanitizer_give_up(void)
{
	npu_defer_cancel();
	if (atomic_exchange(&npu_sanitizer_checks, 0))
		dprintf(STDERR_FILENO, "libnpu: NPU_SANITIZE ends here: out of memory\n");
}

void *npu_sanitizer_alloc(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		npu_sanitizer_give_up();
	return memory;
}

/* The lanes are independent, so that the multiplications overlap. */
u64 npu_hash_bytes(const void *memory, size_t size)
{
	u64 lanes[HASH_LANES] = {}, words[HASH_LANES], hash = size;
	const u8 *bytes = memory;

	for (; size >= sizeof(words); size -= sizeof(words), bytes += sizeof(words)) {
		memcpy(words, bytes, sizeof(words));
		for (u32 i = 0; i < HASH_LANES; i++)
			lanes[i] = npu_hash_add(lanes[i], words[i]);
	}
	for (u32 i = 0; i < HASH_LANES; i++)
		hash = npu_hash_add(hash, lanes[i]);
	while (size--)
		hash = npu_hash_add(hash, *bytes++);
	return hash;
}
