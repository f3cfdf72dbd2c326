// SPDX-License-Identifier: MIT

#include "cpu.h"
#include "weight.h"

/* More of one part than this would push its own start out of the cache. */
#define PART_BYTES	(512U << 10)
/* This takes about as long as one turn of a thread that spins. */
#define STEP_BYTES	(8ULL * NPU_CACHE_LINE)

struct npu_span npu_weight_find(const struct npu_sched_job *job)
{
	const struct npu_cmd_header *header;
	const struct npu_cmd_tensor *weight;
	struct npu_span span = {};
	struct npu_refusal why;
	u32 offset;

	if (!job->program || !job->program->size)
		return span;
	header = job->program->commands;
	offset = npu_op_find(header->opcode)->weight;
	weight = npu_field_at(header, offset);
	if (offset && !npu_operand_measure(weight, &span.size, &why) && span.size)
		span.data = (const u8 *)job->slots[weight->slot] + weight->offset;
	return span;
}

/*
 * The bytes of a weight are cut into one part for each thread, so that idle threads do not all fetch
 * the same. A thread takes its own part, and then that of its neighbour, who may be the busy one.
 * Whichever thread reads a part later finds it in a cache, if not always in its own.
 */
void npu_weight_choose(struct npu_weight_list *list, const struct npu_sched *sched, u32 seat)
{
	const struct npu_sched_job *job = sched->active ? sched->active->first_with_weight : NULL;

	list->count = 0;
	list->next = 0;
	for (; job && list->count < ARRAY_SIZE(list->parts); job = job->next_with_weight) {
		u64 share = job->weight.size / sched->threads;

		for (u32 i = 0; i < 2; i++)
			list->parts[list->count++] = (struct npu_span){
				.data = job->weight.data + (seat + i) % sched->threads * share,
				.size = npu_min(share, PART_BYTES),
			};
	}
}

bool npu_weight_prefetch(struct npu_weight_list *list)
{
	struct npu_span *part = &list->parts[list->next];
	u64 bytes;

	if (list->next == list->count)
		return false;
	bytes = npu_min(part->size, STEP_BYTES);
	for (u64 i = 0; i < bytes; i += NPU_CACHE_LINE)
		__builtin_prefetch(part->data + i, 0, 2);
	part->data += bytes;
	part->size -= bytes;
	list->next += !part->size;
	return true;
}
