/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Forking a test that has a device open.
 *
 * Clang 14's AddressSanitizer leaves its allocator's locks as they were in a child of fork().
 * If one of the device's threads is allocating at that moment, as each does while it starts,
 * the child hangs in malloc(). So a test forks only when its other threads sleep.
 */
#ifndef SELFTESTS_FORK_H
#define SELFTESTS_FORK_H

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

/* The count includes the caller. */
static inline int count_awake_threads(void)
{
	glob_t found = { 0 };
	int count = 0;

	glob("/proc/self/task/*/stat", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "re");
		char state;

		if (!file)
			continue;
		count += fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state != 'S';
		fclose(file);
	}
	globfree(&found);
	return count;
}

static inline pid_t fork_when_threads_sleep(void)
{
	while (count_awake_threads() > 1)
		usleep(1000);
	return fork();
}

#endif
