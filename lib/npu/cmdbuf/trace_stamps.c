// SPDX-License-Identifier: MIT
/* Rewriting a command buffer, so that its jobs record when each command ran. */

#include "trace_stamps.h"

static u8 *put_stamp(u8 *at, u32 index)
{
	const struct npu_cmd_timestamp stamp = {
		.header = { NPU_OP_TIMESTAMP, sizeof(stamp) },
		.dst = { .slot = NPU_TRACE_SLOT, .dtype = NPU_DTYPE_U64,
			 .offset = index * sizeof(u64) },
	};

	return mempcpy(at, &stamp, sizeof(stamp));
}

bool npu_trace_add_stamps(struct npu_cmdbuf *cmdbuf)
{
	const struct npu_device *device = cmdbuf->device;
	u32 nr_stamps = cmdbuf->nr_commands + 1;
	size_t size = cmdbuf->commands.count + nr_stamps * sizeof(struct npu_cmd_timestamp);
	const u8 *from = cmdbuf->commands.items;
	u8 *to;

	/* An earlier finalize may have got this far. */
	free(cmdbuf->traced);
	cmdbuf->traced = NULL;
	cmdbuf->needs.items[NPU_TRACE_SLOT] = (struct npu_slot_needs){};
	/* A trace must not make a command buffer fail, so one near a limit goes without. */
	if (!device->trace_id || size > device->info.max_cmdbuf_size ||
	    cmdbuf->program.work + nr_stamps > device->info.max_work)
		return true;
	cmdbuf->traced = malloc(size);
	if (!cmdbuf->traced)
		return false;
	to = put_stamp(cmdbuf->traced, 0);
	for (u32 i = 1; i < nr_stamps; i++) {
		u32 bytes = ((const struct npu_cmd_header *)from)->size;

		to = put_stamp(mempcpy(to, from, bytes), i);
		from += bytes;
	}
	cmdbuf->program.commands = cmdbuf->traced;
	cmdbuf->program.size = size;
	cmdbuf->program.nr_commands += nr_stamps;
	cmdbuf->needs.items[NPU_TRACE_SLOT] =
		(struct npu_slot_needs){ nr_stamps * sizeof(u64), sizeof(u64), true };
	return true;
}
