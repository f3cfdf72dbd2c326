// SPDX-License-Identifier: MIT
/* Each thread's message about its last failure. */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <npu.h>

#include "message.h"

static __thread char message[512];

char *front_message(void)
{
	return message;
}

int front_fail(int code, const char *format, ...)
{
	char text[sizeof(message)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(message, text, strlen(text) + 1);
	return code;
}

int front_check(int result)
{
	return result ? front_fail(result, "%s", npu_error_message()) : 0;
}
