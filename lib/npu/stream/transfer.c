// SPDX-License-Identifier: MIT
/*
 * Uploads and downloads: copies between the program's memory and a buffer, in stream order.
 *
 * A transfer is cut into pieces, each of which is a copy job between the buffer and staging memory.
 * All its pieces count as one job of the caller's.
 */

#include "bind.h"
#include "pending.h"
#include "staging.h"
#include "submit.h"

struct transfer {
	const char *call;
	enum npu_job_kind kind;
	struct npu_buffer *buffer;
	u64 offset;
	u8 *memory;
	u64 size;
};

/* Submit the job that stands for a piece. */
static int push_piece(struct npu_stream *stream, const struct transfer *transfer, u64 done, u64 size,
		      struct npu_request *request)
{
	const struct npu_piece piece = { transfer->buffer, transfer->offset + done,
					 transfer->memory + done, size, done ? 0 : transfer->size,
					 transfer->kind == NPU_JOB_UPLOAD };
	int ret = npu_stream_push(transfer->call, stream, request, transfer->kind, done);

	if (!ret)
		npu_hook(stream->device, piece_submitted, stream, &piece);
	return ret;
}

static void write_to_program(const struct npu_device *device, void *dst, const void *src, u64 size)
{
	if (device->hooks)
		device->hooks->deliver(dst, src, size);
	else
		memmove(dst, src, size);
}

static int submit_copy(struct npu_stream *stream, const struct transfer *transfer, u64 done,
		       u64 size, const struct npu_slot_binding *staged)
{
	struct npu_tensor in_staging = { .size = sizeof(in_staging), .dtype = NPU_U8, .rank = 1,
					 .dims = { size }, .buffer = staged->buffer,
					 .offset = staged->offset };
	struct npu_slot_binding bindings[NPU_FIRST_SLOT + 2];
	struct npu_job job = { .size = sizeof(job) };
	bool up = transfer->kind == NPU_JOB_UPLOAD;
	struct npu_tensor in_buffer = in_staging;
	int ret;

	in_buffer.buffer = transfer->buffer;
	in_buffer.offset = transfer->offset + done;
	ret = npu_cmdbuf_create(stream->device, 0, &job.cmdbuf);
	if (!ret)
		ret = npu_cmdbuf_copy(job.cmdbuf, up ? &in_staging : &in_buffer,
				      up ? &in_buffer : &in_staging);
	if (!ret)
		ret = npu_cmdbuf_finalize(job.cmdbuf);
	if (!ret)
		ret = npu_job_bind(transfer->call, &job, bindings);
	if (!ret) {
		struct npu_request request = { .cmdbuf = job.cmdbuf, .bindings = bindings };

		ret = push_piece(stream, transfer, done, size, &request);
	}
	npu_cmdbuf_put(job.cmdbuf);
	return ret;
}

/*
 * Move a piece for which the device has no staging memory. An empty job takes the piece's place in
 * the stream. Once that has succeeded, this thread copies through the buffer's mapping, while the
 * submit_lock keeps later jobs out. If the job fails, the next wait reports it, as for any piece.
 */
static int move_directly(struct npu_stream *stream, const struct transfer *transfer, u64 done,
			 u64 size)
{
	u8 *mapped = (u8 *)transfer->buffer->data + transfer->offset + done;
	struct npu_request empty = {};
	struct npu_point end;
	bool succeeded;
	int ret = push_piece(stream, transfer, done, size, &empty);

	if (ret)
		return ret;
	npu_point_get(&end, stream);
	succeeded = !npu_stream_await(stream, end.seq, NPU_SCHED_NEVER) && !npu_point_failed(&end);
	npu_point_put(&end);
	npu_pending_settle(stream);
	if (succeeded && transfer->kind == NPU_JOB_UPLOAD)
		memmove(mapped, transfer->memory + done, size);
	else if (succeeded)
		write_to_program(stream->device, transfer->memory + done, mapped, size);
	return 0;
}

static void deliver(const struct npu_pending *pending, bool succeeded)
{
	if (succeeded)
		write_to_program(pending->point.stream->device, pending->target, pending->data,
				 pending->destination.end - pending->destination.begin);
}

static int move_piece(struct npu_stream *stream, const struct transfer *transfer, u64 done,
		      u64 size)
{
	u8 *memory = transfer->memory + done;
	struct npu_slot_binding staged;
	struct npu_pending *pending;
	int ret = npu_staging_try(transfer->call, stream, size, &staged);

	if (ret)
		return ret == -ENODEV ? ret : move_directly(stream, transfer, done, size);
	if (transfer->kind == NPU_JOB_UPLOAD) {
		memcpy((u8 *)staged.buffer->data + staged.offset, memory, size);
		return submit_copy(stream, transfer, done, size, &staged);
	}
	pending = malloc(sizeof(*pending));
	if (!pending)
		return npu_fail_memory(transfer->call);
	*pending = (struct npu_pending){
		.destination = { .begin = (uintptr_t)memory, .end = (uintptr_t)memory + size },
		.finish = deliver,
		.target = memory,
	};
	ret = submit_copy(stream, transfer, done, size, &staged);
	if (ret)
		free(pending);
	else
		npu_pending_add(stream, pending, &staged);
	return ret;
}

static int move(struct npu_stream *stream, const struct transfer *transfer)
{
	bool up = transfer->kind == NPU_JOB_UPLOAD;
	const char *call = transfer->call;
	struct npu_request nothing = {};
	int ret = npu_device_check(call, "stream", NPU_DEVICE_OF(stream));

	npu_defer_cancel();
	if (!ret)
		ret = npu_buffer_check(call, up ? "dst" : "src", transfer->buffer, stream->device,
				       transfer->offset, transfer->size, up);
	if (ret)
		return ret;
	if (!transfer->memory && transfer->size)
		return npu_fail_null(call, up ? "src" : "dst");
	if (up && transfer->size)
		npu_pending_flush(stream->device, transfer->memory, transfer->size);

	npu_stream_begin_submit(stream);
	if (!transfer->size)
		ret = npu_stream_push(call, stream, &nothing, transfer->kind, false);
	for (u64 done = 0; !ret && done < transfer->size; done += NPU_STAGING_BLOCK)
		ret = move_piece(stream, transfer, done,
				 npu_min(transfer->size - done, NPU_STAGING_BLOCK));
	npu_stream_end_submit(stream);
	return ret;
}

int npu_stream_upload(struct npu_stream *stream, struct npu_buffer *dst, uint64_t offset,
		      const void *src, uint64_t size)
{
	return move(stream, &(struct transfer){ "stream_upload", NPU_JOB_UPLOAD, dst, offset,
						(void *)src, size });
}

int npu_stream_download(struct npu_stream *stream, void *dst, struct npu_buffer *src,
			uint64_t offset, uint64_t size)
{
	return move(stream,
		    &(struct transfer){ "stream_download", NPU_JOB_DOWNLOAD, src, offset, dst,
						size });
}
