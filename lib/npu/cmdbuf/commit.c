// SPDX-License-Identifier: MIT
/* Appending a record to its command buffer: storage, ids, overlaps and limits. */

#include "record.h"

static int resolve_buffer(struct npu_record *record, struct npu_operand *operand)
{
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	struct npu_buffer *buffer = operand->buffer;
	int ret;

	if (!operand->bytes)
		return 0;
	ret = npu_buffer_check(record->call, operand->name, buffer, cmdbuf->device,
			       operand->given.offset, operand->bytes, operand->written);
	if (ret)
		return ret;
	operand->symbol = npu_symbol_find(cmdbuf, true, (uintptr_t)buffer);
	if (operand->symbol == NPU_NONE)
		operand->symbol = npu_symbol_add(cmdbuf, NPU_STORAGE_BUFFER, (uintptr_t)buffer,
						 buffer);
	return 0;
}

/* The first use of an id that is no view says what it is, and the others must agree. */
static int declare(struct npu_record *record, const struct npu_operand *operand,
		   struct npu_symbol *symbol)
{
	const struct npu_cmd_tensor *given = &operand->given, *known;
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;

	if (symbol->shape == NPU_NONE) {
		symbol->shape = cmdbuf->shapes.count++;
		symbol->bytes = operand->bytes;
		cmdbuf->shapes.items[symbol->shape] = *given;
		return 0;
	}
	known = &cmdbuf->shapes.items[symbol->shape];
	if (!npu_tensor_same_dims(given, known) || given->dtype != known->dtype)
		return npu_fail(-EINVAL,
				"%s: id %llu names two tensors: %s is %s %s, the other %s %s",
				record->call, symbol->key, operand->name, NPU_DIMS(given),
				npu_dtype_name(given->dtype), NPU_DIMS(known),
				npu_dtype_name(known->dtype));
	if (!npu_tensor_same_steps(given, known) || given->offset != known->offset)
		return npu_fail(-EINVAL,
				"%s: id %llu names two tensors: %s differs from the other in strides, layout or offset",
				record->call, symbol->key, operand->name);
	return 0;
}

static int check_virtual(struct npu_record *record, const struct npu_operand *operand,
			 const struct npu_symbol *symbol)
{
	bool fresh = symbol->first == record->cmdbuf->nr_commands;
	bool view = operand->is_view;
	u64 offset = operand->given.offset;

	if (!view && offset)
		return npu_fail(-EINVAL, "%s: %s, virtual id %llu, has offset %llu but is no view",
				record->call, operand->name, symbol->key, offset);
	if (fresh && (view || (operand->read && operand->bytes)))
		return npu_fail(-EINVAL, "%s: %s, virtual id %llu, is %s before it is written",
				record->call, operand->name, symbol->key, view ? "viewed" : "read");
	if (view && operand->bytes && offset + operand->bytes > symbol->bytes)
		return npu_fail(-EINVAL,
				"%s: %s views %llu bytes at offset %llu, but virtual id %llu has %llu",
				record->call, operand->name, operand->bytes, offset, symbol->key,
				symbol->bytes);
	return 0;
}

static int resolve_id(struct npu_record *record, struct npu_operand *operand)
{
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	struct npu_symbol *symbol;
	int ret = 0;

	operand->symbol = npu_symbol_find(cmdbuf, false, operand->id);
	if (operand->symbol == NPU_NONE)
		operand->symbol = npu_symbol_add(cmdbuf, operand->storage, operand->id, NULL);
	symbol = &cmdbuf->symbols.items[operand->symbol];
	if (symbol->storage != operand->storage)
		return npu_fail(-EINVAL,
				"%s: id %llu names two tensors: of %s and the other, only one is virtual",
				record->call, symbol->key, operand->name);
	if (operand->storage == NPU_STORAGE_VIRTUAL)
		ret = check_virtual(record, operand, symbol);
	if (!ret && !operand->is_view)
		ret = declare(record, operand, symbol);
	return ret;
}

static int resolve(struct npu_record *record, struct npu_operand *operand)
{
	struct npu_cmd_tensor *tensor = npu_record_member(record, operand->field->offset);
	struct npu_cmd_scalar *scalar = npu_record_member(record, operand->field->offset);
	u16 *slot = operand->field->kind == NPU_FIELD_TENSOR ? &tensor->slot : &scalar->slot;
	int ret = operand->storage == NPU_STORAGE_BUFFER ? resolve_buffer(record, operand) :
							   resolve_id(record, operand);

	if (!ret && operand->symbol != NPU_NONE)
		*slot = record->cmdbuf->symbols.items[operand->symbol].slot;
	return ret;
}

/* Where an operand will lie in the commands, once the record's command is appended. */
static u32 position_of(const struct npu_record *record, const struct npu_operand *operand)
{
	return record->cmdbuf->commands.count + operand->field->offset;
}

/* The same for its offset, which changes when a virtual tensor gets its place. */
static u32 position_of_offset(const struct npu_record *record, const struct npu_operand *operand)
{
	if (operand->field->kind == NPU_FIELD_TENSOR)
		return position_of(record, operand) + offsetof(struct npu_cmd_tensor, offset);
	return position_of(record, operand) + offsetof(struct npu_cmd_scalar, offset);
}

static struct npu_reach reach_of(const struct npu_record *record, const struct npu_operand *operand)
{
	return (struct npu_reach){
		.name = operand->name,
		.begin = operand->given.offset,
		.end = operand->given.offset + operand->bytes,
		.position = operand->field->kind == NPU_FIELD_TENSOR ?
			    position_of(record, operand) : NPU_NONE,
		.slot = record->cmdbuf->symbols.items[operand->symbol].slot,
	};
}

bool npu_pair_collides(const struct npu_pair *pair, const u8 *commands, u64 out_base,
		       u64 other_base)
{
	static const struct npu_cmd_tensor widest_scalar = { .dtype = NPU_DTYPE_F64 };
	u64 out_start = out_base + pair->out.begin, other_start = other_base + pair->other.begin;
	const struct npu_cmd_tensor *out, *other = &widest_scalar;

	if (out_start >= other_base + pair->other.end || other_start >= out_base + pair->out.end)
		return false;
	out = (const void *)(commands + pair->out.position);
	if (pair->other.position != NPU_NONE)
		other = (const void *)(commands + pair->other.position);
	if (pair->alias != NPU_ALIAS_NEVER && out_start == other_start &&
	    npu_tensor_same_steps(out, other) &&
	    (pair->alias == NPU_ALIAS_ORIGIN || npu_tensor_same_dims(out, other)))
		return false;
	return !npu_tensor_interleaves(out, out_start, other, other_start);
}

static enum npu_alias allowed_alias(const struct npu_record *record, const struct npu_field *in,
				    const struct npu_field *out)
{
	if (in->output != out->offset || (in->may_alias && !in->may_alias(record->header)))
		return NPU_ALIAS_NEVER;
	return in->alias;
}

/* Decide now if the two are known to share memory, and leave it to each job if they might. */
static int check_pair(struct npu_record *record, const struct npu_operand *out,
		      const struct npu_operand *other)
{
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	const struct npu_symbol *a = &cmdbuf->symbols.items[out->symbol];
	const struct npu_symbol *b = &cmdbuf->symbols.items[other->symbol];
	bool both_fixed = a->buffer && b->buffer;
	bool shared = both_fixed ? npu_buffer_same_memory(a->buffer, b->buffer) : a == b;
	struct npu_pair pair;

	if (!shared && (both_fixed || a->storage == NPU_STORAGE_VIRTUAL ||
			b->storage == NPU_STORAGE_VIRTUAL))
		return 0;
	pair = (struct npu_pair){
		.out = reach_of(record, out),
		.other = reach_of(record, other),
		.op = record->call,
		.command = cmdbuf->nr_commands,
		.alias = allowed_alias(record, other->field, out->field),
	};
	if (!shared) {
		if (!npu_array_reserve(&cmdbuf->pairs, 1))
			return npu_fail_memory(record->call);
		cmdbuf->pairs.items[cmdbuf->pairs.count++] = pair;
	} else if (npu_pair_collides(&pair, cmdbuf->commands.items, 0, 0)) {
		return npu_fail(-EINVAL,
				"%s: %s (bytes %llu to %llu) overlaps %s (bytes %llu to %llu)%s",
				record->call, out->name, pair.out.begin, pair.out.end, other->name,
				pair.other.begin, pair.other.end,
				pair.alias ? " without being the same tensor" : "");
	}
	return 0;
}

static int check_overlaps(struct npu_record *record)
{
	int ret = 0;

	for (u32 i = 1; !ret && i < record->nr_operands; i++) {
		const struct npu_operand *later = &record->operands[i];

		for (u32 j = 0; !ret && later->bytes && j < i; j++) {
			const struct npu_operand *earlier = &record->operands[j];

			if (earlier->bytes && later->written)
				ret = check_pair(record, later, earlier);
			else if (earlier->bytes && earlier->written)
				ret = check_pair(record, earlier, later);
		}
	}
	return ret;
}

static int check_limits(const struct npu_record *record, const struct npu_command_needs *needs)
{
	const struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	const struct npu_device_info *info = &cmdbuf->device->info;

	if (cmdbuf->commands.count + record->header->size > info->max_cmdbuf_size)
		return npu_fail(-E2BIG, "%s: the command buffer would pass its limit of %u bytes",
				record->call, info->max_cmdbuf_size);
	if (cmdbuf->slots.count > NPU_FIRST_SLOT + info->max_slots)
		return npu_fail(-E2BIG,
				"%s: the command buffer would pass its limit of %u buffers and bound ids",
				record->call, info->max_slots);
	if (cmdbuf->program.work + needs->work > info->max_work)
		return npu_fail(-E2BIG,
				"%s: the command buffer's work would be %llu, above the limit of %llu",
				record->call, cmdbuf->program.work + needs->work,
				(u64)info->max_work);
	return 0;
}

/* All the steps that can fail. They only add to the command buffer. */
static int prepare(struct npu_record *record, struct npu_command_needs *needs)
{
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	int ret = 0, refusal;

	if (cmdbuf->finalized)
		return npu_fail(-EINVAL, "%s: cmdbuf is already finalized", record->call);
	if (!npu_array_reserve(&cmdbuf->commands, record->header->size) ||
	    !npu_array_reserve(&cmdbuf->fixups, record->nr_operands) ||
	    !npu_array_reserve(&cmdbuf->accesses, record->nr_operands) ||
	    !npu_symbol_reserve(cmdbuf, record->nr_operands))
		return npu_fail_memory(record->call);
	for (u32 i = 0; !ret && i < record->nr_operands; i++)
		ret = resolve(record, &record->operands[i]);
	/* A wrong shape often makes a tensor too large for its memory too, and is the better reason. */
	refusal = npu_record_check(record, needs);
	if (refusal)
		return refusal;
	if (!ret)
		ret = check_limits(record, needs);
	if (ret)
		return ret;
	memcpy(cmdbuf->commands.items + cmdbuf->commands.count, record->header,
	       record->header->size);
	return check_overlaps(record);
}

static void accept(const struct npu_record *record, const struct npu_command_needs *needs)
{
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;

	for (u32 i = 0; i < needs->nr_accesses; i++) {
		const struct npu_access *access = &needs->accesses[i];

		cmdbuf->accesses.items[cmdbuf->accesses.count++] = *access;
		npu_slot_needs_add(&cmdbuf->needs.items[access->slot], access);
	}
	for (u32 i = 0; i < record->nr_operands; i++) {
		const struct npu_operand *operand = &record->operands[i];
		struct npu_symbol *symbol;

		if (operand->storage != NPU_STORAGE_VIRTUAL || !operand->bytes)
			continue;
		symbol = &cmdbuf->symbols.items[operand->symbol];
		symbol->first = npu_min(symbol->first, cmdbuf->nr_commands);
		symbol->last = cmdbuf->nr_commands;
		cmdbuf->fixups.items[cmdbuf->fixups.count++] = (struct npu_fixup){
			.command = cmdbuf->nr_commands,
			.symbol = operand->symbol,
			.position = position_of_offset(record, operand),
			.offset = operand->given.offset,
		};
	}
	cmdbuf->program.work += needs->work;
	cmdbuf->program.scratch_size = npu_max(cmdbuf->program.scratch_size, needs->scratch_size);
	cmdbuf->commands.count += record->header->size;
	cmdbuf->nr_commands++;
}

static int commit(struct npu_record *record)
{
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	size_t nr_symbols = cmdbuf->symbols.count, nr_shapes = cmdbuf->shapes.count;
	size_t nr_pairs = cmdbuf->pairs.count;
	struct npu_command_needs needs;
	int ret = prepare(record, &needs);

	if (!ret) {
		accept(record, &needs);
		return 0;
	}
	if (cmdbuf->finalized)
		return ret;
	for (u32 i = 0; i < record->nr_operands; i++) {
		u32 symbol = record->operands[i].symbol;

		if (symbol != NPU_NONE && cmdbuf->symbols.items[symbol].shape >= nr_shapes)
			cmdbuf->symbols.items[symbol].shape = NPU_NONE;
	}
	npu_symbol_truncate(cmdbuf, nr_symbols);
	cmdbuf->shapes.count = nr_shapes;
	cmdbuf->pairs.count = nr_pairs;
	return ret;
}

int npu_record_commit(struct npu_record *record)
{
	struct npu_command_needs needs;
	int ret;

	if (record->error)
		return record->error;
	npu_record_raise(record);
	if (record->cmdbuf->check_only)
		return npu_record_check(record, &needs);
	pthread_mutex_lock(&record->cmdbuf->lock);
	ret = commit(record);
	pthread_mutex_unlock(&record->cmdbuf->lock);
	return ret;
}
