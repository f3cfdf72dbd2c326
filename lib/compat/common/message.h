/* SPDX-License-Identifier: MIT */
/* Each thread's message about its last failure. Each library that links this has its own. */
#ifndef NPU_FRONT_MESSAGE_H
#define NPU_FRONT_MESSAGE_H

#include <errno.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* Set this thread's message and return @code. The arguments may include front_message(). */
int front_fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Pass on a result of libnpu, with its message. */
int front_check(int result);

/* This thread's message. It is writable, so that a front can clear it. */
char *front_message(void);

/* Fails with -EFAULT, naming the argument, if it is NULL. */
#define FRONT_NEED(argument) ((argument) ? 0 : front_fail(-EFAULT, "%s is NULL", #argument))

static inline int front_out_of_memory(void)
{
	front_fail(-ENOMEM, "the program is out of memory");
	return -ENOMEM;
}

#endif
