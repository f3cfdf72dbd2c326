// SPDX-License-Identifier: MIT
/* Messages, and the ways in which the program ends. */
#include <errno.h>
#include <stdarg.h>

#include "cli.h"

static const struct npu_cli_command *running;

void npu_cli_begin(const struct npu_cli_command *command)
{
	running = command;
}

static void __printf(1, 0) report(const char *format, va_list args)
{
	fflush(stdout);
	fputs("npu: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
}

void npu_cli_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report(format, args);
	va_end(args);
}

void npu_cli_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report(format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

void npu_cli_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report(format, args);
	va_end(args);
	fprintf(stderr, "Try 'npu %s%s--help'.\n", running ? running->name : "",
		running ? " " : "");
	exit(NPU_EXIT_USAGE);
}

void npu_cli_check(int err, const char *subject)
{
	if (err)
		npu_cli_fail("%s%s%s", subject ?: "", subject ? ": " : "", npu_error_message());
}

void *npu_cli_need(void *allocation)
{
	if (!allocation)
		npu_cli_fail("out of memory");
	return allocation;
}

void npu_cli_finish(void)
{
	if (fflush(stdout) || ferror(stdout))
		npu_cli_fail("standard output: %s", strerror(errno));
	exit(EXIT_SUCCESS);
}

void npu_cli_help(void)
{
	printf("Usage: npu %s%s%s\n\n%s.\n\n%s", running->name, *running->usage ? " " : "",
	       running->usage, running->summary, running->help);
	npu_cli_finish();
}
