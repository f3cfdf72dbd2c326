// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sort, as a bitonic network that works in place on the two outputs.
 *
 * A network compares fixed places, so no address depends on the data, and a row of any length needs
 * no scratch. Each step compares every place p with the place p ^ mask, and leaves the lesser entry
 * at the lower place. Places beyond the row's end are skipped, as if they held the greatest
 * entries. Ties go by the original index, which makes the sort stable.
 *
 * Sorted runs of size / 2 are merged by the masks size - 1, size / 4, size / 8 and so on down to 1.
 * A row is cut into chunks. The first phase sorts each chunk in the worker's scratch. In every
 * later merge, each mask that reaches beyond a chunk is a phase, and one more phase takes all the
 * rest.
 */

#include "engine/core/describe.h"
#include "engine/kernels/element.h"
#include "engine/kernels/walk.h"

#define CHUNK 1024U

enum { VALUES, INDICES, X, NR_OPERANDS };

struct sort_state {
	/* Over the dims other than the axis. */
	struct npu_walk rows;
	u8 *data[NR_OPERANDS];
	u64 steps[NR_OPERANDS];
	u64 length;
	u64 row_chunks;
	u64 nr_chunks;
	u64 task_chunks;
	struct npu_order order;
	u32 index_size;
	/* All ones for a descending sort. */
	u64 reverse;
};

struct sort_entry {
	u64 key;
	u64 index;
	u64 bits;
};

/* One chunk: where each operand's row starts, and the places of the row that belong to it. */
struct sort_chunk {
	const struct sort_state *state;
	u8 *row[NR_OPERANDS];
	u64 begin;
	u64 count;
};

static const struct npu_choice sort_flags[] = {
	{ "descending", NPU_CMD_SORT_DESCENDING, 2 },
	{}
};

#define NPU_COMMAND struct npu_cmd_sort
static const struct npu_field fields[] = {
	NPU_AXIS(axis, x),
	NPU_FLAGS(flags, sort_flags),
	NPU_INPUT(x, NPU_ANY_TYPE, NPU_MAY_BE(values)),
	NPU_OUTPUT(values, NPU_ANY_TYPE, NPU_TYPE_OF(x), NPU_DIMS_OF(x)),
	NPU_OUTPUT(indices, NPU_INDICES, NPU_DIMS_OF(x)),
};

static int sort_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_sort *cmd = command;

	if (cmd->indices.dtype == NPU_DTYPE_I32 && cmd->x.dims[cmd->axis] > 1ULL << 31)
		return npu_refuse(check, -EINVAL, &cmd->indices,
				  "x is {x}, which is too long for indices of i32");
	return 0;
}

static void sort_plan(struct npu_plan *plan)
{
	const struct npu_cmd_sort *cmd = plan->command;
	const struct npu_cmd_tensor *operands[] = { &cmd->values, &cmd->indices, &cmd->x };
	struct sort_state *state = (void *)plan->state;

	npu_walk_init(&state->rows, ~(1U << cmd->axis), operands, NR_OPERANDS);
	for (u32 i = 0; i < NR_OPERANDS; i++) {
		state->data[i] = npu_plan_data(plan, operands[i]);
		state->steps[i] = npu_operand_stride(operands[i], cmd->axis) *
				  npu_element_size(operands[i]->dtype);
	}
	state->length = state->rows.count ? cmd->x.dims[cmd->axis] : 0;
	state->row_chunks = npu_div_up(state->length, CHUNK);
	state->nr_chunks = state->rows.count * state->row_chunks;
	state->task_chunks = npu_max(CHUNK / npu_max(state->length, 1), 1);
	state->order = npu_order_of(cmd->x.dtype);
	state->index_size = npu_element_size(cmd->indices.dtype);
	state->reverse = cmd->flags & NPU_CMD_SORT_DESCENDING ? ~0ULL : 0;
	plan->nr_phases = 1;
	for (u64 level = 1; (u64)CHUNK << (level - 1) < state->length; level++)
		plan->nr_phases += level + 1;
}

static u64 sort_count_tasks(const struct npu_plan *plan, u64 phase)
{
	const struct sort_state *state = (const void *)plan->state;

	return npu_max(npu_div_up(state->nr_chunks, state->task_chunks), 1);
}

/* The first mask of a phase other than the first. */
static u64 mask_of(u64 phase)
{
	u64 level = 1, step = phase - 1;

	while (step > level)
		step -= ++level;
	return step ? (u64)CHUNK << level >> (step + 1) : ((u64)CHUNK << level) - 1;
}

/* @operand is X in the first phase, and VALUES from then on. */
static struct sort_entry load_entry(const struct sort_chunk *chunk, u32 operand, u64 place)
{
	const struct sort_state *state = chunk->state;
	u64 bits = npu_bits_load(chunk->row[operand] + place * state->steps[operand],
				 state->order.size);
	const u8 *index = chunk->row[INDICES] + place * state->steps[INDICES];

	return (struct sort_entry){
		.key = npu_order_key(bits, state->order) ^ state->reverse,
		.index = operand == X ? place : npu_bits_load(index, state->index_size),
		.bits = bits,
	};
}

static void store_entry(const struct sort_chunk *chunk, u64 place, const struct sort_entry *entry)
{
	const struct sort_state *state = chunk->state;

	npu_bits_store(chunk->row[VALUES] + place * state->steps[VALUES], state->order.size,
		       entry->bits);
	npu_bits_store(chunk->row[INDICES] + place * state->steps[INDICES], state->index_size,
		       entry->index);
}

/* A branch here would be mispredicted half of the time. */
NPU_INLINE void put_in_order(struct sort_entry *low, struct sort_entry *high)
{
	u64 swap = -(u64)((high->key < low->key) |
			  ((high->key == low->key) & (high->index < low->index)));
	struct sort_entry change = {
		.key = (low->key ^ high->key) & swap,
		.index = (low->index ^ high->index) & swap,
		.bits = (low->bits ^ high->bits) & swap,
	};

	*low = (struct sort_entry){ low->key ^ change.key, low->index ^ change.index,
				    low->bits ^ change.bits };
	*high = (struct sort_entry){ high->key ^ change.key, high->index ^ change.index,
				     high->bits ^ change.bits };
}

/* Take the step of @mask, whose top bit is @half, and the steps that follow it in a merge. */
static void merge_entries(struct sort_entry *entries, u64 count, u64 mask, u64 half)
{
	for (; half; half /= 2, mask = half)
		for (u64 high = half; high < count; high = (high + 1) | half)
			put_in_order(&entries[high ^ mask], &entries[high]);
}

static void sort_within(const struct sort_chunk *chunk, bool first, struct sort_entry *entries)
{
	for (u64 i = 0; i < chunk->count; i++)
		entries[i] = load_entry(chunk, first ? X : VALUES, chunk->begin + i);
	if (first) {
		for (u64 half = 1; half < chunk->count; half *= 2)
			merge_entries(entries, chunk->count, 2 * half - 1, half);
	} else {
		merge_entries(entries, chunk->count, CHUNK / 2, CHUNK / 2);
	}
	for (u64 i = 0; i < chunk->count; i++)
		store_entry(chunk, chunk->begin + i, &entries[i]);
}

/* Of two chunks that a mask pairs, the higher does the work. */
static void sort_between(const struct sort_chunk *chunk, u64 mask)
{
	if ((chunk->begin ^ mask) > chunk->begin)
		return;
	for (u64 place = chunk->begin; place < chunk->begin + chunk->count; place++) {
		struct sort_entry low = load_entry(chunk, VALUES, place ^ mask);
		struct sort_entry high = load_entry(chunk, VALUES, place);

		put_in_order(&low, &high);
		store_entry(chunk, place ^ mask, &low);
		store_entry(chunk, place, &high);
	}
}

static void sort_task(struct npu_worker *worker)
{
	const struct sort_state *state = (const void *)worker->plan->state;
	u64 first = worker->task * state->task_chunks;
	u64 mask = worker->phase ? mask_of(worker->phase) : 0;

	for (u64 i = first; i < npu_min(first + state->task_chunks, state->nr_chunks); i++) {
		struct sort_chunk chunk = { state, .begin = i % state->row_chunks * CHUNK };
		struct npu_cursor cursor;

		chunk.count = npu_min(state->length - chunk.begin, CHUNK);
		npu_walk_seek(&state->rows, &cursor, i / state->row_chunks);
		for (u32 operand = 0; operand < NR_OPERANDS; operand++)
			chunk.row[operand] = state->data[operand] + cursor.offsets[operand];
		if (mask < CHUNK)
			sort_within(&chunk, !worker->phase, worker->scratch);
		else
			sort_between(&chunk, mask);
	}
}

const struct npu_op npu_sort_op = {
	NPU_DESCRIPTION("sort", 2, fields),
	.check = sort_check,
	.plan = sort_plan,
	.count_tasks = sort_count_tasks,
	.run = NPU_PLAIN_TASK(sort_task),
};
