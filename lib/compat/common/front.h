/* SPDX-License-Identifier: MIT */
/*
 * What the AscendCL and the CUDA runtimes have in common: one device, raw pointers, a default
 * stream, and handles that may be stale. Each front links its own copy.
 *
 * A function that returns int gives 0 or a negative errno, and sets this thread's message. A front
 * may pass a positive status of its own API the same way.
 */
#ifndef NPU_FRONT_H
#define NPU_FRONT_H

#include <errno.h>
#include <stdbool.h>

#include <npu.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* Returns @code. The arguments may include front_message(). */
int front_fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Pass on a result of libnpu, with its message. */
int front_check(int result);

/* Writable, so that a front can forget it. */
char *front_message(void);

/* Fails with -EFAULT, naming the argument, if it is NULL. */
#define FRONT_NEED(argument) ((argument) ? 0 : front_fail(-EFAULT, "%s is NULL", #argument))

enum front_kind {
	FRONT_STREAM,
	FRONT_EVENT,
	FRONT_CONTEXT,
	FRONT_EXECUTOR,
	FRONT_DESCRIPTOR,
};

/* A handle is a number that is never used again, so a stale one is only ever an error. */
int front_handle_add(enum front_kind kind, void *object, void **handle);

/* NULL if @handle is no live handle of that kind. Taking ends its life. */
void *front_handle_find(enum front_kind kind, const void *handle);
void *front_handle_take(enum front_kind kind, const void *handle);

/* The device that libnpu opens by default. It stays open unless it is lost and reset. */
int front_device(struct npu_device **device);

/*
 * A NULL handle is the default stream. Its work waits for that of every blocking stream, and theirs
 * for its. An unknown handle gives -EBADF.
 */
int front_stream_create(bool blocking, void **handle);
int front_stream_destroy(const void *handle);
int front_stream_check(const void *handle);
int front_stream_sync(const void *handle);
int front_stream_submit(const void *handle, const struct npu_job *job);

/* Put these around work that the caller submits itself. Leaving passes on @result. */
int front_stream_enter(const void *handle, struct npu_stream **stream);
int front_stream_leave(const void *handle, int result);

/* Wait for every stream. A reset also clears the poison of a failed job, and a lost device. */
int front_device_sync(void);
int front_device_reset(void);

int front_event_create(void **handle);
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

int front_malloc(void **pointer, size_t size);
int front_free(void *pointer);
int front_malloc_host(void **pointer, size_t size);
int front_free_host(void *pointer);
bool front_on_device(const void *pointer);

/* Find @bytes of device memory at @pointer; @name is for the message. */
int front_locate(const char *name, const void *pointer, uint64_t bytes, struct npu_buffer **buffer,
		 uint64_t *offset);

/* In the order of @stream; with @wait, finished on return. */
int front_memcpy(void *dst, const void *src, size_t count, uint32_t kind, const void *stream,
		 bool wait);
int front_memset(void *dst, int value, size_t count, const void *stream, bool wait);

#endif
