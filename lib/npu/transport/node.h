/* SPDX-License-Identifier: MIT */
/* What the files of the node transport share. */
#ifndef NPU_LIB_NODE_H
#define NPU_LIB_NODE_H

#include <xf86drm.h>

#include "npu_accel.h"
#include "npu/stream/stream.h"

/* The values of npu_device.submit. */
#define NPU_SUBMIT_RING		"io_uring"
#define NPU_SUBMIT_IOCTL	"ioctl"

struct npu_node {
	int fd;
	/* The driver's DRM_NPU_VERSION. */
	u32 version;
	/* Guards @shared, and keeps an import from racing with the close of the same handle. */
	pthread_mutex_t shared_lock;
	/* The handles that several buffers may have, for tsearch(). */
	void *shared;
};

extern const struct npu_transport npu_node_transport;

/*
 * Copy the path of npu node number *@index, counting the vhost-user nodes first. If there is no
 * such node, return false and subtract the number of nodes from *@index.
 */
bool npu_node_find(u32 *index, char *path, size_t path_size);

/* Is @fd a node of the npu driver? */
bool npu_node_is_ours(int fd);

/* Gives 0 or a negative errno, and is not disturbed by signals. */
static inline int npu_node_ioctl(const struct npu_device *device, u32 request, void *arg)
{
	const struct npu_node *node = device->priv;

	return drmIoctl(node->fd, request, arg) ? -errno : 0;
}

int npu_node_queue_create(struct npu_stream *stream, u32 priority);
void npu_node_queue_destroy(struct npu_stream *stream);
int npu_node_queue_submit(struct npu_stream *stream, u64 first_seq,
			  const struct npu_request *requests, u32 count, u32 *accepted);
int npu_node_queue_wait(struct npu_stream *stream, u64 seq, u64 until,
			struct npu_queue_state *state);
int npu_node_queue_abort(struct npu_stream *stream);
int npu_node_queue_reset(struct npu_stream *stream);
int npu_node_fence_export(struct npu_device *device, struct npu_stream *stream, u64 seq, int result,
			  int *fd);
int npu_node_fence_import(struct npu_device *device, int fd, u32 *fence);
void npu_node_fence_destroy(struct npu_device *device, u32 fence);

#endif
