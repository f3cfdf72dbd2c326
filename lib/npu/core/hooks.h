/* SPDX-License-Identifier: MIT */
/*
 * What the sanitizer is told about a device handle. The device has hooks only if NPU_SANITIZE was
 * set when it was opened. A hook may be called with any of the library's locks held.
 */
#ifndef NPU_LIB_HOOKS_H
#define NPU_LIB_HOOKS_H

#include "transport.h"

/* The jobs that come before some point of a stream. It is released with free(). */
struct npu_clock;

/* One piece of an upload or download. */
struct npu_piece {
	const struct npu_buffer *buffer;
	u64 offset;
	const void *memory;
	u64 size;
	/* The size of the whole transfer if this piece is its first, and otherwise 0. */
	u64 whole_size;
	bool upload;
};

struct npu_hooks {
	/* A buffer is given to the program, which never sees the library's own buffers. */
	void (*buffer_published)(struct npu_buffer *buffer, bool imported);
	/* This may keep the buffer's addresses. It then clears @data and @mapped. */
	void (*buffer_freeing)(struct npu_buffer *buffer);

	/* This may add commands to the program. It returns false if memory has run out. */
	bool (*cmdbuf_finalizing)(struct npu_cmdbuf *cmdbuf);

	void (*stream_created)(struct npu_stream *stream);
	/* The program has waited for all jobs of the stream, and will give it no more. */
	void (*stream_released)(struct npu_stream *stream);

	/* These are called with the submit_lock held, for the newest of the caller's jobs. */
	void (*job_submitted)(struct npu_stream *stream, const struct npu_request *request);
	void (*piece_submitted)(struct npu_stream *stream, const struct npu_piece *piece);

	/* Put downloaded bytes into the program's memory. */
	void (*deliver)(void *dst, const void *src, size_t size);

	/* The present end of @stream or, if that is NULL, of all streams. It may return NULL. */
	struct npu_clock *(*clock_now)(struct npu_device *device, struct npu_stream *stream);
	/* The later jobs of @stream or, if that is NULL, the program itself come after @clock. */
	void (*clock_awaited)(struct npu_stream *stream, const struct npu_clock *clock);
};

/* Call a hook, if the device has them. */
#define npu_hook(device, name, ...) ((device)->hooks ? (device)->hooks->name(__VA_ARGS__) : (void)0)

#define npu_clock_now(device, stream) \
	((device)->hooks ? (device)->hooks->clock_now(device, stream) : NULL)

#endif
