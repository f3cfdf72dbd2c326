/* SPDX-License-Identifier: MIT */
/*
 * No libnpu call is a cancellation point. A thread that was cancelled inside one would leave locks
 * held and pointers into its stack behind. So each function through which a caller can reach one of
 * the C library's cancellation points, such as close(), write() or pthread_cond_wait(), starts with
 * npu_defer_cancel(). A cancellation then takes effect at the program's own next one.
 */
#ifndef NPU_LIB_CANCEL_H
#define NPU_LIB_CANCEL_H

#include <pthread.h>

static inline int npu_cancel_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void npu_cancel_restore(const int *state)
{
	int disabled;

	pthread_setcancelstate(*state, &disabled);
}

/* Hold back this thread's cancellation until the enclosing block ends. */
#define npu_defer_cancel() \
	const int cancel_state __attribute__((cleanup(npu_cancel_restore), unused)) = \
		npu_cancel_disable()

#endif
