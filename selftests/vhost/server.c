// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "server.h"

#define STRING(number)	QUOTE(number)
#define QUOTE(number)	#number

#define HOG_AT		(DATA + 1ULL * MIB)
#define HOG_BYTES	(1ULL * MIB)
#define HOG_REPEATS	100000

void server_spawn(struct server *server, const char *const *args)
{
	const char *argv[16] = { "npu-vhost-user" };

	for (int i = 0; args[i]; i++)
		argv[i + 1] = args[i];
	server->log = memfd_create("log", MFD_CLOEXEC);
	server->pid = fork();
	MUST(server->log >= 0 && server->pid >= 0);
	if (server->pid)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(server->log, STDOUT_FILENO);
	dup2(server->log, STDERR_FILENO);
	execvp(argv[0], (char *const *)argv);
	_exit(127);
}

void server_prepare(struct server *server)
{
	snprintf(server->folder, sizeof(server->folder), "/tmp/npu-vhost-XXXXXX");
	MUST(mkdtemp(server->folder));
	snprintf(server->path, sizeof(server->path), "%s/socket", server->folder);
}

void server_start(struct server *server)
{
	server_prepare(server);
	server_spawn(server, (const char *[]){ "--socket-path", server->path, "--threads", "2",
					       "--max-mappings", STRING(MAX_MAPPINGS), NULL });
}

int server_stop(struct server *server)
{
	int code;

	kill(server->pid, SIGTERM);
	code = reap(server->pid);
	close(server->log);
	/* This fails if the socket has been left behind. */
	MUST(!rmdir(server->folder));
	return code;
}

int server_connect(const struct server *server)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	memcpy(address.sun_path, server->path, sizeof(server->path));
	MUST(fd >= 0 && EVENTUALLY(!connect(fd, (const void *)&address, sizeof(address))));
	return fd;
}

static bool log_has(const struct server *server, const char *text)
{
	static char log[16 * KIB];

	read_text(log, sizeof(log), "/proc/self/fd/%d", server->log);
	return strstr(log, text);
}

bool server_said(const struct server *server, const char *text)
{
	return EVENTUALLY(log_has(server, text));
}

unsigned int server_holdings(const struct server *server)
{
	static char maps[MIB];
	unsigned int count = 0;
	char path[64];
	DIR *dir;

	MUST(read_text(maps, sizeof(maps), "/proc/%d/maps", server->pid) > 0);
	for (const char *at = strstr(maps, "memfd:ram"); at; at = strstr(at + 1, "memfd:ram"))
		count++;
	snprintf(path, sizeof(path), "/proc/%d/fd", server->pid);
	dir = opendir(path);
	MUST(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

int guest_buffer(struct vmm *vmm, uint32_t id, struct buffer buffer)
{
	return request_call(vmm, NPU_VIRTIO_BUFFER_CREATE, id, &buffer, buffer_size(&buffer));
}

int guest_queue(struct vmm *vmm, uint32_t id, struct npu_virtio_queue queue)
{
	return request_call(vmm, NPU_VIRTIO_QUEUE_CREATE, id, &queue, sizeof(queue));
}

uint32_t guest_submit(struct vmm *vmm, uint32_t queue, struct submit submit)
{
	return request_send(vmm, NPU_VIRTIO_SUBMIT, 0, queue, &submit, submit_size(&submit));
}

int guest_result(struct vmm *vmm, uint32_t tag)
{
	struct event event = event_next(vmm);

	MUST(event.header.type == NPU_VIRTIO_DONE && event.header.tag == tag);
	return (int)event.result.error;
}

void guest_boot(struct vmm *vmm, int socket)
{
	struct fill fill = body_fill(PAGE / 4, FILL_VALUE);

	vmm_init(vmm, socket);
	vmm_negotiate(vmm);
	vmm_start(vmm);
	vmm_hello(vmm, 20);
	MUST(!guest_buffer(vmm, FIRST, body_buffer(DATA, PAGE)));
	MUST(!request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, FIRST, &fill, sizeof(fill)));
	MUST(!guest_queue(vmm, FIRST, body_queue()));
}

bool guest_works(struct vmm *vmm)
{
	uint32_t *words = memset(vmm->ram + DATA, 0, PAGE);

	return !guest_result(vmm, guest_submit(vmm, FIRST, body_submit(FIRST, FIRST))) &&
	       words_equal(words, PAGE / 4, FILL_VALUE);
}

bool server_serves(const struct server *server)
{
	struct vmm vmm;
	bool works;

	guest_boot(&vmm, server_connect(server));
	works = guest_works(&vmm);
	vmm_fini(&vmm);
	return works;
}

uint32_t guest_hog(struct vmm *vmm, uint32_t id)
{
	static struct {
		struct npu_virtio_cmdbuf args;
		struct npu_cmd_fill fills[HOG_REPEATS];
	} body = { { .nr_slots = 1 } };

	/* Every other byte, so that wide stores cannot make it quick. */
	for (int i = 0; i < HOG_REPEATS; i++) {
		body.fills[i] = fill_command(0, HOG_BYTES / 2, 1);
		body.fills[i].dst.dtype = NPU_DTYPE_U8;
		body.fills[i].dst.strides[0] = 2;
	}
	MUST(!guest_buffer(vmm, id, body_buffer(HOG_AT, HOG_BYTES)));
	MUST(!request_call(vmm, NPU_VIRTIO_CMDBUF_CREATE, id, &body, sizeof(body)));
	MUST(!guest_queue(vmm, id, body_queue()));
	return guest_submit(vmm, id, body_submit(id, id));
}

bool guest_hog_writes(struct vmm *vmm, int ms)
{
	uint32_t *words = memset(vmm->ram + HOG_AT, 0, HOG_BYTES);
	int64_t end = now_ns() + ms * MS;

	while (words_equal(words, HOG_BYTES / 4, 0)) {
		if (now_ns() > end)
			return false;
		usleep(1000);
	}
	return true;
}
