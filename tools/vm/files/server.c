// SPDX-License-Identifier: MIT
/*
 * Read FUSE's requests from stdin, which is a socket, and answer each on it. The root of the file
 * system is not real: its entry "N" is the Nth of the writable folders.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../vm.h"
#include "files.h"

/* The oldest version of the protocol that has all the operations which we serve. */
#define FUSE_MINOR	37
/* No reply's struct is larger. */
#define REPLY_STRUCT	256

static char **folders;
static size_t folder_count;

static ssize_t fail_with(int error)
{
	errno = error;
	return -1;
}

/* This comes again after each reboot. */
static ssize_t reply_init(const struct fuse_init_in *in, struct fuse_init_out *out)
{
	npu_files_forget_all();
	*out = (struct fuse_init_out){
		.major = FUSE_KERNEL_VERSION,
		.minor = FUSE_MINOR,
		.flags = FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_MAX_PAGES | FUSE_ATOMIC_O_TRUNC,
		.max_readahead = in->max_readahead,
		.max_write = NPU_FILES_DATA_MAX,
		.max_pages = NPU_FILES_DATA_MAX / getpagesize(),
		/* No request may be held back, so that npu_relay_finish() comes after them all. */
		.max_background = UINT16_MAX,
	};
	return sizeof(*out);
}

static void nodes_forget(const struct fuse_in_header *header)
{
	const struct fuse_batch_forget_in *batch = (const void *)(header + 1);
	const struct fuse_forget_in *single = (const void *)(header + 1);
	const char *end = (const char *)header + header->len;

	if (header->opcode == FUSE_FORGET) {
		npu_files_forget(header->nodeid, single->nlookup);
		return;
	}
	for (const struct fuse_forget_one *one = (const void *)(batch + 1);
	     (const char *)(one + 1) <= end; one++)
		npu_files_forget(one->nodeid, one->nlookup);
}

static ssize_t reply_root(const struct npu_files_request *request)
{
	struct fuse_attr_out *out = request->reply;
	size_t index;

	switch (request->header->opcode) {
	case FUSE_GETATTR:
		out->attr = (struct fuse_attr){ .ino = FUSE_ROOT_ID, .mode = S_IFDIR | 0111 };
		return sizeof(*out);
	case FUSE_LOOKUP:
		index = strtoul(request->names[0], NULL, 10);
		if (index >= folder_count)
			return fail_with(ENOENT);
		return npu_files_entry(open(folders[index], O_PATH), request->reply);
	default:
		return fail_with(EACCES);
	}
}

/* A NUL follows the message. */
static ssize_t reply_to(const struct fuse_in_header *header, void *reply)
{
	const struct npu_files_operation *operation = npu_files_operation(header->opcode);
	struct npu_files_request request = {
		.header = header, .node = (int)header->nodeid, .args = header + 1, .reply = reply,
	};
	const char *next, *end = (const char *)header + header->len;

	memset(reply, 0, REPLY_STRUCT);
	if (header->opcode == FUSE_INIT)
		return reply_init(request.args, reply);
	if (!operation)
		return fail_with(ENOSYS);

	next = (const char *)request.args + operation->args_size;
	for (uint32_t i = 0; i < operation->name_count; i++) {
		if (next >= end || strchr(next, '/') || !strcmp(next, ".."))
			return fail_with(EINVAL);
		request.names[i] = next;
		next += strlen(next) + 1;
	}
	if (next > end)
		return fail_with(EINVAL);
	request.data = next;
	request.data_size = end - next;
	return header->nodeid == FUSE_ROOT_ID ? reply_root(&request) : operation->run(&request);
}

int npu_files_serve(int count, char **paths)
{
	static union npu_files_message request, reply;
	struct rlimit files;

	folders = paths;
	folder_count = count;
	prctl(PR_SET_NAME, "npu-vm-files");
	umask(0);
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);

	while (!npu_files_receive(STDIN_FILENO, &request)) {
		ssize_t size;

		if (!npu_files_wants_reply(&request)) {
			nodes_forget(&request.in);
			continue;
		}
		size = reply_to(&request.in, reply.bytes + sizeof(reply.out));
		reply.out = (struct fuse_out_header){
			.len = sizeof(reply.out) + (size < 0 ? 0 : size),
			.error = size < 0 ? -errno : 0,
			.unique = request.in.unique,
		};
		if (npu_write_all(STDIN_FILENO, &reply, reply.out.len))
			break;
	}
	return EXIT_SUCCESS;
}
