// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Each opcode has a function here that makes a command on the trial's shape, and draws the types,
 * strides and options at random. To cover a new opcode, write one and add it to makers[].
 */

#include <stdio.h>
#include <string.h>

#include "awkward.h"

/* Each has about four million elements. */
static const struct shape shapes[] = {
	{ 2, { 1, 4194301 } },
	{ 2, { 4194301, 1 } },
	{ 2, { 2, 2097143 } },
	{ 2, { 2097143, 2 } },
	{ 2, { 17, 246723 } },
	{ 2, { 246723, 17 } },
	{ 2, { 2048, 2048 } },
	{ 3, { 1048573, 2, 2 } },
	{ 3, { 3, 466033, 3 } },
	{ 3, { 161, 161, 161 } },
	{ 8, { 6, 7, 6, 7, 7, 7, 7, 7 } },
	{ 8, { 2, 2, 2, 32749, 2, 2, 2, 2 } },
};

void *new_command(struct trial *t, u32 size)
{
	struct npu_cmd_header *header = memset(t->command, 0, sizeof(t->command));

	header->size = size;
	t->nr_outputs = 0;
	t->text[0] = '\0';
	return header;
}

#define SAY(t, ...) \
	snprintf((t)->text + strlen((t)->text), sizeof((t)->text) - strlen((t)->text), __VA_ARGS__)

static u32 pick(struct trial *t, u32 low, u32 high)
{
	return rng_range(&t->rng, low, high);
}

/* The same, for an option that the message should name. */
static u32 option(struct trial *t, const char *name, u32 low, u32 high)
{
	u32 value = pick(t, low, high);

	SAY(t, "\n#   %s %u", name, value);
	return value;
}

static u32 float_type(struct trial *t)
{
	return pick(t, NPU_DTYPE_F16, NPU_DTYPE_F32);
}

/* @shape with 1 on the dims whose bits are set in @axes. */
static struct shape reduced(struct shape shape, u32 axes)
{
	for (u32 i = 0; i < shape.rank; i++)
		if (axes >> i & 1)
			shape.dims[i] = 1;
	return shape;
}

static struct shape broadcast(struct trial *t)
{
	return reduced(t->shape, pick(t, 0, 1) ? pick(t, 0, 255) : 0);
}

struct npu_cmd_tensor lay_out(u16 slot, u32 dtype, struct shape shape, enum spacing spacing,
			      bool transposed)
{
	struct npu_cmd_tensor tensor = { .slot = slot, .dtype = dtype, .rank = shape.rank };
	u64 stride = spacing == SCATTERED ? 2 : 1;

	for (u32 i = 0; i < shape.rank; i++) {
		u32 dim = transposed ? i : shape.rank - 1 - i;

		tensor.dims[dim] = shape.dims[dim];
		tensor.strides[dim] = stride;
		stride = stride * shape.dims[dim] + (spacing != DENSE && shape.dims[dim] > 1);
	}
	return tensor;
}

static struct npu_cmd_tensor operand(struct trial *t, u16 slot, u32 dtype, struct shape shape)
{
	enum spacing spacing = pick(t, DENSE, SCATTERED);
	struct npu_cmd_tensor tensor = lay_out(slot, dtype, shape, spacing, pick(t, 0, 1));

	SAY(t, "\n#   %s of type %u, dims/strides", slot == INPUT_SLOT ? "input" : "output", dtype);
	for (u32 i = 0; i < shape.rank; i++)
		SAY(t, " %llu/%llu", tensor.dims[i], tensor.strides[i]);
	return tensor;
}

static struct npu_cmd_tensor input(struct trial *t, struct shape shape)
{
	return operand(t, INPUT_SLOT, float_type(t), shape);
}

static struct npu_cmd_tensor output(struct trial *t, struct shape shape)
{
	return operand(t, FIRST_OUTPUT_SLOT + t->nr_outputs++, float_type(t), shape);
}

/* Sometimes turn a 16-bit tensor into dense NZ tiles, if those fit into its slot. */
static void maybe_nz(struct trial *t, struct npu_cmd_tensor *tensor)
{
	struct npu_cmd_tensor nz = *tensor;
	u64 stride = 1;

	for (u32 i = nz.rank; i--;) {
		bool in_tiles = i + 2 >= nz.rank;

		nz.strides[i] = in_tiles ? 0 : stride;
		stride *= in_tiles ? (nz.dims[i] + 15) / 16 * 16 : nz.dims[i];
	}
	if (nz.dtype == NPU_DTYPE_F32 || 2 * stride > SLOT_BYTES || pick(t, 0, 1))
		return;
	nz.layout = option(t, "but with layout", NPU_LAYOUT_NZ, NPU_LAYOUT_NZ_T);
	*tensor = nz;
}

static void make_copy(struct trial *t)
{
	struct npu_cmd_copy *cmd = NEW_COMMAND(t, copy);
	bool whole = pick(t, 0, 2);

	cmd->src = input(t, whole ? t->shape : broadcast(t));
	if (whole)
		maybe_nz(t, &cmd->src);
	cmd->dst = output(t, t->shape);
	maybe_nz(t, &cmd->dst);
}

static void make_fill(struct trial *t)
{
	struct npu_cmd_fill *cmd = NEW_COMMAND(t, fill);
	u32 dtype = pick(t, 0, 1) ? NPU_DTYPE_U8 : float_type(t);

	cmd->dst = operand(t, FIRST_OUTPUT_SLOT, dtype, t->shape);
	cmd->value = 1;
}

static void make_timestamp(struct trial *t)
{
	struct npu_cmd_timestamp *cmd = NEW_COMMAND(t, timestamp);

	cmd->dst = operand(t, FIRST_OUTPUT_SLOT, NPU_DTYPE_U64, reduced(t->shape, ~0U));
}

static void make_pad(struct trial *t)
{
	struct npu_cmd_pad *cmd = NEW_COMMAND(t, pad);
	struct shape inner = t->shape;

	for (u32 i = 0; i < inner.rank; i++) {
		if (pick(t, 0, 1))
			inner.dims[i] = pick(t, 1, inner.dims[i]);
		cmd->before[i] = (s64)(t->shape.dims[i] - inner.dims[i]) / 2;
	}
	cmd->dst = output(t, t->shape);
	cmd->src = operand(t, INPUT_SLOT, cmd->dst.dtype, inner);
}

/* The shape is that of a, b or out. The third size is tiny, or the smaller of the other two. */
static void make_matmul(struct trial *t)
{
	struct npu_cmd_matmul *cmd = NEW_COMMAND(t, matmul);
	struct shape a = t->shape, b = t->shape, out = t->shape;
	u32 row = a.rank - 2, col = a.rank - 1, first = pick(t, 0, 2);
	u64 mkn[3], most = a.dims[row] < a.dims[col] ? a.dims[row] : a.dims[col];

	mkn[first] = a.dims[row];
	mkn[(first + 1) % 3] = a.dims[col];
	mkn[(first + 2) % 3] = pick(t, 0, 1) ? most : pick(t, 1, most < 4 ? most : 4);
	a.dims[row] = mkn[0];
	a.dims[col] = mkn[1];
	b.dims[row] = mkn[1];
	b.dims[col] = mkn[2];
	out.dims[row] = mkn[0];
	out.dims[col] = mkn[2];

	cmd->b = input(t, b);
	maybe_nz(t, &cmd->b);
	cmd->a = operand(t, INPUT_SLOT, pick(t, 0, 1) ? NPU_DTYPE_F32 : cmd->b.dtype, a);
	cmd->out = output(t, out);
	if (pick(t, 0, 1)) {
		cmd->activation = NPU_FUNC_GELU_TANH;
		cmd->bias = input(t, out);
		cmd->residual = input(t, out);
	}
}

static void make_norm(struct trial *t)
{
	struct npu_cmd_norm *cmd = NEW_COMMAND(t, norm);

	cmd->axes = option(t, "axes", 0, (1U << t->shape.rank) - 1);
	cmd->flags = option(t, "flags", 0, NPU_CMD_NORM_GIVEN_INV_STD);
	cmd->x = input(t, t->shape);
	cmd->scale = input(t, broadcast(t));
	cmd->bias = input(t, broadcast(t));
	cmd->y = output(t, t->shape);
	if (cmd->flags == NPU_CMD_NORM_GIVEN_INV_STD) {
		cmd->mean = input(t, reduced(t->shape, cmd->axes));
		cmd->inv_std = input(t, reduced(t->shape, cmd->axes));
	} else {
		cmd->inv_std = output(t, reduced(t->shape, cmd->axes));
	}
}

static void make_norm_backward(struct trial *t)
{
	struct npu_cmd_norm_backward *cmd = NEW_COMMAND(t, norm_backward);
	struct shape parameters = reduced(t->shape, pick(t, 0, 255));

	cmd->axes = option(t, "axes", 0, (1U << t->shape.rank) - 1);
	cmd->x = input(t, t->shape);
	cmd->dy = input(t, t->shape);
	cmd->scale = input(t, parameters);
	if (pick(t, 0, 1)) {
		cmd->mean = input(t, reduced(t->shape, cmd->axes));
		cmd->inv_std = input(t, reduced(t->shape, cmd->axes));
	}
	cmd->dx = output(t, t->shape);
	cmd->dscale = output(t, parameters);
	cmd->dbias = output(t, parameters);
}

static void make_elementwise(struct trial *t)
{
	struct npu_cmd_elementwise *cmd = NEW_COMMAND(t, elementwise);

	/* These are the slowest functions of one operand and of two. */
	cmd->func = pick(t, 0, 1) ? NPU_FUNC_GELU_TANH : NPU_FUNC_DIV;
	cmd->a = input(t, broadcast(t));
	if (cmd->func == NPU_FUNC_DIV)
		cmd->b = input(t, broadcast(t));
	cmd->out = output(t, t->shape);
}

static void make_softmax(struct trial *t)
{
	struct npu_cmd_softmax *cmd = NEW_COMMAND(t, softmax);

	cmd->axis = option(t, "axis", 0, t->shape.rank - 1);
	cmd->x = input(t, t->shape);
	if (pick(t, 0, 1))
		cmd->mask = input(t, broadcast(t));
	cmd->out = output(t, t->shape);
}

static void (*const makers[])(struct trial *t) = {
	[NPU_OP_COPY] = make_copy,
	[NPU_OP_FILL] = make_fill,
	[NPU_OP_TIMESTAMP] = make_timestamp,
	[NPU_OP_PAD] = make_pad,
	[NPU_OP_MATMUL] = make_matmul,
	[NPU_OP_NORM] = make_norm,
	[NPU_OP_NORM_BACKWARD] = make_norm_backward,
	[NPU_OP_ELEMENTWISE] = make_elementwise,
	[NPU_OP_SOFTMAX] = make_softmax,
};

bool make_awkward(struct trial *t, u32 opcode, u32 round)
{
	if (opcode >= ARRAY_SIZE(makers) || !makers[opcode])
		return false;
	t->shape = shapes[round % ARRAY_SIZE(shapes)];
	makers[opcode](t);
	return true;
}
