// SPDX-License-Identifier: MIT
/* Every write ends with the closing brackets, so the file is valid whenever the process stops. */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "trace_file.h"

#define HEAD	"{\"displayTimeUnit\":\"ns\",\"traceEvents\":["
#define TAIL	"\n]}\n"
/* No event's text is longer. */
#define MAX_EVENT 512

/* Guards all below. */
static pthread_mutex_t file_lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static char *file_setting;
/* Where the tail starts. */
static off_t file_end;
static bool has_events;
static char text[16 * MAX_EVENT];
static size_t text_size;

void npu_trace_file_lock(void)
{
	pthread_mutex_lock(&file_lock);
}

void npu_trace_file_unlock(void)
{
	pthread_mutex_unlock(&file_lock);
}

void npu_trace_file_close(void)
{
	if (file >= 0)
		close(file);
	file = -1;
}

static bool write_at(const void *data, size_t size, off_t offset)
{
	ssize_t written = pwrite(file, data, size, offset);

	if (written >= 0 && (size_t)written < size)
		errno = ENOSPC;
	return (size_t)written == size;
}

void npu_trace_file_flush(void)
{
	memcpy(text + text_size, TAIL, sizeof(TAIL));
	if (file >= 0 && !write_at(text, text_size + strlen(TAIL), file_end)) {
		/* No call can report this error. Keep the file valid, if the disk allows. */
		dprintf(STDERR_FILENO, "libnpu: NPU_TRACE ends here: %s\n", strerror(errno));
		if (!ftruncate(file, file_end))
			write_at(TAIL, strlen(TAIL), file_end);
		npu_trace_file_close();
	}
	file_end += (off_t)text_size;
	text_size = 0;
}

void npu_trace_file_emit(const char *format, ...)
{
	va_list args;

	if (sizeof(text) - text_size < 2 * (size_t)MAX_EVENT)
		npu_trace_file_flush();
	if (has_events)
		text[text_size++] = ',';
	text[text_size++] = '\n';
	has_events = true;
	va_start(args, format);
	text_size += vsnprintf(text + text_size, MAX_EVENT, format, args);
	va_end(args);
}

int npu_trace_file_open(const char *setting)
{
	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
	char *own;
	int ret;

	if (file >= 0 && !strcmp(setting, file_setting))
		return 0;
	npu_trace_file_close();
	free(file_setting);
	file_setting = strdup(setting);
	if (!file_setting)
		return -ENOMEM;
	file = open(setting, flags, 0666);
	/* Another process that inherited the setting is writing there. */
	if (file >= 0 && flock(file, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		npu_trace_file_close();
		if (asprintf(&own, "%s.%d", setting, getpid()) < 0)
			return -ENOMEM;
		file = open(own, flags, 0666);
		free(own);
	}
	if (file < 0 || ftruncate(file, 0) || !write_at(HEAD TAIL, strlen(HEAD TAIL), 0)) {
		ret = -errno;
		npu_trace_file_close();
		return ret;
	}
	file_end = strlen(HEAD);
	has_events = false;
	return 0;
}
