// SPDX-License-Identifier: MIT
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <time.h>

#include "cli.h"

#define EXIT_USAGE 2

static const struct npu_cli_command *const commands[] = {
	&npu_cli_info, &npu_cli_demo, &npu_cli_nz,  &npu_cli_matmul,
	&npu_cli_pad,  &npu_cli_norm, &npu_cli_top, &npu_cli_dump,
};

static const struct npu_cli_command *running;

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
	exit(EXIT_USAGE);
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

int64_t npu_cli_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

struct npu_cli_text npu_cli_shape(uint32_t rank, const uint64_t *dims)
{
	struct npu_cli_text out = { "(" };
	char *at = out.text + 1;

	for (uint32_t i = 0; i < rank; i++)
		at += sprintf(at, "%s%" PRIu64, i ? ", " : "", dims[i]);
	sprintf(at, "%s)", rank == 1 ? "," : "");
	return out;
}

struct npu_cli_text npu_cli_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double size = (double)bytes;
	struct npu_cli_text out;
	int unit = 0;

	for (; size >= 1024; unit++)
		size /= 1024;
	snprintf(out.text, sizeof(out.text), "%.*f %s", !!unit, size, units[unit]);
	return out;
}

static void __noreturn finish(void)
{
	if (fflush(stdout) || ferror(stdout))
		npu_cli_fail("standard output: %s", strerror(errno));
	exit(EXIT_SUCCESS);
}

static void overview(FILE *stream)
{
	fputs("Usage: npu COMMAND [ARGUMENT...]\n\nRun operations on the software NPU, and see what it is doing.\n\n",
	      stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-8s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\n"
	      "A tensor is FILE.npy or FILE.safetensors:NAME; '-' is standard input or output.\n"
	      "NPU_DEVICE picks the device: 'embedded', or a node such as /dev/accel/accel0.\n"
	      "'npu COMMAND --help' has the options, and 'npu --version' the version.\n"
	      "\n"
	      "Examples:\n"
	      "  npu demo\n"
	      "  npu matmul x.npy model.safetensors:fc.weight --transpose-b -o y.npy\n",
	      stream);
}

void npu_cli_help(void)
{
	if (running)
		printf("Usage: npu %s%s%s\n\n%s.\n\n%s", running->name, *running->usage ? " " : "",
		       running->usage, running->summary, running->help);
	else
		overview(stdout);
	finish();
}

static const struct npu_cli_command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	npu_cli_usage("unknown %s '%s'", *name == '-' ? "option" : "command", name);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		overview(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		running = argc > 2 ? find_command(argv[2]) : NULL;
		npu_cli_help();
	}
	if (!strcmp(argv[1], "--version")) {
		printf("npu %s\n", npu_version());
		finish();
	}
	/* Passing 'ulimit -f' is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	running = find_command(argv[1]);
	running->run(argv + 2);
	finish();
}
