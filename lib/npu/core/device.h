/* SPDX-License-Identifier: MIT */
/*
 * Devices and buffers.
 *
 * The order of the locks: a stream's submit_lock, then the device's reset_lock, pending_lock and
 * lock. A transport is never called under the last.
 */
#ifndef NPU_LIB_DEVICE_H
#define NPU_LIB_DEVICE_H

#include <sys/queue.h>

#include "transport.h"

struct npu_device {
	const struct npu_transport *transport;
	void *priv;
	/* The caller's, and one for each other object. */
	atomic_uint refs;
	u32 fork_count;
	atomic_bool lost;
	/* Constant once open; the strings and memory_used are filled in on request. */
	struct npu_device_info info;
	char *name;

	_Atomic(const char *) submit;
	u64 memory_limit;
	atomic_ullong memory_charged;
	/* Buffers that only command buffers and jobs still hold. */
	atomic_uint nr_retired;

	/* Keeps streams from being reset between a look at one and a job that relies on it. */
	pthread_mutex_t reset_lock;

	pthread_mutex_t pending_lock;

	TAILQ_HEAD(npu_pending_list, npu_pending) pending;
	atomic_uint nr_pending;
	u64 poll_round;

	/* Guards all below, and the progress of the streams. */
	pthread_mutex_t lock;
	/* The unreleased buffers by address, for tsearch(). */
	void *buffers;

	TAILQ_HEAD(, npu_stream) streams;
	u32 nr_streams;
	u32 last_stream;
	/* The command memory of a released command buffer, still warm, for the next one. */
	void *spare;
	size_t spare_size;

	/* Its number in the trace, or 0 if there is none. */
	u32 trace_id;

	LIST_ENTRY(npu_device) trace_link;
};

/* Was it opened by a process that this one was forked from? */
bool npu_device_inherited(const struct npu_device *device);

/* Refuse a device that is NULL or inherited. @name is the handle that led to it. */
int npu_device_check_handle(const char *call, const char *name, const struct npu_device *device);

/* Refuse a lost one as well. */
int npu_device_check(const char *call, const char *name, struct npu_device *device);

/* The device of any other handle, which may be NULL. */
#define NPU_DEVICE_OF(handle) ((handle) ? (handle)->device : NULL)

/* Give @error, a transport's, with a message. */
int npu_device_fail(struct npu_device *device, const char *call, int error);

void npu_device_put(struct npu_device *device);

/* Wait for all that was submitted so far, whatever its result. */
void npu_device_drain(struct npu_device *device);

struct npu_buffer {
	struct npu_device *device;
	atomic_uint refs;
	u64 size;
	/* What it counts towards the memory limit. */
	u64 charged;
	bool shareable;
	bool retired;

	/* From the transport. */
	void *data;
	bool read_only;
	/* Equal for buffers that are the same memory. */
	u64 identity;
	size_t mapped;
	int fd;
};

/* A buffer of the library's own, which npu_buffer_find() and the staged faults do not see. */
int npu_buffer_create_internal(const char *call, struct npu_device *device, u64 size, bool charge,
			       struct npu_buffer **buffer);
void npu_buffer_put(struct npu_buffer *buffer);

/* Drop the owner's reference; @buffer may be NULL. */
void npu_buffer_retire(struct npu_buffer *buffer);

/* Check that @buffer is the device's, holds @size bytes at @offset and, if need be, is writable. */
int npu_buffer_check(const char *call, const char *name, const struct npu_buffer *buffer,
		     const struct npu_device *device, u64 offset, u64 size, bool written);

#endif
