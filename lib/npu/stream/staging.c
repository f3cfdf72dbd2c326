// SPDX-License-Identifier: MIT
/*
 * A stream's staging memory is two blocks that are filled in turn. A block is reused once the jobs
 * that it was taken for have ended. Blocks start small, and grow while the caller outruns the
 * device.
 */

#include "pending.h"
#include "staging.h"

#define FIRST_BLOCK	(16ULL << 10)
#define STAGING_ALIGN	64

/*
 * Wait for the jobs that use @block, and take out what they wrote. Returns as npu_stream_await().
 */
static int empty_block(struct npu_stream *stream, const struct npu_staging_block *block, u64 until)
{
	/* The job that the block was last taken for may have been refused. */
	int ret = npu_stream_await(stream, npu_min(block->last_seq, stream->submitted), until);

	npu_pending_settle(stream);
	return ret;
}

/* Give @block new memory. The jobs that use the old memory keep it for as long as they need it. */
static int replace_block(const char *call, struct npu_stream *stream,
			 struct npu_staging_block *block, u64 size, u32 flags)
{
	struct npu_buffer *buffer;
	int ret = npu_buffer_alloc(call, stream->device, size, flags | NPU_BUFFER_UNCHARGED,
				   &buffer);

	if (ret)
		return ret;
	npu_buffer_put(block->buffer);
	block->buffer = buffer;
	return 0;
}

/* Make the other block the current one, empty, with @size bytes or more. */
static int switch_blocks(const char *call, struct npu_stream *stream, struct npu_staging *staging,
			 u64 size, u32 flags)
{
	struct npu_staging_block *block = &staging->blocks[!staging->current];
	u64 room = npu_buffer_size(block->buffer);
	u64 larger = npu_min(npu_max(npu_max(4 * room, size), FIRST_BLOCK), NPU_STAGING_BLOCK);
	/* Growing a block is better than waiting for it. */
	int ret = empty_block(stream, block, room < NPU_STAGING_BLOCK ? 0 : NPU_SCHED_NEVER);

	if (ret == -ETIME || (!ret && room < size))
		ret = replace_block(call, stream, block, larger, NPU_BUFFER_OPTIONAL);
	/* When the device is short of memory, make do with the least. */
	if (ret && room >= size)
		ret = empty_block(stream, block, NPU_SCHED_NEVER);
	else if (ret && ret != -ENODEV)
		ret = replace_block(call, stream, block, size, flags);
	if (ret)
		return ret == -ENODEV ? npu_device_fail(stream->device, call, ret) : ret;
	block->used = 0;
	staging->current = !staging->current;
	return 0;
}

static int take(const char *call, struct npu_stream *stream, struct npu_staging *staging, u64 size,
		u32 flags, struct npu_slot_binding *binding)
{
	struct npu_staging_block *block = &staging->blocks[staging->current];

	size = npu_round_up(size, STAGING_ALIGN);
	if (block->used + size > npu_buffer_size(block->buffer)) {
		int ret = switch_blocks(call, stream, staging, size, flags);

		if (ret)
			return ret;
		block = &staging->blocks[staging->current];
	}
	*binding = (struct npu_slot_binding){ .buffer = block->buffer, .offset = block->used };
	block->used += size;
	block->last_seq = stream->submitted + 1;
	return 0;
}

int npu_staging_take(const char *call, struct npu_stream *stream, struct npu_staging *staging,
		     u64 size, struct npu_slot_binding *binding)
{
	return take(call, stream, staging, size, 0, binding);
}

int npu_staging_try(const char *call, struct npu_stream *stream, u64 size,
		    struct npu_slot_binding *binding)
{
	return take(call, stream, &stream->staging, size, NPU_BUFFER_OPTIONAL, binding);
}

static void free_staging(struct npu_staging *staging)
{
	for (u32 i = 0; i < ARRAY_SIZE(staging->blocks); i++)
		npu_buffer_put(staging->blocks[i].buffer);
	*staging = (struct npu_staging){};
}

void npu_stream_trim(struct npu_stream *stream, bool workspace_too)
{
	free_staging(&stream->staging);
	free_staging(&stream->trace_staging);
	if (workspace_too) {
		npu_buffer_retire(stream->workspace);
		stream->workspace = NULL;
	}
}
