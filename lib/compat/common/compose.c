// SPDX-License-Identifier: MIT
/* The composer, and the tensors that it owns. */

#include <stdlib.h>
#include <sys/param.h>

#include "compose.h"

/* A model's graph keeps thousands of descriptions, so they are allocated in growing batches. */
#define FIRST_BATCH	4
#define LARGEST_BATCH	256

struct composer_batch {
	struct composer_batch *older;
	uint32_t count;
	uint32_t room;
	struct npu_tensor tensors[];
};

void compose_begin(struct composer *c, struct npu_cmdbuf *cmdbuf, uint64_t first_id)
{
	*c = (struct composer){ .cmdbuf = cmdbuf, .next_id = first_id,
				.most_pieces = COMPOSE_MOST_PIECES };
}

int compose_end(struct composer *c)
{
	while (c->kept) {
		struct composer_batch *batch = c->kept;

		c->kept = batch->older;
		free(batch);
	}
	return c->error;
}

static int make_room(struct composer *c)
{
	struct composer_batch *batch = c->kept;
	uint32_t room = batch ? MIN(2 * batch->room, LARGEST_BATCH) : FIRST_BATCH;

	if (batch && batch->count < batch->room)
		return 0;
	batch = malloc(sizeof(*batch) + room * sizeof(*batch->tensors));
	if (!batch)
		return front_out_of_memory();
	*batch = (struct composer_batch){ .older = c->kept, .room = room };
	c->kept = batch;
	return 0;
}

struct npu_tensor *compose_keep(struct composer *c, const struct npu_tensor *t)
{
	struct npu_tensor *kept;

	c->error = c->error ?: make_room(c);
	if (c->error) {
		c->nothing = (struct npu_tensor){ .size = sizeof(*t), .dtype = NPU_F32 };
		return &c->nothing;
	}
	kept = &c->kept->tensors[c->kept->count++];
	*kept = *t;
	return kept;
}

const struct npu_tensor *compose_temporary(struct composer *c, uint32_t dtype, uint32_t rank,
					   const uint64_t *dims)
{
	static const struct npu_tensor blank = { .size = sizeof(blank),
						 .storage = NPU_STORAGE_VIRTUAL };
	struct npu_tensor *t = compose_keep(c, &blank);

	if (!compose_check_rank(c, rank))
		return compose_failed(c);
	t->id = c->next_id++;
	t->dtype = dtype;
	t->rank = rank;
	for (uint32_t i = 0; i < rank; i++)
		t->dims[i] = dims[i];
	compose_call(c, npu_cmdbuf_declare(c->cmdbuf, t));
	return compose_result(c, t);
}

const struct npu_tensor *compose_temporary_like(struct composer *c, uint32_t dtype,
						const struct npu_tensor *shape,
						const struct npu_tensor *like)
{
	const struct npu_tensor *model = compose_strided(c, like);
	uint32_t place[NPU_MAX_RANK], movable[NPU_MAX_RANK], count = 0;
	uint64_t dims[NPU_MAX_RANK];

	if (model->rank != shape->rank || model->layout != NPU_ND)
		return compose_temporary(c, dtype, shape->rank, shape->dims);

	/* A dim that @like repeats, or that is 1 there, says nothing about order and stays put. */
	for (uint32_t i = 0; i < shape->rank; i++) {
		place[i] = i;
		if (model->dims[i] > 1 && model->strides[i])
			movable[count++] = i;
	}
	for (uint32_t i = 0; i < count; i++) {
		uint64_t stride = model->strides[movable[i]];
		uint32_t outer = 0;

		for (uint32_t j = 0; j < count; j++)
			outer += model->strides[movable[j]] > stride ||
				 (model->strides[movable[j]] == stride && j < i);
		place[movable[i]] = movable[outer];
	}
	for (uint32_t i = 0; i < shape->rank; i++)
		dims[place[i]] = shape->dims[i];
	return compose_permute(c, compose_temporary(c, dtype, shape->rank, dims), place);
}

const struct npu_tensor *compose_output(struct composer *c, const struct npu_tensor *out,
					uint32_t dtype, uint32_t rank, const uint64_t *dims)
{
	struct npu_tensor *wanted;

	if (!out)
		return compose_temporary(c, dtype, rank, dims);
	wanted = compose_keep(c, out);
	if (!compose_check_rank(c, rank))
		return compose_failed(c);
	wanted->rank = rank;
	for (uint32_t i = 0; i < rank; i++)
		wanted->dims[i] = dims[i];
	compose_require(c, compose_same_dims(out, wanted), "the output is %s, but the result is %s",
			compose_shape(out), compose_shape(wanted));
	return compose_result(c, out);
}
