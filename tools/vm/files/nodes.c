// SPDX-License-Identifier: MIT
/*
 * The files that the guest's kernel knows. A node's id is the number of its O_PATH descriptor. The
 * guest's init has the unused ones forgotten again and again, so the list stays short.
 */
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"

/* Each use of a name fetches the attributes anew. This is for files that stay open. */
#define ATTRIBUTES_VALID_NS	(100 * 1000 * 1000)
#define DEVICE_SHIFT		44

struct node {
	LIST_ENTRY(node) link;
	int fd;
	dev_t device;
	ino_t inode;
	uint64_t lookups;
};

static LIST_HEAD(, node) nodes;

static struct fuse_attr attributes_of(const struct stat *st)
{
	static dev_t first_device;

	/* The guest sees one file system, so files of the host's other ones get other numbers. */
	first_device = first_device ?: st->st_dev;
	return (struct fuse_attr){
		.ino = st->st_ino ^ (uint64_t)(st->st_dev ^ first_device) << DEVICE_SHIFT,
		.size = st->st_size, .blocks = st->st_blocks, .blksize = st->st_blksize,
		.atime = st->st_atim.tv_sec, .atimensec = st->st_atim.tv_nsec,
		.mtime = st->st_mtim.tv_sec, .mtimensec = st->st_mtim.tv_nsec,
		.ctime = st->st_ctim.tv_sec, .ctimensec = st->st_ctim.tv_nsec,
		.mode = st->st_mode, .nlink = st->st_nlink, .rdev = st->st_rdev,
		.uid = st->st_uid, .gid = st->st_gid,
	};
}

int npu_files_attributes(int fd, struct fuse_attr_out *out)
{
	struct stat st;

	if (fstat(fd, &st))
		return -1;
	out->attr = attributes_of(&st);
	out->attr_valid_nsec = ATTRIBUTES_VALID_NS;
	return sizeof(*out);
}

/* Takes over @fd, which may be the -1 of a failed open(), and counts a lookup of its file. */
int npu_files_entry(int fd, struct fuse_entry_out *entry)
{
	struct node *node;
	struct stat st;

	if (fd < 0)
		return -1;
	if (fstat(fd, &st))
		goto failed;
	LIST_FOREACH(node, &nodes, link)
		if (node->device == st.st_dev && node->inode == st.st_ino)
			break;
	if (node) {
		close(fd);
	} else {
		node = malloc(sizeof(*node));
		if (!node)
			goto failed;
		*node = (struct node){ .fd = fd, .device = st.st_dev, .inode = st.st_ino };
		LIST_INSERT_HEAD(&nodes, node, link);
	}
	node->lookups++;
	entry->nodeid = node->fd;
	entry->attr = attributes_of(&st);
	entry->attr_valid_nsec = ATTRIBUTES_VALID_NS;
	return sizeof(*entry);

failed:
	close(fd);
	return -1;
}

void npu_files_forget(uint64_t id, uint64_t lookups)
{
	struct node *node;

	LIST_FOREACH(node, &nodes, link)
		if ((uint64_t)node->fd == id)
			break;
	if (!node)
		return;
	if (node->lookups > lookups) {
		node->lookups -= lookups;
		return;
	}
	LIST_REMOVE(node, link);
	close(node->fd);
	free(node);
}

/* Also closes the files that were open: the server has no other descriptors. */
void npu_files_forget_all(void)
{
	while (!LIST_EMPTY(&nodes))
		npu_files_forget(LIST_FIRST(&nodes)->fd, UINT64_MAX);
	closefrom(STDERR_FILENO + 1);
}
