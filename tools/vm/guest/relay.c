// SPDX-License-Identifier: MIT
/*
 * Carry FUSE's messages between the guest's kernel and the host's server of the writable folders.
 * A thread of init does it, because nothing in the guest can kill that.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "guest.h"

static int fuse, port;

static void *relay(void *unused)
{
	static union npu_files_message message;

	for (;;) {
		uint64_t unique;

		if (read(fuse, &message, sizeof(message)) < 0)
			npu_guest_fail("cannot read /dev/fuse: %m");
		unique = message.in.unique;
		if (npu_write_all(port, &message, message.in.len))
			break;
		if (!npu_files_wants_reply(&message))
			continue;
		/* After a reboot, the reply to the last kernel's request may come first. */
		do {
			if (npu_files_receive(port, &message))
				goto lost;
		} while (message.out.unique != unique);
		/* The kernel no longer waits for the reply to a process that was killed. */
		if (write(fuse, &message, message.out.len) < 0 && errno != ENOENT)
			npu_guest_fail("cannot write /dev/fuse: %m");
	}
lost:
	npu_guest_fail("lost the host's server of the writable folders");
}

void npu_relay_mount(const char *target)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	char *options;

	port = npu_port_open(NPU_PORT_FILES);
	fuse = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	options = npu_guest_format("fd=%d,rootmode=%o,user_id=0,group_id=0,%s", fuse, S_IFDIR,
				   "allow_other,default_permissions");
	if (fuse < 0 || mkdir(target, 0700) || mount("npu-vm", target, "fuse", 0, options))
		npu_guest_fail("cannot mount the writable folders: %m");
	free(options);

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	errno = pthread_create(&thread, &attributes, relay, NULL);
	if (errno)
		npu_guest_fail("cannot start a thread: %m");
}

/* sync() only queues FUSE's writes. Requests are served in order, so one more waits for them. */
void npu_relay_finish(const char *target)
{
	struct statfs unused;

	statfs(target, &unused);
}
