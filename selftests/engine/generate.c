// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <string.h>

#include "generate.h"

/* Enough for several tiles and tasks, and quick under the sanitizers. */
#define MAX_ELEMENTS	40000
/* A command that is refused is drawn again, this many times at most. */
#define ATTEMPTS	64

/* A command while it is drawn. */
struct draft {
	const struct npu_op *op;
	void *command;
	/* The shape of each tensor that has no shape rule, by field. */
	struct shape shapes[NPU_COMMAND_FIELDS];
	/* The type that most tensors get, and the chance in 4 that an optional field is given. */
	u32 dtype;
	u32 fullness;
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

static struct shape any_shape(struct generator *gen)
{
	struct shape shape = { .rank = pick(gen, one_in(gen, 4) ? NPU_CMD_MAX_RANK + 1 : 5) };
	u64 room = one_in(gen, 16) ? MAX_ELEMENTS : MAX_ELEMENTS / 64;
	u32 first = pick(gen, NPU_CMD_MAX_RANK);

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

static u16 any_slot(struct generator *gen, u32 dtype)
{
	if (!gen->shape && gen->nr_slots && one_in(gen, 24))
		return pick(gen, gen->nr_slots);
	gen->types[gen->nr_slots] = dtype;
	gen->extents[gen->nr_slots] = 0;
	return gen->nr_slots++;
}

/* One of @types. Where floats are allowed, they are likelier than their number would make them. */
static u32 any_type(struct generator *gen, u32 types)
{
	u32 dtype = pick(gen, NPU_DTYPE_U64 + 1);

	if ((types & NPU_FLOATS) && one_in(gen, 2))
		return NPU_DTYPE_F16 + dtype % 3;
	while (!(types >> dtype & 1))
		dtype = (dtype + 1) % (NPU_DTYPE_U64 + 1);
	return dtype;
}

/* Dense, or with its dims in any order and with gaps. */
static struct npu_cmd_tensor tensor(struct generator *gen, struct shape shape, u32 dtype,
				    u32 layout)
{
	struct npu_cmd_tensor t = { .dtype = dtype, .layout = layout, .rank = shape.rank };
	u32 order[] = { 0, 1, 2, 3, 4, 5, 6, 7 }, rank = shape.rank;
	bool odd = one_in(gen, 2);
	u64 stride = 1;

	t.slot = any_slot(gen, dtype);
	/* Then not even the innermost dim is dense. */
	if (gen->shape && odd && layout == NPU_LAYOUT_ND && one_in(gen, 3))
		stride = 2;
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

static struct npu_cmd_scalar scalar(struct generator *gen)
{
	static const u32 values[] = { 0x3f000000, 0x3727c5ac, 0x40400000, 0, 1, 0x7f7fffff };
	struct npu_cmd_scalar s = { .kind = pick(gen, 3) };

	if (s.kind == NPU_SCALAR_IMMEDIATE)
		s.value = values[pick(gen, ARRAY_SIZE(values))];
	if (s.kind == NPU_SCALAR_TENSOR) {
		s.dtype = NPU_DTYPE_F16 + pick(gen, 4);
		s.slot = any_slot(gen, s.dtype);
		s.offset = 8ULL * pick(gen, 3);
	}
	return s;
}

static void *member(const struct draft *draft, u32 offset)
{
	return (u8 *)draft->command + offset;
}

static struct shape *shape_at(struct draft *draft, u32 offset)
{
	return &draft->shapes[npu_op_field(draft->op, offset) - draft->op->fields];
}

#define SHAPE_OF(draft, cmd, field) shape_at(draft, (u8 *)&(cmd)->field - (u8 *)(cmd))

/* The given shape is that of a, b or out. Returns the shape of b. */
static struct shape shape_product(struct generator *gen, struct shape *a, struct shape *out)
{
	u32 row = out->rank - 2, col = out->rank - 1, first = pick(gen, 3);
	u64 mkn[3], least = npu_min(out->dims[row], out->dims[col]), count = 1;
	struct shape b = *out;

	for (u32 i = 0; i < out->rank; i++)
		count *= npu_max(out->dims[i], 1);
	mkn[first] = out->dims[row];
	mkn[(first + 1) % 3] = out->dims[col];
	if (gen->shape)
		mkn[(first + 2) % 3] = one_in(gen, 2) ? least : npu_min(1 + pick(gen, 4), least);
	else
		mkn[(first + 2) % 3] = extent(gen, 2ULL * MAX_ELEMENTS / count);
	*a = b;
	a->dims[row] = mkn[0];
	a->dims[col] = mkn[1];
	b.dims[row] = mkn[1];
	b.dims[col] = mkn[2];
	out->dims[row] = mkn[0];
	out->dims[col] = mkn[2];
	return b;
}

static void shape_matmul(struct generator *gen, struct draft *draft)
{
	struct npu_cmd_matmul *cmd = draft->command;
	struct shape *a = SHAPE_OF(draft, cmd, a), *out = SHAPE_OF(draft, cmd, out), b;
	u32 batch = (1U << out->rank) / 4 - 1;

	if (out->rank < 2)
		return;
	b = shape_product(gen, a, out);
	*a = reduced(*a, some_axes(gen) & batch);
	*SHAPE_OF(draft, cmd, b) = reduced(b, some_axes(gen) & batch);
}

static void shape_quantized_matmul(struct generator *gen, struct draft *draft)
{
	struct npu_cmd_quantized_matmul *cmd = draft->command;
	struct shape *a = SHAPE_OF(draft, cmd, a), *out = SHAPE_OF(draft, cmd, out), b;

	while (out->rank > 2)
		out->dims[0] *= out->dims[--out->rank];
	if (out->rank < 2)
		return;
	*out = (struct shape){ 2, { out->dims[0], out->dims[1] } };
	b = shape_product(gen, a, out);
	if (a->dims[1] > 32 && one_in(gen, 2))
		a->dims[1] -= a->dims[1] % 32;
	cmd->group = 32 * pick(gen, 4);
	b.dims[0] = npu_div_up(a->dims[1] * cmd->bits, 8);
	*SHAPE_OF(draft, cmd, b) = b;
	b.dims[0] = cmd->group ? npu_div_up(a->dims[1], cmd->group) : 1;
	*SHAPE_OF(draft, cmd, scale) = b;
}

static void shape_pad(struct generator *gen, struct draft *draft)
{
	struct npu_cmd_pad *cmd = draft->command;
	struct shape *src = SHAPE_OF(draft, cmd, src);

	for (u32 i = 0; i < src->rank; i++)
		if (one_in(gen, 2))
			src->dims[i] = extent(gen, src->dims[i] + 2);
}

static void shape_timestamp(struct generator *gen, struct draft *draft)
{
	draft->shapes[0] = reduced(draft->shapes[0], ~0U);
	draft->dtype = NPU_DTYPE_U64;
}

/*
 * For the commands whose tensors neither all have one shape nor follow a rule of the description.
 */
static void (*const shapers[NPU_OPCODE_LIMIT])(struct generator *gen, struct draft *draft) = {
	[NPU_OP_TIMESTAMP] = shape_timestamp,
	[NPU_OP_PAD] = shape_pad,
	[NPU_OP_MATMUL] = shape_matmul,
	[NPU_OP_QUANTIZED_MATMUL] = shape_quantized_matmul,
};

static u32 any_func(struct generator *gen, bool activation)
{
	for (u32 func = pick(gen, NPU_FUNC_LIMIT);; func = rng_next(&gen->rng) % NPU_FUNC_LIMIT)
		if (npu_func_find(func) &&
		    (!activation || npu_func_find(func)->traits & NPU_ACTIVATION))
			return func;
}

static u32 any_choice(struct generator *gen, const struct npu_choice *choices)
{
	u32 count = 0;

	while (choices[count].name)
		count++;
	return choices[pick(gen, count)].value;
}

/* The fields that decide shapes are drawn before the tensors. */
static void draw_option(struct generator *gen, struct draft *draft, const struct npu_field *field)
{
	u32 *value = member(draft, field->offset), rank = draft->shapes[0].rank;

	if (field->kind == NPU_FIELD_FUNC && (!field->activation || one_in(gen, 2)))
		*value = any_func(gen, field->activation);
	else if (field->kind == NPU_FIELD_CHOICE ||
		 (field->kind == NPU_FIELD_FLAGS && one_in(gen, 2)))
		*value = any_choice(gen, field->choices);
	else if (field->kind == NPU_FIELD_AXIS)
		*value = pick(gen, npu_max(rank, 1));
	else if (field->kind == NPU_FIELD_AXES)
		*value = rank && one_in(gen, 3) ? 1U << pick(gen, rank) : pick(gen, 1U << rank);
	else if (field->kind == NPU_FIELD_ELEMENT)
		*(u64 *)value = rng_next(&gen->rng) >> (64 - 8 * npu_element_size(draft->dtype));
	for (u32 i = 0; field->kind == NPU_FIELD_PER_DIM && i < rank; i++)
		if (one_in(gen, 2))
			((s64 *)value)[i] = one_in(gen, 8) ? (s64)extreme(gen) : pick(gen, 9) - 4LL;
}

static struct shape shape_by_rule(struct generator *gen, struct draft *draft,
				  const struct npu_field *field)
{
	u32 axes = npu_op_rule_axes(draft->op, field, draft->command);
	struct shape shape = *shape_at(draft, field->shape ? field->related : field->offset);

	if (field->shape == NPU_SHAPE_BROADCASTS)
		return reduced(shape, some_axes(gen));
	if (field->shape == NPU_SHAPE_RESIZED && shape.rank && one_in(gen, 2))
		shape.dims[__builtin_ctz(axes)] = extent(gen, shape.dims[__builtin_ctz(axes)] + 2);
	return field->shape == NPU_SHAPE_REDUCED ? reduced(shape, axes) : shape;
}

static void draw_tensor(struct generator *gen, struct draft *draft, const struct npu_field *field)
{
	struct npu_cmd_tensor *t = member(draft, field->offset);
	struct shape shape = shape_by_rule(gen, draft, field);
	u32 dtype = draft->dtype, layout = NPU_LAYOUT_ND;

	if (field->optional && pick(gen, 4) >= draft->fullness)
		return;
	if (!(field->types >> dtype & 1) || one_in(gen, 3))
		dtype = any_type(gen, field->types);
	if (field->tiled && npu_element_size(dtype) == 2 && shape.rank >= 2)
		layout = pick(gen, 3);
	*t = tensor(gen, shape, dtype, layout);
	/* An input may repeat elements, and overlap itself. */
	if (!field->written && t->rank && layout == NPU_LAYOUT_ND && one_in(gen, 6)) {
		u32 dim = pick(gen, t->rank);

		t->strides[dim] = pick(gen, 3);
	}
}

/* Use an operand in place now and then, and note which slots hold indices. */
static void relate_tensor(struct generator *gen, struct draft *draft, const struct npu_field *field)
{
	struct npu_cmd_tensor *t = member(draft, field->offset);
	u32 axes = npu_op_rule_axes(draft->op, field, draft->command);

	if (field->alias == NPU_ALIAS_EXACT && !gen->shape && one_in(gen, 8))
		*t = *(struct npu_cmd_tensor *)member(draft, field->output);
	for (u32 i = 0; field->indexed && i < draft->op->nr_fields; i++) {
		const struct npu_field *other = &draft->op->fields[i];

		if (other->types == NPU_INDICES)
			gen->extents[((struct npu_cmd_tensor *)member(draft, other->offset))
					     ->slot] = t->dims[__builtin_ctz(axes)];
	}
}

static void draw(struct generator *gen, u32 opcode, void *command)
{
	struct draft draft = { npu_op_find(opcode), command };
	const struct npu_field *fields = draft.op->fields, *end = fields + draft.op->nr_fields;
	struct shape shape = gen->shape ? *gen->shape : any_shape(gen);

	draft.dtype = any_type(gen, NPU_ANY_TYPE);
	draft.fullness = pick(gen, 5);
	memset(command, 0, draft.op->size);
	*(struct npu_cmd_header *)command = (struct npu_cmd_header){ opcode, draft.op->size };
	for (u32 i = 0; i < NPU_COMMAND_FIELDS; i++)
		draft.shapes[i] = shape;
	for (const struct npu_field *field = fields; field < end; field++)
		draw_option(gen, &draft, field);
	if (shapers[opcode])
		shapers[opcode](gen, &draft);
	for (const struct npu_field *field = fields; field < end; field++) {
		if (field->kind == NPU_FIELD_TENSOR)
			draw_tensor(gen, &draft, field);
		else if (field->kind == NPU_FIELD_SCALAR && pick(gen, 4) < draft.fullness)
			*(struct npu_cmd_scalar *)member(&draft, field->offset) = scalar(gen);
	}
	for (const struct npu_field *field = fields; field < end; field++)
		if (field->kind == NPU_FIELD_TENSOR)
			relate_tensor(gen, &draft, field);
}

bool generate_command(struct generator *gen, u32 opcode)
{
	void *command = &gen->commands[gen->size / sizeof(u64)];
	/* Now and then the first draft stands, so that the checks see near misses too. */
	u32 attempts = !gen->shape && one_in(gen, 8) ? 1 : ATTEMPTS;
	const u16 nr_slots = gen->nr_slots;
	struct npu_command_needs needs;
	struct npu_refusal why;
	int ret;

	do {
		gen->nr_slots = nr_slots;
		draw(gen, opcode, command);
		ret = npu_command_check(command, npu_cmdset_built(), &needs, &why);
	} while (ret && --attempts);
	gen->size += npu_op_find(opcode)->size;
	return !ret;
}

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

	for (u32 count = one_in(gen, 8) ? GENERATED_COMMANDS : 1; count; count--) {
		u32 opcode = pick(gen, NPU_OPCODE_LIMIT);

		while (!npu_op_find(opcode))
			opcode = rng_next(&gen->rng) % NPU_OPCODE_LIMIT;
		generate_command(gen, opcode);
	}
	while (one_in(gen, 4))
		damage(gen);
}
