/* SPDX-License-Identifier: MIT */
/*
 * The server of the guest's writable folders, which speaks FUSE. QEMU's 9p server knows a file by
 * its name, and so loses one that is unlinked or replaced while it is open. This one knows it by a
 * descriptor. virtiofsd does too, but the one of Debian 12 needs root.
 */
#ifndef NPU_VM_FILES_H
#define NPU_VM_FILES_H

#include "../protocol.h"

struct npu_files_request {
	const struct fuse_in_header *header;
	/* An O_PATH descriptor of the file or folder that the request is about. */
	int node;
	/* The opcode's struct, and the names and the bytes that follow it. */
	const void *args;
	const char *names[2];
	const char *data;
	size_t data_size;
	/* Zeroed room for the opcode's struct, or room for NPU_FILES_DATA_MAX bytes. */
	void *reply;
};

struct npu_files_operation {
	/* Returns the size of the reply, or -1 with errno set. */
	ssize_t (*run)(const struct npu_files_request *request);
	size_t args_size;
	uint32_t name_count;
};

/* nodes.c */
int npu_files_entry(int fd, struct fuse_entry_out *entry);
int npu_files_attributes(int fd, struct fuse_attr_out *out);
void npu_files_forget(uint64_t node, uint64_t lookups);
void npu_files_forget_all(void);

/* operations.c */
const struct npu_files_operation *npu_files_operation(uint32_t opcode);

#endif
