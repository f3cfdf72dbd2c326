/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An npu-vhost-user of the test's own, and a mock guest that is connected to it. */
#ifndef SELFTESTS_VHOST_SERVER_H
#define SELFTESTS_VHOST_SERVER_H

#include "vmm.h"

#define MAX_MAPPINGS	64
/* The objects that guest_boot() makes all have this id. The buffer is the page at DATA. */
#define FIRST		1
#define FILL_VALUE	0x600df00dU

struct server {
	pid_t pid;
	/* Its stdout and stderr. */
	int log;
	char folder[32];
	char path[64];
};

/* Run the program with these arguments, which end with NULL. */
void server_spawn(struct server *server, const char *const *args);
/* Make a folder for the socket; server_start() does so too. */
void server_prepare(struct server *server);
void server_start(struct server *server);
/* Send SIGTERM, remove the folder, and return the exit code. */
int server_stop(struct server *server);
/* As soon as it listens. */
int server_connect(const struct server *server);
bool server_said(const struct server *server, const char *text);
/* Its open files and its mappings of guest RAM. */
unsigned int server_holdings(const struct server *server);

/* Start, greet, and create a buffer, a command buffer that fills it, and a queue. */
void guest_boot(struct vmm *vmm, int socket);
/* Does a job on those three still do its work? */
bool guest_works(struct vmm *vmm);
/* Does a new guest find the server in order? */
bool server_serves(const struct server *server);

int guest_buffer(struct vmm *vmm, uint32_t id, struct buffer buffer);
int guest_queue(struct vmm *vmm, uint32_t id, struct npu_virtio_queue queue);
/* Returns the job's tag. */
uint32_t guest_submit(struct vmm *vmm, uint32_t queue, struct submit submit);
/* The next event must be this job's end; returns its result. */
int guest_result(struct vmm *vmm, uint32_t tag);
/* Submit a job that writes to the data pages for many seconds; its objects have id @id. */
uint32_t guest_hog(struct vmm *vmm, uint32_t id);
/* Wipe what the hog writes, and tell whether it comes back within @ms. */
bool guest_hog_writes(struct vmm *vmm, int ms);

#endif
