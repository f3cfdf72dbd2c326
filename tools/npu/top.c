// SPDX-License-Identifier: MIT
/* Clients are found as by any DRM monitor: see Linux's Documentation/gpu/drm-usage-stats.rst. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

#define ACCEL_MAJOR 261

struct client {
	uint64_t id;
	uint64_t busy_ns;
	uint64_t capacity;
	uint64_t memory;
	double load;
	unsigned int minor;
	int pid;
	char comm[32];
};

struct sample {
	struct client *clients;
	size_t count;
	int64_t time;
};

static FILE *open_proc(int pid, const char *file, const char *entry)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%d/%s%s", pid, file, entry);
	return fopen(path, "re");
}

static void read_key(const char *line, const char *key, uint64_t *value)
{
	char *unit;

	if (strncmp(line, key, strlen(key)) != 0)
		return;
	*value = strtoull(line + strlen(key), &unit, 10);
	if (strstr(unit, "KiB"))
		*value <<= 10;
	else if (strstr(unit, "MiB"))
		*value <<= 20;
}

static bool read_fdinfo(struct client *client, const char *fd)
{
	FILE *file = open_proc(client->pid, "fdinfo/", fd);
	char line[256], driver[8] = "";

	if (!file)
		return false;
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "drm-driver: %7s", driver) == 1)
			continue;
		read_key(line, "drm-client-id:", &client->id);
		read_key(line, "drm-engine-npu:", &client->busy_ns);
		read_key(line, "drm-engine-capacity-npu:", &client->capacity);
		read_key(line, "drm-total-memory:", &client->memory);
	}
	fclose(file);
	return !strcmp(driver, "npu");
}

static void read_comm(struct client *client)
{
	FILE *file = open_proc(client->pid, "comm", "");
	size_t length;

	if (!file)
		return;
	length = fread(client->comm, 1, sizeof(client->comm) - 1, file);
	fclose(file);
	if (length)
		client->comm[length - 1] = '\0';
	for (char *c = client->comm; *c; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
}

static const struct client *sample_find(const struct sample *sample, const struct client *client)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->clients[i].id == client->id &&
		    sample->clients[i].minor == client->minor)
			return &sample->clients[i];
	return NULL;
}

/* A process that has gone, or is not ours to look at, is left out. */
static void sample_process(struct sample *sample, int pid)
{
	struct dirent *entry;
	char path[32];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds)
		return;
	while ((entry = readdir(fds))) {
		struct client client = { .pid = pid };
		struct statx st;

		/* Somebody's file on a dead server must not block us. */
		if (statx(dirfd(fds), entry->d_name, AT_STATX_DONT_SYNC, STATX_TYPE, &st) ||
		    !S_ISCHR(st.stx_mode) || st.stx_rdev_major != ACCEL_MAJOR)
			continue;
		client.minor = st.stx_rdev_minor;
		/* After dup() or fork(), several descriptors are one client. */
		if (!read_fdinfo(&client, entry->d_name) || sample_find(sample, &client))
			continue;
		read_comm(&client);
		sample->clients = npu_cli_need(reallocarray(sample->clients, sample->count + 1,
							    sizeof(client)));
		sample->clients[sample->count++] = client;
	}
	closedir(fds);
}

static struct sample sample_take(void)
{
	struct sample sample = { .time = npu_cli_now() };
	DIR *proc = opendir("/proc");
	struct dirent *entry;

	if (!proc)
		npu_cli_fail("/proc: %s", strerror(errno));
	while ((entry = readdir(proc)))
		if (isdigit((unsigned char)*entry->d_name))
			sample_process(&sample, (int)strtol(entry->d_name, NULL, 10));
	closedir(proc);
	return sample;
}

static int by_load(const void *left, const void *right)
{
	const struct client *a = left, *b = right;

	if (a->load != b->load)
		return a->load > b->load ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

static void sample_rank(struct sample *now, const struct sample *before)
{
	for (size_t i = 0; i < now->count; i++) {
		struct client *client = &now->clients[i];
		const struct client *old = sample_find(before, client);
		uint64_t base = old ? old->busy_ns : 0;

		/* The counter may step back for a while; the rule is to keep the larger value. */
		if (client->busy_ns < base)
			client->busy_ns = base;
		client->load = (double)(client->busy_ns - base) /
			       (double)(now->time - before->time) / (double)(client->capacity ?: 1);
		/* Busy time grows in steps and the scan takes time, so this can pass 1. */
		if (client->load > 1)
			client->load = 1;
	}
	if (now->count)
		qsort(now->clients, now->count, sizeof(*now->clients), by_load);
}

static void sample_print(const struct sample *sample, bool live)
{
	size_t shown = sample->count;
	struct winsize window;

	if (live) {
		fputs("\033[H\033[J", stdout);
		if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) && window.ws_row > 3 &&
		    shown > window.ws_row - 3U)
			shown = window.ws_row - 3U;
	}
	puts("    PID DEVICE   CLIENT  BUSY%    TIME(s)     MEMORY COMMAND");
	for (const struct client *c = sample->clients; shown && c < sample->clients + shown; c++)
		printf("%7d accel%-3u %6" PRIu64 " %6.1f %10.3f %10s %s\n", c->pid, c->minor, c->id,
		       100 * c->load, (double)c->busy_ns / 1e9, npu_cli_size(c->memory).text,
		       c->comm);
	if (shown < sample->count)
		printf("and %zu more\n", sample->count - shown);
}

static void run(char **argv)
{
	const char *interval = NULL, *count = NULL;
	const struct npu_cli_arg args[] = {
		{ "--interval", &interval, 0, "-d" },
		{ "--count", &count, 0, "-n" },
	};
	const char *term = getenv("TERM");
	bool terminal = isatty(STDOUT_FILENO);
	struct sample before, now;
	struct timespec pause;
	double seconds;
	int64_t frames;

	npu_cli_parse(argv, args, ARRAY_SIZE(args));
	seconds = npu_cli_real("--interval", interval, 0.01, 86400, 1);
	frames = npu_cli_integer("--count", count, 0, INT32_MAX, !terminal);
	pause.tv_sec = (time_t)seconds;
	pause.tv_nsec = (long)((seconds - (double)pause.tv_sec) * 1e9);
	if (access("/dev/accel", F_OK))
		npu_cli_note("note: there is no /dev/accel; programs on the embedded device are not shown");

	before = sample_take();
	for (int64_t i = 0; (!frames || i < frames) && !fflush(stdout); i++) {
		nanosleep(&pause, NULL);
		now = sample_take();
		sample_rank(&now, &before);
		if (i)
			putchar('\n');
		sample_print(&now, terminal && frames != 1 && term && strcmp(term, "dumb") != 0);
		free(before.clients);
		before = now;
	}
	free(before.clients);
}

const struct npu_cli_command npu_cli_top = {
	.name = "top",
	.summary = "Show the driver's clients and their load, live",
	.usage = "[--interval SECONDS] [--count N]",
	.help = "A client is an open device node. BUSY% is its share of all the device's threads\n"
		"in the last interval, and TIME its total. Only root sees other users' clients.\n"
		"\n"
		"  -d, --interval SECONDS  between tables (default: 1)\n"
		"  -n, --count N           stop after N tables; 0 never stops\n"
		"                          (default: 0 on a terminal, else 1)\n"
		"\n"
		"Examples:\n"
		"  npu top\n"
		"  npu top --interval 0.5 --count 20 > load.txt\n",
	.run = run,
};
