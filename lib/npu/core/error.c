// SPDX-License-Identifier: MIT
/* Each thread's error message. */

#include <stdarg.h>
#include <stdio.h>

#include "error.h"

static _Thread_local char message[768];

const char *npu_error_message(void)
{
	return message;
}

void npu_error_set(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
}

void npu_error_set_refusal(const char *call, const struct npu_refusal *why)
{
	npu_refusal_text(why, call, message, sizeof(message));
}
