// SPDX-License-Identifier: MIT
/* Process 1 of the guest: load the modules, enter the host's files, run the command. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

/* Devices appear asynchronously. */
#define APPEAR_POLL_US	5000
#define APPEAR_TRIES	1000

static char *job;
static size_t job_size;

/* The host ends the VM when it sees the line. */
void npu_guest_fail(const char *format, ...)
{
	char text[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	dprintf(STDERR_FILENO, "\n" NPU_GUEST_FAILED "%s\n", text);
	for (;;)
		pause();
}

char *npu_guest_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		npu_guest_fail("out of memory");
	va_end(args);
	return text;
}

static void job_read(void)
{
	int fd = open(NPU_JOB_FILE, O_RDONLY);
	struct stat st;

	if (fd < 0 || fstat(fd, &st))
		npu_guest_fail("cannot open the job: %m");
	job_size = st.st_size;
	job = malloc(job_size);
	if (!job || read(fd, job, job_size) != st.st_size)
		npu_guest_fail("cannot read the job: %m");
	close(fd);
}

/* All values of a key, ending with NULL. The caller frees the array. */
char **npu_job_list(enum npu_job_key key)
{
	char **list = calloc(job_size / 2 + 1, sizeof(*list));
	size_t count = 0;

	if (!list)
		npu_guest_fail("out of memory");
	for (char *item = job; item < job + job_size; item += strlen(item) + 1)
		if (*item == (char)key)
			list[count++] = item + 1;
	return list;
}

unsigned long npu_job_number(enum npu_job_key key)
{
	char **list = npu_job_list(key);
	unsigned long value = list[0] ? strtoul(list[0], NULL, 10) : 0;

	free(list);
	return value;
}

/* An emulated guest boots on one CPU. */
static void cpus_start(void)
{
	glob_t found;

	if (glob("/sys/devices/system/cpu/cpu[0-9]*/online", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int fd = open(found.gl_pathv[i], O_WRONLY);

		if (fd < 0 || write(fd, "1", 1) != 1)
			npu_guest_fail("cannot write %s: %m", found.gl_pathv[i]);
		close(fd);
	}
	globfree(&found);
}

static void modules_load(void)
{
	char **modules = npu_job_list(NPU_JOB_MODULE);

	for (char **module = modules; *module; module++) {
		char *params = *module;
		char *path = npu_guest_format("%s", strsep(&params, " "));
		int fd = open(path, O_RDONLY);

		if (fd < 0 || syscall(SYS_finit_module, fd, params, 0))
			npu_guest_fail("cannot load %s: %m", basename(path));
		/* Restore the space, since a NUL would split this string of the job in two. */
		params[-1] = ' ';
		close(fd);
		free(path);
	}
	free(modules);
}

static bool paths_await(const char *pattern, size_t count, glob_t *found)
{
	for (int i = 0; i < APPEAR_TRIES; i++) {
		if (!glob(pattern, 0, NULL, found) && found->gl_pathc >= count)
			return true;
		globfree(found);
		usleep(APPEAR_POLL_US);
	}
	return false;
}

int npu_port_open(enum npu_port port)
{
	char *pattern = npu_guest_format("/dev/vport*p%d", port);
	glob_t found;
	int fd;

	if (!paths_await(pattern, 1, &found))
		npu_guest_fail("no virtio serial port: the kernel needs CONFIG_VIRTIO_CONSOLE");
	fd = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
	if (fd < 0)
		npu_guest_fail("cannot open %s: %m", found.gl_pathv[0]);
	globfree(&found);
	free(pattern);
	return fd;
}

static bool node_is_virtio(const char *node)
{
	char *link = npu_guest_format("/sys/class/accel/%s", basename(node));
	char target[PATH_MAX] = "";
	bool virtio = readlink(link, target, sizeof(target) - 1) > 0 && strstr(target, "/pci");

	free(link);
	return virtio;
}

/* Opens the nodes to all users, and returns the first one of the chosen back end. */
static char *nodes_prepare(void)
{
	size_t count = npu_job_number(NPU_JOB_NODES);
	bool virtio = npu_job_number(NPU_JOB_VIRTIO);
	const char *chosen = NULL;
	glob_t found;

	chmod("/dev/udmabuf", 0666);
	if (!count)
		return NULL;
	if (!paths_await("/dev/accel/accel*", count, &found))
		npu_guest_fail("the driver did not create %zu device node(s)", count);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		chmod(found.gl_pathv[i], 0666);
		if (!chosen && node_is_virtio(found.gl_pathv[i]) == virtio)
			chosen = found.gl_pathv[i];
	}
	return npu_guest_format("%s", chosen ? chosen : found.gl_pathv[0]);
}

static void network_prepare(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	char **name = npu_job_list(NPU_JOB_HOSTNAME);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	if (sethostname(name[0], strlen(name[0])))
		npu_guest_fail("cannot set the host name: %m");
	if (fd >= 0) {
		ioctl(fd, SIOCSIFFLAGS, &loopback);
		close(fd);
	}
	free(name);
}

/* The RTC counts whole seconds, which would put the host's new files in the future. */
static void host_greet(struct npu_channel *channel)
{
	struct timespec now;

	npu_channel_send(channel, NPU_FRAME_READY, NULL, 0);
	while (npu_channel_receive(channel) <= 0 || channel->frame.type != NPU_FRAME_START)
		;
	memcpy(&now, channel->frame.data, sizeof(now));
	clock_settime(CLOCK_REALTIME, &now);
}

int main(void)
{
	static struct npu_channel channel;
	char *node;
	int status;

	umask(0);
	job_read();
	npu_mounts_early();
	cpus_start();
	modules_load();
	npu_mounts_enter_host();
	network_prepare();
	node = nodes_prepare();
	channel.fd = npu_port_open(NPU_PORT_CHANNEL);
	host_greet(&channel);

	status = npu_command_run(&channel, node);
	free(node);
	sync();
	npu_relay_finish();
	npu_channel_send_value(&channel, NPU_FRAME_EXITED, status);
	npu_audit_kernel(&channel);
	npu_channel_send(&channel, NPU_FRAME_DONE, NULL, 0);
	for (;;)
		pause();
}
