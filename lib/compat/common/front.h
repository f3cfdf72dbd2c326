/* SPDX-License-Identifier: MIT */
/*
 * What the AscendCL and the CUDA runtimes have in common: one device, raw pointers, a default
 * stream, and handles that may be stale. Each front links its own copy.
 *
 * A function that returns int gives 0 or a negative errno, and sets this thread's message. A front
 * may pass a positive status of its own API the same way.
 *
 * No libnpu call is a cancellation point, and a front must not call one either, such as read() or
 * printf(). That is why pthread_cancel() cannot leave a lock held or a copy half done. Every call
 * must also fit a 16 KiB stack, most of which libnpu needs: keep arrays of tensors on the heap.
 */
#ifndef NPU_FRONT_H
#define NPU_FRONT_H

#include <stdbool.h>

#include <npu.h>

#include "message.h"

enum front_kind {
	FRONT_STREAM,
	FRONT_EVENT,
	FRONT_CONTEXT,
	FRONT_EXECUTOR,
	FRONT_DESCRIPTOR,
};

/*
 * Make a handle for @object. A handle is a number that is never used again, so a stale one cannot
 * reach another object. A NULL @object stands for a failed allocation, and gives -ENOMEM.
 */
int front_handle_add(enum front_kind kind, void *object, void **handle);

/*
 * These return the object, or NULL if there is none of that kind. Taking removes the handle. The
 * sanitizer is told of a handle that was already removed.
 */
void *front_handle_find(enum front_kind kind, const void *handle);
void *front_handle_take(enum front_kind kind, const void *handle);

/* Fail with -EBADF, because a handle of @what, such as "stream", was not found. */
int front_handle_unknown(const char *what);

/* The device that libnpu opens by default. It stays open unless it is lost and reset. */
int front_device(struct npu_device **device);

/* The default stream's work waits for that of every blocking stream, and the other way round. */
enum front_stream_order {
	FRONT_NON_BLOCKING,
	FRONT_BLOCKING,
	/* It blocks here, but not on the vendor's device. The sanitizer does not see that order. */
	FRONT_BLOCKING_UNPROMISED,
};

/* A NULL handle is the default stream. An unknown handle gives -EBADF. */
int front_stream_create(enum front_stream_order order, void **handle);
int front_stream_destroy(const void *handle);
int front_stream_check(const void *handle);
int front_stream_wait(const void *handle, int64_t timeout_ns);
int front_stream_submit(const void *handle, const struct npu_job *job);

/* Wait for the default stream where the vendor's call need not, unseen by the sanitizer. */
int front_stream_wait_unpromised(void);

/* Put these two around work that the caller submits itself. The second returns @result. */
int front_stream_enter(const void *handle, struct npu_stream **stream);
int front_stream_leave(const void *handle, int result);

/* Both wait for every stream. A reset also forgets failed jobs, and replaces a lost device. */
int front_device_sync(void);
int front_device_reset(void);

/* @flags are those of npu_event_create(). */
int front_event_create(uint32_t flags, void **handle);
int front_event_destroy(const void *handle);
int front_event_record(const void *handle, const void *stream);
int front_event_wait(const void *handle, int64_t timeout_ns);
int front_event_elapsed(const void *start, const void *end, float *ms);
int front_stream_wait_event(const void *stream, const void *event);

/* Both vendors number these alike. */
enum front_copy_kind {
	FRONT_HOST_TO_HOST,
	FRONT_HOST_TO_DEVICE,
	FRONT_DEVICE_TO_HOST,
	FRONT_DEVICE_TO_DEVICE,
	FRONT_BY_POINTERS,
};

/*
 * A front may set this, when it is loaded, to the name of a variable of the environment. Every
 * allocation is then longer by the bytes that the variable gives, and the program may use them.
 */
extern const char *front_slack_variable;

int front_malloc(void **pointer, size_t size);
int front_free(void *pointer);
bool front_on_device(const void *pointer);

/* Find @bytes of device memory at @pointer; @name is for the message. */
int front_locate(const char *name, const void *pointer, uint64_t bytes, struct npu_buffer **buffer,
		 uint64_t *offset);

/* Pinned memory is memory of the program's that a front has allocated. All other is pageable. */
int front_malloc_pinned(void **pointer, size_t size);
int front_free_pinned(void *pointer);

/* The bytes from @pointer to the end of its pinned allocation, or 0 if it is not in one. */
size_t front_pinned_bytes(const void *pointer);

/* Whether a copy or fill has finished on return. copy.c says when a queued one has, too. */
enum front_wait {
	FRONT_QUEUED,
	FRONT_FINISHED,
	/* It has, but the vendor promises that only for a download or with pinned memory. */
	FRONT_FINISHED_UNPROMISED,
};

/* These are ordered on @stream, which is NULL unless they are queued. */
int front_memcpy(void *dst, const void *src, size_t count, uint32_t kind, const void *stream,
		 enum front_wait wait);
int front_memset(void *dst, int value, size_t count, const void *stream, enum front_wait wait);

#endif
