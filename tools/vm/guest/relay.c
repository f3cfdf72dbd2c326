// SPDX-License-Identifier: MIT
/*
 * Carry FUSE's messages between the guest's kernel and the host's server of the writable folders.
 * A thread of init does it, because nothing in the guest can kill that.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "guest.h"

#define REQUESTS_PER_PRUNING 256

static int fuse, port;
static sem_t pruning_due;

/*
 * The server holds a descriptor for each file that this kernel remembers. A remount makes it forget
 * those that are not in use. That may need the server, so it takes a thread of its own.
 */
static void *prune(void *unused)
{
	while (!sem_wait(&pruning_due))
		mount(NULL, NPU_RELAY_MOUNT, NULL, MS_REMOUNT, NULL);
	npu_guest_fail("cannot wait for a semaphore: %m");
}

static void *relay(void *unused)
{
	static union npu_files_message message;

	for (uint64_t count = 1;; count++) {
		uint64_t unique;

		if (count % REQUESTS_PER_PRUNING == 0)
			sem_post(&pruning_due);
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

static void thread_start(void *(*run)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	errno = pthread_create(&thread, &attributes, run, NULL);
	if (errno)
		npu_guest_fail("cannot start a thread: %m");
}

void npu_relay_mount(void)
{
	char *options;

	port = npu_port_open(NPU_PORT_FILES);
	fuse = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	options = npu_guest_format("fd=%d,rootmode=%o,user_id=0,group_id=0,%s", fuse, S_IFDIR,
				   "allow_other,default_permissions");
	if (fuse < 0 || mkdir(NPU_RELAY_MOUNT, 0700) ||
	    mount("npu-vm", NPU_RELAY_MOUNT, "fuse", 0, options))
		npu_guest_fail("cannot mount the writable folders: %m");
	free(options);
	sem_init(&pruning_due, 0, 0);
	thread_start(relay);
	thread_start(prune);
}

/* sync() only queues FUSE's writes. Requests are served in order, so one more waits for them. */
void npu_relay_finish(void)
{
	struct statfs unused;

	statfs(NPU_RELAY_MOUNT, &unused);
}
