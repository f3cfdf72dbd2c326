// SPDX-License-Identifier: MIT
/* Messages to stderr, at a limited rate. */

#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "log.h"

#define BURST_LINES	20
#define BURST_SECONDS	10

void npu_vhost_log(const char *format, ...)
{
	static unsigned int lines;
	static time_t since;
	struct pollfd out = { .fd = STDERR_FILENO, .events = POLLOUT };
	struct timespec now;
	char text[PIPE_BUF / 4];
	va_list args;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (now.tv_sec - since >= BURST_SECONDS) {
		since = now.tv_sec;
		lines = 0;
	}
	/* A pipe that nobody reads must not stall the device. */
	if (lines == BURST_LINES || poll(&out, 1, 0) != 1)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "npu-vhost-user: %s%s\n", text,
		++lines == BURST_LINES ? " (no more messages for a few seconds)" : "");
}
