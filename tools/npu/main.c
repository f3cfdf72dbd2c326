// SPDX-License-Identifier: MIT
/* npu: pick the command, and run it. */
#include <signal.h>

#include "cli.h"

static const struct npu_cli_command *const commands[] = {
	&npu_cli_info, &npu_cli_demo, &npu_cli_nz,  &npu_cli_matmul,
	&npu_cli_pad,  &npu_cli_norm, &npu_cli_top, &npu_cli_dump,
};

static void overview(FILE *stream)
{
	fputs("Usage: npu COMMAND [ARGUMENT...]\n\nRun operations on the software NPU, and see what it is doing.\n\n",
	      stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-8s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\n"
	      "A tensor is FILE.npy or FILE.safetensors:NAME; '-' is standard input or output.\n"
	      "An input may also be FILE.npz:NAME, or FILE.index.json:NAME for shards.\n"
	      "NPU_DEVICE picks the device: 'embedded', or a node such as /dev/accel/accel0.\n"
	      "'npu COMMAND --help' has the options, and 'npu --version' the version.\n"
	      "\n"
	      "Examples:\n"
	      "  npu demo\n"
	      "  npu matmul x.npy model.safetensors:fc.weight --transpose-b -o y.npy\n",
	      stream);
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
	const struct npu_cli_command *command;

	if (argc < 2) {
		overview(stderr);
		return NPU_EXIT_USAGE;
	}
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		if (argc > 2) {
			npu_cli_begin(find_command(argv[2]));
			npu_cli_help();
		}
		overview(stdout);
		npu_cli_finish();
	}
	if (!strcmp(argv[1], "--version")) {
		printf("npu %s\n", npu_version());
		npu_cli_finish();
	}
	/* With the signal ignored, a file that outgrows 'ulimit -f' fails as on a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	command = find_command(argv[1]);
	npu_cli_begin(command);
	command->run(argv + 2);
	npu_cli_finish();
}
