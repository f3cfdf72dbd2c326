// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glob.h>

#include "cli.h"
#include "decode.h"

#define DUMPS "/sys/class/devcoredump"

static int check_start(const void *data, size_t size)
{
	return npu_dump_has_magic(data, size) ? 0 : npu_file_fail("not an npu dump");
}

static bool print_dump(const char *path)
{
	struct npu_infile file;
	const char *problem;

	if (npu_infile_open(&file, path, check_start)) {
		npu_cli_note("%s", npu_file_error());
		return false;
	}
	problem = npu_dump_decode(stdout, file.data, file.size);
	npu_infile_close(&file);
	if (problem)
		npu_cli_note("%s: %s", path, problem);
	return !problem;
}

/* Another driver's dump can be huge, so look at its start alone. */
static bool is_ours(const char *path)
{
	FILE *file = fopen(path, "re");
	char start[8];
	size_t size;

	/* The dump has expired since the folder was listed. */
	if (!file && errno == ENOENT)
		return false;
	if (!file)
		npu_cli_fail("%s: %s; only root can read dumps", path, strerror(errno));
	size = fread(start, 1, sizeof(start), file);
	fclose(file);
	return npu_dump_has_magic(start, size);
}

static bool print_pending(void)
{
	glob_t paths = {};
	bool good = true;
	int count = 0;

	glob(DUMPS "/devcd*/data", 0, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		if (!is_ours(paths.gl_pathv[i]))
			continue;
		printf("%sdump     %s\n", count++ ? "\n" : "", paths.gl_pathv[i]);
		good &= print_dump(paths.gl_pathv[i]);
	}
	globfree(&paths);
	if (!count)
		npu_cli_fail("%s has no npu dump; the driver makes one when a job times out, and Linux drops it after five minutes",
			     DUMPS);
	return good;
}

static void run(char **argv)
{
	const char *path = NULL;
	const struct npu_cli_arg args[] = { { "FILE", &path, 0, NULL } };

	npu_cli_parse(argv, args, ARRAY_SIZE(args));
	if (!(path ? print_dump(path) : print_pending()))
		exit(EXIT_FAILURE);
}

const struct npu_cli_command npu_cli_dump = {
	.name = "dump",
	.summary = "Print the commands of a job that hung",
	.usage = "[FILE]",
	.help = "FILE is a copy of the driver's devcoredump. Without it, the npu dumps in\n"
		DUMPS " are printed, which needs root. '=>' marks the command\n"
		"that the job had reached.\n"
		"\n"
		"Examples:\n"
		"  NPU_FAULT=hang@1 NPU_TIMEOUT_MS=200 npu demo; sudo npu dump\n"
		"  npu dump saved.bin\n",
	.run = run,
};
