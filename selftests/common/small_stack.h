/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Calling a function in a thread with the smallest stack that a program may ask for. */
#ifndef SELFTESTS_SMALL_STACK_H
#define SELFTESTS_SMALL_STACK_H

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>

static inline bool has_compiler_sanitizer(void)
{
	return dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path");
}

/* Returns 0 or an errno. @result may be NULL. */
static inline int run_on_small_stack(void *(*function)(void *), void *argument, void **result)
{
	/* A sanitizer's frames are several times as large. */
	size_t size = (size_t)PTHREAD_STACK_MIN * (has_compiler_sanitizer() ? 16 : 1);
	pthread_attr_t attributes;
	pthread_t thread;

	return pthread_attr_init(&attributes) ?: pthread_attr_setstacksize(&attributes, size) ?:
	       pthread_attr_setguardsize(&attributes, 1 << 20) ?:
	       pthread_create(&thread, &attributes, function, argument) ?:
	       pthread_join(thread, result);
}

#endif
