// SPDX-License-Identifier: MIT
/* After the command: ask the kernel whether it has seen a bug or a leak. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest.h"

#define KMEMLEAK		"/sys/kernel/debug/kmemleak"
/* kmemleak says nothing of objects younger than five seconds. */
#define KMEMLEAK_MIN_AGE_S	5
/* Tenths of a second. The kernel tears an io_uring down after its process is gone. */
#define UNLOAD_TRIES		100

/* Bad page (also KASAN), oops, warning: Documentation/admin-guide/tainted-kernels.rst */
#define TAINT_BUGS		(1UL << 5 | 1UL << 7 | 1UL << 9)

static void leaks_scan(int fd)
{
	if (npu_write_all(fd, "scan", strlen("scan")))
		npu_guest_fail("kmemleak cannot scan: %m");
}

static void driver_unload(struct npu_channel *channel)
{
	static const char text[] = "The driver cannot be unloaded: a reference to it has leaked.\n";

	for (int i = 0; i < UNLOAD_TRIES; i++) {
		if (!syscall(SYS_delete_module, "npu", O_NONBLOCK) || errno != EWOULDBLOCK)
			return;
		usleep(100000);
	}
	npu_channel_send(channel, NPU_FRAME_REPORT, text, strlen(text));
}

static void leaks_report(struct npu_channel *channel)
{
	int fd = open(KMEMLEAK, O_RDWR);
	char text[NPU_FRAME_MAX];
	ssize_t got;

	if (fd < 0)
		return;
	/* What the module still points to at its exit is a leak only once it is gone. */
	driver_unload(channel);

	/* An object is reported when two scans find it unreferenced and unchanged. */
	if (!fork()) {
		leaks_scan(fd);
		_exit(0);
	}
	sleep(KMEMLEAK_MIN_AGE_S);
	leaks_scan(fd);
	while ((got = read(fd, text, sizeof(text))) > 0)
		npu_channel_send(channel, NPU_FRAME_REPORT, text, got);
	close(fd);
}

/* The host reads the console, but the command may have silenced that. */
static void taint_report(struct npu_channel *channel)
{
	static const char text[] = "The kernel is tainted by a warning, an oops or a bad page.\n";
	int fd = open("/proc/sys/kernel/tainted", O_RDONLY);
	char value[32] = "";

	if (fd < 0)
		return;
	if (read(fd, value, sizeof(value) - 1) > 0 && (strtoul(value, NULL, 10) & TAINT_BUGS))
		npu_channel_send(channel, NPU_FRAME_REPORT, text, strlen(text));
	close(fd);
}

void npu_audit_kernel(struct npu_channel *channel)
{
	leaks_report(channel);
	taint_report(channel);
}
