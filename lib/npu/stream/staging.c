// SPDX-License-Identifier: MIT
/* The bounded memory through which bytes pass between the host and a stream's jobs. */

#include "pending.h"
#include "staging.h"

#define FIRST_BLOCK	(16ULL << 10)
#define STAGING_ALIGN	64

/* Make the other block the current one, empty, with @size bytes or more. */
static int turn(const char *call, struct npu_stream *stream, struct npu_staging *staging, u64 size)
{
	struct npu_staging_block *block = &staging->blocks[!staging->current];
	u64 room = npu_buffer_size(block->buffer);
	u64 until = room < NPU_STAGING_BLOCK ? 0 : NPU_SCHED_NEVER;
	/* The job that it was last taken for may have been refused. */
	int ret = npu_stream_reach(stream, npu_min(block->last_seq, stream->submitted), until);

	/* What the block's jobs wrote must leave it first. */
	npu_pending_settle(stream->device);
	if (ret == -ENODEV)
		return npu_device_fail(stream->device, call, ret);
	/* Rather than wait for a block that may still grow, leave it to its jobs. */
	if (ret || room < size) {
		struct npu_buffer *larger;

		room = npu_min(npu_max(npu_max(4 * room, size), FIRST_BLOCK), NPU_STAGING_BLOCK);
		ret = npu_buffer_create_internal(call, stream->device, room, false, &larger);
		if (ret)
			return ret;
		npu_buffer_put(block->buffer);
		block->buffer = larger;
	}
	block->used = 0;
	staging->current = !staging->current;
	return 0;
}

int npu_staging_take(const char *call, struct npu_stream *stream, struct npu_staging *staging,
		     u64 size, struct npu_slot_binding *binding)
{
	struct npu_staging_block *block = &staging->blocks[staging->current];

	size = npu_round_up(size, STAGING_ALIGN);
	if (block->used + size > npu_buffer_size(block->buffer)) {
		int ret = turn(call, stream, staging, size);

		if (ret)
			return ret;
		block = &staging->blocks[staging->current];
	}
	*binding = (struct npu_slot_binding){ .buffer = block->buffer, .offset = block->used };
	block->used += size;
	block->last_seq = stream->submitted + 1;
	return 0;
}

void npu_staging_free(struct npu_staging *staging)
{
	for (u32 i = 0; i < ARRAY_SIZE(staging->blocks); i++)
		npu_buffer_put(staging->blocks[i].buffer);
}
