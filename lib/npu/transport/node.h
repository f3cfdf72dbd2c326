/* SPDX-License-Identifier: MIT */
/* What the two halves of the node transport share. */
#ifndef NPU_LIB_NODE_H
#define NPU_LIB_NODE_H

#include "npu_accel.h"
#include "npu/stream/stream.h"

struct npu_node {
	int fd;
	/* Held from an import to its count, and from the last count to the handle's close. */
	pthread_mutex_t shared_lock;
	/* The handles that several buffers may have, for tsearch(). */
	void *shared;
};

extern const struct npu_transport npu_node_transport;

/*
 * Copy the path of npu node number *@index. If there is no such node, return false and subtract the
 * number of nodes from *@index.
 */
bool npu_node_find(u32 *index, char *path, size_t path_size);

/* Gives 0 or a negative errno, and is not disturbed by signals. */
int npu_node_ioctl(const struct npu_device *device, u32 request, void *arg);

/* "io_uring" if this process may use it, else "ioctl". */
const char *npu_node_probe_submit(void);

int npu_node_queue_create(struct npu_stream *stream, u32 priority);
void npu_node_queue_destroy(struct npu_stream *stream);
int npu_node_queue_submit(struct npu_stream *stream, u64 first_seq,
			  const struct npu_request *requests, u32 count, u32 *accepted);
int npu_node_queue_wait(struct npu_stream *stream, u64 seq, u64 until,
			struct npu_queue_state *state);
int npu_node_queue_abort(struct npu_stream *stream);
int npu_node_queue_reset(struct npu_stream *stream);

#endif
