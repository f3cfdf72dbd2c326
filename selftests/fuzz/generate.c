// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <string.h>

#include "fuzz/generate.h"

/* Enough for several tiles and tasks, and quick under the sanitizers. */
#define MAX_ELEMENTS 40000

struct shape {
	u32 rank;
	u64 dims[NPU_CMD_MAX_RANK];
};

/* From 0 to before @count, which is at most 256. */
static u32 pick(struct generator *gen, u32 count)
{
	if (!gen->left)
		return rng_next(&gen->rng) % count;
	gen->left--;
	return *gen->input++ % count;
}

static bool one_in(struct generator *gen, u32 count)
{
	return pick(gen, count) == count - 1;
}

/* A power of two or a neighbour of one, of either sign. */
static u64 extreme(struct generator *gen)
{
	u64 value = 1ULL << pick(gen, 64);

	value += pick(gen, 3) - 1ULL;
	return one_in(gen, 4) ? -value : value;
}

static u64 extent(struct generator *gen, u64 most)
{
	u64 size = 1 + pick(gen, 5);

	if (one_in(gen, 2))
		size += pick(gen, 64);
	else if (one_in(gen, 2))
		size += (16ULL << pick(gen, 11)) - 3;
	if (one_in(gen, 50))
		return 0;
	return size > most ? size % most + 1 : size;
}

static struct shape any_shape(struct generator *gen, u32 least_rank)
{
	struct shape shape = { .rank = pick(gen, one_in(gen, 4) ? NPU_CMD_MAX_RANK + 1 : 5) };
	u64 room = one_in(gen, 16) ? MAX_ELEMENTS : MAX_ELEMENTS / 64;
	u32 first = pick(gen, NPU_CMD_MAX_RANK);

	shape.rank = npu_max(shape.rank, least_rank);
	for (u32 i = 0; i < shape.rank; i++) {
		u64 size = extent(gen, shape.rank > 4 && i < 5 ? npu_min(room, 3) : room);

		shape.dims[(first + i) % shape.rank] = size;
		room /= npu_max(size, 1);
	}
	return shape;
}

static struct shape reduced(struct shape shape, u32 axes)
{
	for (u32 i = 0; i < shape.rank; i++)
		if (axes >> i & 1)
			shape.dims[i] = 1;
	return shape;
}

static u32 some_axes(struct generator *gen)
{
	return one_in(gen, 2) ? pick(gen, 256) : 0;
}

static u16 any_slot(struct generator *gen)
{
	return gen->nr_slots && one_in(gen, 24) ? pick(gen, gen->nr_slots) : gen->nr_slots++;
}

static u32 float_type(struct generator *gen)
{
	return NPU_DTYPE_F16 + pick(gen, 3);
}

static u32 any_type(struct generator *gen)
{
	return NPU_DTYPE_F16 + pick(gen, NPU_DTYPE_U64);
}

static u32 any_layout(struct generator *gen, u32 dtype, struct shape shape)
{
	return npu_element_size(dtype) == 2 && shape.rank >= 2 ? pick(gen, 3) : NPU_LAYOUT_ND;
}

/* Dense, or with its dims in any order and with gaps. */
static struct npu_cmd_tensor tensor(struct generator *gen, struct shape shape, u32 dtype,
				    u32 layout)
{
	struct npu_cmd_tensor t = { .dtype = dtype, .layout = layout, .rank = shape.rank };
	u32 order[] = { 0, 1, 2, 3, 4, 5, 6, 7 }, rank = shape.rank;
	bool odd = one_in(gen, 2);
	u64 stride = 1;

	t.slot = any_slot(gen);
	t.offset = odd ? (u64)pick(gen, 9) * npu_element_size(dtype) : 0;
	memcpy(t.dims, shape.dims, sizeof(t.dims));
	for (u32 i = 0; layout != NPU_LAYOUT_ND && i < 2; i++)
		stride *= npu_round_up(shape.dims[--rank], NPU_CMD_NZ_TILE);
	for (u32 i = 1; odd && i < rank; i++) {
		u32 other = pick(gen, i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	while (rank--) {
		u32 dim = order[rank];

		stride += odd && one_in(gen, 3) ? pick(gen, 4) : 0;
		/* A dim that takes no step may carry any stride. */
		t.strides[dim] = t.dims[dim] < 2 && one_in(gen, 4) ? extreme(gen) : stride;
		stride *= t.dims[dim];
	}
	return t;
}

static struct npu_cmd_tensor floats(struct generator *gen, struct shape shape)
{
	return tensor(gen, shape, float_type(gen), NPU_LAYOUT_ND);
}

/* An input may repeat elements, and overlap itself. */
static struct npu_cmd_tensor input(struct generator *gen, struct npu_cmd_tensor t)
{
	if (t.rank && t.layout == NPU_LAYOUT_ND && one_in(gen, 6)) {
		u32 dim = pick(gen, t.rank);

		t.strides[dim] = pick(gen, 3);
	}
	return t;
}

static struct npu_cmd_tensor broadcast(struct generator *gen, struct shape shape)
{
	return input(gen, floats(gen, reduced(shape, some_axes(gen))));
}

static struct npu_cmd_tensor maybe(struct generator *gen, struct npu_cmd_tensor t)
{
	return one_in(gen, 2) ? t : (struct npu_cmd_tensor){};
}

static struct npu_cmd_scalar scalar(struct generator *gen)
{
	static const u32 values[] = { 0x3f000000, 0x3727c5ac, 0x40400000, 0, 1, 0x7f7fffff };
	struct npu_cmd_scalar s = { .kind = pick(gen, 3) };

	if (s.kind == NPU_SCALAR_IMMEDIATE)
		s.value = values[pick(gen, ARRAY_SIZE(values))];
	if (s.kind == NPU_SCALAR_TENSOR) {
		s.slot = any_slot(gen);
		s.dtype = NPU_DTYPE_F16 + pick(gen, 4);
		s.offset = 8ULL * pick(gen, 3);
	}
	return s;
}

static u64 element(struct generator *gen, u32 dtype)
{
	return rng_next(&gen->rng) >> (64 - 8 * npu_element_size(dtype));
}

static void make_copy(struct generator *gen, void *command)
{
	struct npu_cmd_copy *cmd = command;
	struct shape shape = any_shape(gen, 0);
	u32 dtype = one_in(gen, 2) ? any_type(gen) : float_type(gen), layout;

	cmd->dst = tensor(gen, shape, dtype, any_layout(gen, dtype, shape));
	if (npu_element_is_float(dtype) && one_in(gen, 2))
		dtype = float_type(gen);
	layout = any_layout(gen, dtype, shape);
	shape = reduced(shape, some_axes(gen) & (layout ? (1U << shape.rank) / 4 - 1 : ~0U));
	cmd->src = input(gen, tensor(gen, shape, dtype, layout));
}

static void make_fill(struct generator *gen, void *command)
{
	struct npu_cmd_fill *cmd = command;
	u32 dtype = any_type(gen);

	cmd->dst = tensor(gen, any_shape(gen, 0), dtype, NPU_LAYOUT_ND);
	cmd->value = element(gen, dtype);
}

static void make_timestamp(struct generator *gen, void *command)
{
	struct npu_cmd_timestamp *cmd = command;

	cmd->dst = tensor(gen, reduced(any_shape(gen, 0), ~0U), NPU_DTYPE_U64, NPU_LAYOUT_ND);
}

static void make_pad(struct generator *gen, void *command)
{
	struct npu_cmd_pad *cmd = command;
	struct shape shape = any_shape(gen, 0);
	u32 dtype = any_type(gen);

	cmd->dst = tensor(gen, shape, dtype, NPU_LAYOUT_ND);
	cmd->value = element(gen, dtype);
	for (u32 i = 0; i < shape.rank; i++) {
		if (one_in(gen, 2))
			continue;
		shape.dims[i] = extent(gen, shape.dims[i] + 2);
		cmd->before[i] = one_in(gen, 8) ? (s64)extreme(gen) : pick(gen, 9) - 4LL;
	}
	cmd->src = input(gen, tensor(gen, shape, dtype, NPU_LAYOUT_ND));
}

static void make_matmul(struct generator *gen, void *command)
{
	struct npu_cmd_matmul *cmd = command;
	struct shape out = any_shape(gen, 2), a = out, b = out;
	u32 batch = (1U << out.rank) / 4 - 1, dtype = float_type(gen);
	u64 count = 1;

	for (u32 i = 0; i < out.rank; i++)
		count *= npu_max(out.dims[i], 1);
	a.dims[out.rank - 1] = extent(gen, 2ULL * MAX_ELEMENTS / count);
	b.dims[out.rank - 2] = a.dims[out.rank - 1];
	a = reduced(a, some_axes(gen) & batch);
	b = reduced(b, some_axes(gen) & batch);
	cmd->activation = one_in(gen, 2) ? pick(gen, NPU_FUNC_EXP + 1) : NPU_FUNC_IDENTITY;
	cmd->alpha = scalar(gen);
	cmd->beta = scalar(gen);
	cmd->b = input(gen, tensor(gen, b, dtype, any_layout(gen, dtype, b)));
	cmd->a = input(gen, tensor(gen, a, one_in(gen, 3) ? float_type(gen) : dtype,
				   NPU_LAYOUT_ND));
	cmd->out = floats(gen, out);
	cmd->bias = maybe(gen, broadcast(gen, out));
	cmd->residual = one_in(gen, 8) ? cmd->out : maybe(gen, broadcast(gen, out));
}

static void make_norm(struct generator *gen, void *command)
{
	struct npu_cmd_norm *cmd = command;
	struct shape shape = any_shape(gen, 0), stats;

	cmd->flags = one_in(gen, 2) ? 1U << pick(gen, 3) : 0;
	cmd->axes = pick(gen, 1U << shape.rank);
	stats = reduced(shape, cmd->axes);
	cmd->epsilon = scalar(gen);
	cmd->factor = scalar(gen);
	cmd->y = floats(gen, shape);
	cmd->x = one_in(gen, 8) ? cmd->y : input(gen, floats(gen, shape));
	cmd->scale = maybe(gen, broadcast(gen, shape));
	cmd->bias = maybe(gen, broadcast(gen, shape));
	if (cmd->flags == NPU_CMD_NORM_GIVEN_INV_STD || one_in(gen, 2)) {
		cmd->inv_std = floats(gen, stats);
		if (cmd->flags != NPU_CMD_NORM_RMS)
			cmd->mean = floats(gen, stats);
	}
	if (cmd->flags == NPU_CMD_NORM_GIVEN_RUNNING || (!cmd->flags && one_in(gen, 2))) {
		cmd->running_mean = floats(gen, stats);
		cmd->running_var = floats(gen, stats);
		if (cmd->flags)
			return;
		cmd->running_mean_out = one_in(gen, 8) ? cmd->running_mean : floats(gen, stats);
		cmd->running_var_out = one_in(gen, 8) ? cmd->running_var : floats(gen, stats);
	}
}

static void make_norm_backward(struct generator *gen, void *command)
{
	struct npu_cmd_norm_backward *cmd = command;
	struct shape shape = any_shape(gen, 0), sums = reduced(shape, pick(gen, 256));

	cmd->flags = one_in(gen, 3) ? NPU_CMD_NORM_RMS : 0;
	cmd->axes = pick(gen, 1U << shape.rank);
	cmd->epsilon = scalar(gen);
	cmd->x = input(gen, floats(gen, shape));
	cmd->dy = input(gen, floats(gen, shape));
	cmd->scale = maybe(gen, broadcast(gen, shape));
	cmd->inv_std = maybe(gen, floats(gen, reduced(shape, cmd->axes)));
	if (cmd->inv_std.dtype && !cmd->flags)
		cmd->mean = floats(gen, reduced(shape, cmd->axes));
	cmd->dx = floats(gen, shape);
	cmd->dscale = maybe(gen, floats(gen, sums));
	cmd->dbias = maybe(gen, floats(gen, sums));
}

static void make_elementwise(struct generator *gen, void *command)
{
	struct npu_cmd_elementwise *cmd = command;
	struct shape shape = any_shape(gen, 0);

	cmd->func = one_in(gen, 2) ? NPU_FUNC_ADD + pick(gen, 6) : pick(gen, NPU_FUNC_EXP + 1);
	cmd->alpha = scalar(gen);
	cmd->beta = scalar(gen);
	cmd->out = floats(gen, shape);
	cmd->a = one_in(gen, 8) ? cmd->out : broadcast(gen, shape);
	if (cmd->func >= NPU_FUNC_ADD)
		cmd->b = broadcast(gen, shape);
}

static void make_softmax(struct generator *gen, void *command)
{
	struct npu_cmd_softmax *cmd = command;
	struct shape shape = any_shape(gen, 1);

	cmd->axis = pick(gen, shape.rank);
	cmd->scale = scalar(gen);
	cmd->out = floats(gen, shape);
	cmd->x = one_in(gen, 8) ? cmd->out : input(gen, floats(gen, shape));
	cmd->mask = maybe(gen, broadcast(gen, shape));
}

static const struct maker {
	void (*make)(struct generator *gen, void *command);
	struct npu_cmd_header header;
} makers[] = {
	{ make_copy, { NPU_OP_COPY, sizeof(struct npu_cmd_copy) } },
	{ make_fill, { NPU_OP_FILL, sizeof(struct npu_cmd_fill) } },
	{ make_timestamp, { NPU_OP_TIMESTAMP, sizeof(struct npu_cmd_timestamp) } },
	{ make_pad, { NPU_OP_PAD, sizeof(struct npu_cmd_pad) } },
	{ make_matmul, { NPU_OP_MATMUL, sizeof(struct npu_cmd_matmul) } },
	{ make_norm, { NPU_OP_NORM, sizeof(struct npu_cmd_norm) } },
	{ make_norm_backward, { NPU_OP_NORM_BACKWARD, sizeof(struct npu_cmd_norm_backward) } },
	{ make_elementwise, { NPU_OP_ELEMENTWISE, sizeof(struct npu_cmd_elementwise) } },
	{ make_softmax, { NPU_OP_SOFTMAX, sizeof(struct npu_cmd_softmax) } },
};

/* Set any field to an extreme or any byte to anything, or cut the buffer short. */
static void damage(struct generator *gen)
{
	u32 at = pick(gen, 256) << 8;

	at = (at | pick(gen, 256)) % gen->size;
	if (one_in(gen, 16))
		gen->size = at + 1;
	else if (one_in(gen, 2))
		gen->commands[at / sizeof(u64)] = extreme(gen);
	else
		((u8 *)gen->commands)[at] = pick(gen, 256);
}

void generate_commands(struct generator *gen, const u8 *input, size_t size)
{
	*gen = (struct generator){ .input = input, .left = size };
	for (size_t i = 0; i < size; i++)
		gen->rng.state = rng_next(&gen->rng) ^ input[i];

	for (u32 count = one_in(gen, 8) ? FUZZ_COMMANDS : 1; count; count--) {
		const struct maker *maker = &makers[pick(gen, ARRAY_SIZE(makers))];
		void *command = &gen->commands[gen->size / sizeof(u64)];

		memcpy(command, &maker->header, sizeof(maker->header));
		maker->make(gen, command);
		gen->size += maker->header.size;
	}
	while (one_in(gen, 4))
		damage(gen);
}
