// SPDX-License-Identifier: MIT
/* The command line. */
#include "config.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm.h"

#define CPUS_MAX	64
#define MEMORY_MIN_MIB	256
#define MEMORY_MAX_MIB	(1 << 20)
#define TIMEOUT_MAX_S	1e8

static const char help[] =
"Usage: npu-vm [OPTION...] [-- COMMAND [ARG...]]\n"
"\n"
"Run a program of this machine in a Linux guest that has the NPU driver loaded, with\n"
"NPU_DEVICE set to the device's node. Without a command, run a shell. The host's files\n"
"are visible; the current folder is writable, and new files in /tmp are the guest's own.\n"
"\n"
"  --backend kernel|vhost-user  where the device computes: on the guest's kernel workers,\n"
"                               or in a host process (the default, and much faster)\n"
"  --devices N                  number of devices, up to 8 (default 1)\n"
"  --cpus N                     guest CPUs (default 2)\n"
"  --memory SIZE                guest memory, such as 512M or 4G (default 2G)\n"
"  --rw DIR                     make DIR writable too; repeatable\n"
"  --root                       run as the guest's root instead of under your uid\n"
"  --kernel PATH                an image in /boot, a kernel build tree, or its bzImage\n"
"                               (default: the newest suitable kernel in /boot)\n"
"  --timeout S                  end the command after S seconds (default: never)\n"
"  --verbose                    show the driver's build and the guest's console on stderr\n"
"  --help, --version\n"
"\n"
"For testing the driver and the device:\n"
"  --module-param NAME=VALUE    a parameter for npu.ko; repeatable\n"
"  --preload MODULE             load this kernel module before npu.ko; repeatable\n"
"  --append ARGS                add to the kernel's command line\n"
"  --socket PATH                use a running npu-vhost-user; once for each device\n"
"  --qmp PATH                   let QEMU listen for QMP commands on this socket\n"
"  --allow-reboot               if the guest reboots, run the command again\n"
"\n"
"Exit status: the command's, or 124 time-out, 125 the VM failed or its kernel reported a\n"
"bug, 126 the command cannot be run, 127 it was not found, 2 wrong usage.\n"
"\n"
"Examples:\n"
"  npu-vm -- npu demo\n"
"  npu-vm --backend kernel --timeout 600 -- make check\n"
"  npu-vm --memory 4G --rw ~/out -- npu matmul a.npy b.npy -o ~/out/c.npy\n"
"  npu-vm --root -- dmesg\n";

static const struct option long_options[] = {
	{ "allow-reboot", no_argument, NULL, 'R' },
	{ "append", required_argument, NULL, 'a' },
	{ "backend", required_argument, NULL, 'b' },
	{ "cpus", required_argument, NULL, 'c' },
	{ "devices", required_argument, NULL, 'd' },
	{ "help", no_argument, NULL, 'h' },
	{ "kernel", required_argument, NULL, 'k' },
	{ "memory", required_argument, NULL, 'm' },
	{ "module-param", required_argument, NULL, 'P' },
	{ "preload", required_argument, NULL, 'p' },
	{ "qmp", required_argument, NULL, 'q' },
	{ "root", no_argument, NULL, 'r' },
	{ "rw", required_argument, NULL, 'w' },
	{ "socket", required_argument, NULL, 's' },
	{ "timeout", required_argument, NULL, 't' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

static __noreturn __printf(1, 2) void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("npu-vm: ", stderr);
	vfprintf(stderr, format, args);
	fputs("\nTry 'npu-vm --help'.\n", stderr);
	va_end(args);
	exit(NPU_EXIT_USAGE);
}

static unsigned int count_parse(const char *option, const char *text, unsigned int min,
				unsigned int max)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value < min || value > max)
		usage_error("%s takes a number from %u to %u, not '%s'", option, min, max, text);
	return value;
}

static uint64_t memory_parse(const char *text)
{
	char *unit;
	double mib = strtod(text, &unit);

	if (*unit && strchr("MmGg", *unit)) {
		mib *= toupper(*unit++) == 'G' ? 1024 : 1;
		if (!strcmp(unit, "B") || !strcmp(unit, "iB"))
			unit += strlen(unit);
	}
	if (*unit || !(mib >= MEMORY_MIN_MIB && mib <= MEMORY_MAX_MIB))
		usage_error("--memory takes a size from %dM to %dG, not '%s'", MEMORY_MIN_MIB,
			    MEMORY_MAX_MIB / 1024, text);
	return (uint64_t)mib;
}

static double timeout_parse(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (end == text || *end || !(seconds >= 0 && seconds <= TIMEOUT_MAX_S))
		usage_error("--timeout takes a number of seconds, not '%s'", text);
	return seconds;
}

bool npu_options_shared(const struct npu_options *options, const char *path)
{
	for (size_t i = 0; i < options->shares.count; i++)
		if (npu_path_within(path, options->shares.items[i]))
			return true;
	return false;
}

static bool is_guests_own(const char *path)
{
	return npu_path_within(path, "/proc") || npu_path_within(path, "/sys") ||
	       (npu_path_within(path, "/dev") && !npu_path_within(path, "/dev/shm"));
}

/* Two mounts of the same files would each have a cache, so only the outer one is kept. */
static void share_add(struct npu_options *options, const char *path)
{
	struct npu_list kept = {};

	if (npu_options_shared(options, path))
		return;
	for (size_t i = 0; i < options->shares.count; i++)
		if (!npu_path_within(options->shares.items[i], path))
			npu_list_add(&kept, options->shares.items[i]);
	npu_list_add(&kept, path);
	options->shares = kept;
}

static void rw_parse(struct npu_options *options, const char *text)
{
	const char *path = npu_path_resolve(text);
	struct stat st;

	if (!path || stat(path, &st))
		usage_error("--rw %s: %s", text, strerror(errno));
	if (!S_ISDIR(st.st_mode))
		usage_error("--rw %s: not a folder", text);
	if (is_guests_own(path))
		usage_error("--rw %s: the guest has its own /proc, /sys and /dev", text);
	share_add(options, path);
}

/* What was given explicitly, or -1. */
struct counts {
	int devices;
	int kernel_devices;
};

static void module_param_parse(struct npu_options *options, struct counts *given, const char *text)
{
	const char *equals = strchr(text, '=');

	if (!equals || equals == text)
		usage_error("--module-param takes NAME=VALUE, not '%s'", text);
	if (!strncmp(text, "devices=", strlen("devices=")))
		given->kernel_devices = count_parse("--module-param devices", equals + 1, 0,
						    NPU_VM_MAX_DEVICES);
	else
		options->module_params = npu_format("%s %s", options->module_params, text);
}

static void option_parse(struct npu_options *options, struct counts *given, int option)
{
	switch (option) {
	case 'a':
		options->append = npu_format("%s %s", options->append, optarg);
		break;
	case 'b':
		options->vhost_user = !strcmp(optarg, "vhost-user");
		if (!options->vhost_user && strcmp(optarg, "kernel") != 0)
			usage_error("--backend is kernel or vhost-user, not '%s'", optarg);
		break;
	case 'c':
		options->cpus = count_parse("--cpus", optarg, 1, CPUS_MAX);
		break;
	case 'd':
		given->devices = count_parse("--devices", optarg, 0, NPU_VM_MAX_DEVICES);
		break;
	case 'h':
		fputs(help, stdout);
		exit(0);
	case 'k':
		options->kernel = optarg;
		break;
	case 'm':
		options->memory_mib = memory_parse(optarg);
		break;
	case 'P':
		module_param_parse(options, given, optarg);
		break;
	case 'p':
		npu_list_add(&options->preloads, optarg);
		break;
	case 'q':
		options->qmp = optarg;
		break;
	case 'R':
		options->allow_reboot = true;
		break;
	case 'r':
		options->root = true;
		break;
	case 's':
		npu_list_add(&options->sockets, optarg);
		break;
	case 't':
		options->timeout = timeout_parse(optarg);
		break;
	case 'V':
		puts("npu-vm " PACKAGE_VERSION);
		exit(0);
	case 'v':
		options->verbose = true;
		break;
	case 'w':
		rw_parse(options, optarg);
		break;
	}
}

static void devices_settle(struct npu_options *options, struct counts given)
{
	int sockets = (int)options->sockets.count;

	if (sockets) {
		if (!options->vhost_user)
			usage_error("--socket does not apply to --backend kernel");
		if (sockets > NPU_VM_MAX_DEVICES)
			usage_error("--socket can be given %d times at most", NPU_VM_MAX_DEVICES);
		if (given.devices >= 0 && given.devices != sockets)
			usage_error("--devices is %d, but --socket names %d", given.devices,
				    sockets);
		given.devices = sockets;
	}
	options->devices = given.devices < 0 ? 1 : given.devices;

	if (given.kernel_devices < 0)
		given.kernel_devices = options->vhost_user ? 0 : (int)options->devices;
	else if (!options->vhost_user && given.devices >= 0 &&
		 given.devices != given.kernel_devices)
		usage_error("--devices and --module-param devices disagree");
	options->kernel_devices = given.kernel_devices;
}

void npu_options_parse(struct npu_options *options, int argc, char **argv)
{
	struct counts given = { -1, -1 };
	const char *shell = getenv("SHELL");
	int option;

	*options = (struct npu_options){
		.vhost_user = true, .cpus = 2, .memory_mib = 2048,
		.append = "", .module_params = "",
	};
	for (int at = optind; (option = getopt_long(argc, argv, "+:h", long_options, NULL)) != -1;
	     at = optind) {
		if (option == '?')
			usage_error("unknown option '%s'", argv[at]);
		if (option == ':')
			usage_error("%s needs a value", argv[at]);
		option_parse(options, &given, option);
	}
	devices_settle(options, given);

	while (optind < argc)
		npu_list_add(&options->command, argv[optind++]);
	if (!options->command.count)
		npu_list_add(&options->command, shell && *shell ? shell : "/bin/sh");

	options->cwd = npu_path_resolve(".");
	if (!options->cwd)
		npu_die("cannot use the current folder: %m");
	if (!is_guests_own(options->cwd))
		share_add(options, options->cwd);
	if (options->shares.count > NPU_VM_MAX_SHARES)
		usage_error("%d folders can be writable at most; give --rw their parent",
			    NPU_VM_MAX_SHARES);
}
