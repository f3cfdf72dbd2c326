// SPDX-License-Identifier: MIT
/* The message of the last failure, which each thread has for itself. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "internal.h"

#define MAX_LISTED 20

static __thread char message[8192];

const char *npu_file_error(void)
{
	return message;
}

int npu_file_fail(const char *format, ...)
{
	char text[sizeof(message)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* Messages quote files, which must not get to drive the terminal. */
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	memcpy(message, text, strlen(text) + 1);
	return -1;
}

int npu_file_fail_in(const char *path)
{
	return npu_file_fail("%s: %s", path, message);
}

int npu_file_fail_errno(const char *path)
{
	return npu_file_fail("%s: %s", path, strerror(errno));
}

void npu_file_fail_missing(const char *name, size_t count)
{
	const char *none = count ? "" : " none";

	if (name)
		npu_file_fail("no tensor '%s'; the file has%s", name, none);
	else
		npu_file_fail("name a tensor, as FILE:NAME; the file has%s", none);
}

void npu_file_list_name(const char *name, size_t length, size_t index, size_t count)
{
	if (index < MAX_LISTED)
		npu_file_fail("%s%s '%.*s'", message, index ? "," : "", (int)length, name);
	else if (index == MAX_LISTED)
		npu_file_fail("%s and %zu more", message, count - MAX_LISTED);
}
