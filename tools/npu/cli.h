/* SPDX-License-Identifier: MIT */
#ifndef NPU_CLI_H
#define NPU_CLI_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <npu.h>

#include "tensorfile.h"

/* The tool does one thing and ends, so whatever fails says why and exits. */

#define NPU_EXIT_USAGE 2
#define NPU_TILE 16

struct npu_cli_command {
	const char *name;
	const char *summary;
	const char *usage;
	const char *help;
	/* @argv follows the command's name, and ends with NULL. */
	void (*run)(char **argv);
};

extern const struct npu_cli_command npu_cli_info, npu_cli_demo, npu_cli_nz, npu_cli_matmul,
	npu_cli_pad, npu_cli_norm, npu_cli_top, npu_cli_dump;

/* Name the command that npu_cli_usage() and npu_cli_help() speak of. */
void npu_cli_begin(const struct npu_cli_command *command);

/* Exit with status 0, unless standard output could not be written. */
void __noreturn npu_cli_finish(void);

/* For a command line that is wrong whatever the files hold: exit status 2. */
void __noreturn npu_cli_usage(const char *format, ...) __printf(1, 2);
void __noreturn npu_cli_fail(const char *format, ...) __printf(1, 2);
void npu_cli_note(const char *format, ...) __printf(1, 2);

/* Print the running command's help, and exit. */
void __noreturn npu_cli_help(void);

/* If @err is set, fail with libnpu's message about @subject, which may be NULL. */
void npu_cli_check(int err, const char *subject);

/* Return @allocation, or fail if it is NULL. */
void *npu_cli_need(void *allocation);

/* In nanoseconds. */
static inline int64_t npu_cli_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Text that is returned by value, to be used as f().text in a message. */
struct npu_cli_text {
	char text[200];
};

/* As NumPy prints it: "(3, 4)", "(3,)", "()". */
struct npu_cli_text npu_cli_shape(uint32_t rank, const uint64_t *dims);
struct npu_cli_text npu_cli_size(uint64_t bytes);

enum npu_cli_arg_flags {
	NPU_CLI_SWITCH = 1 << 0,
	NPU_CLI_REQUIRED = 1 << 1,
};

/**
 * struct npu_cli_arg - What a command line may hold
 * @name: "--option", or with no dash, the next operand.
 * @value: Starts as NULL, and receives the text given.
 * @flags: &enum npu_cli_arg_flags.
 * @alias: Another spelling, such as "-o".
 */
struct npu_cli_arg {
	const char *name;
	const char **value;
	unsigned int flags;
	const char *alias;
};

void npu_cli_parse(char **argv, const struct npu_cli_arg *args, size_t count);

/* These convert the @text of @option, or give @absent if that is NULL. */
int64_t npu_cli_integer(const char *option, const char *text, int64_t min, int64_t max,
			int64_t absent);
double npu_cli_real(const char *option, const char *text, double min, double max, double absent);

/* The value of --dtype, or 0. */
uint32_t npu_cli_dtype(const char *text);

#endif /* NPU_CLI_H */
