/* SPDX-License-Identifier: MIT */
/*
 * A handle of a device. transport/open.c opens it, and every other object holds a reference to it.
 *
 * The order of the locks: a stream's submit_lock, then the device's reset_lock, pending_lock and
 * lock. A transport is never called with the device's lock held.
 */
#ifndef NPU_LIB_DEVICE_H
#define NPU_LIB_DEVICE_H

#include <pthread.h>
#include <sys/queue.h>

#include "array.h"
#include "cancel.h"
#include "counter.h"
#include "hooks.h"
#include "range.h"

struct npu_device {
	const struct npu_transport *transport;
	void *priv;
	/*
	 * Work that the higher layers do for the lower ones. drain() waits for all the jobs that
	 * were submitted so far, whatever their results. trim() makes the streams release the
	 * memory that they only keep for reuse. close() runs when the last reference is released.
	 */
	void (*drain)(struct npu_device *device);
	void (*trim)(struct npu_device *device);
	void (*close)(struct npu_device *device);
	/* The sanitizer's, or NULL. */
	const struct npu_hooks *hooks;
	/* The caller's, and one for each other object. */
	atomic_uint refs;
	/* npu_fork_count() of the process that opened it. */
	u32 fork_count;
	atomic_bool lost;
	/* Constant once open; the strings and memory_used are filled in on request. */
	struct npu_device_info info;
	char *name;
	/* What the device runs, which the recorder checks against. A transport may narrow it. */
	struct npu_cmdset cmdset;

	_Atomic(const char *) submit;
	u64 memory_limit;
	atomic_ullong memory_charged;
	/* Buffers that only command buffers and jobs still hold. */
	atomic_uint nr_retired;

	/* Keeps streams from being reset between a look at one and a job that relies on it. */
	pthread_mutex_t reset_lock;

	/* Guards this group, and each stream's pending results. See stream/pending.c. */
	pthread_mutex_t pending_lock;

	TAILQ_HEAD(, npu_stream) pending_streams;
	u32 nr_pending_streams;
	/* The wait that is settling has passed a sync_file, so it must look at every stream. */
	bool settles_all;
	/* The pending downloads, by the memory that they go to. */
	struct npu_range *downloads;
	atomic_uint nr_pending;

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

/* A device with one reference and no transport yet, or NULL. npu_device_free() undoes this. */
struct npu_device *npu_device_alloc(void);
void npu_device_free(struct npu_device *device);

/* Was it opened by a process that this one was forked from? */
bool npu_device_inherited(const struct npu_device *device);

/* Refuse a device that is NULL or inherited. @name is the handle that led to it. */
int npu_device_check_handle(const char *call, const char *name, const struct npu_device *device);

/* Refuse a lost one as well. */
int npu_device_check(const char *call, const char *name, struct npu_device *device);

/* The device of any other handle, which may be NULL. */
#define NPU_DEVICE_OF(handle) ((handle) ? (handle)->device : NULL)

/* Set the message for a transport's @error, and return it. ENODEV marks the device as lost. */
int npu_device_fail(struct npu_device *device, const char *call, int error);

void npu_device_put(struct npu_device *device);

#endif
