// SPDX-License-Identifier: MIT
/* Appending a record to its command buffer: storage, ids, overlaps and limits. */

#include "record.h"

static int check_command(struct npu_record *record, struct npu_command_needs *needs)
{
	struct npu_refusal why;
	int ret = npu_command_check(record->header, record->cmdbuf->device->cmdset, needs, &why);

	return ret ? npu_fail_refusal(ret, record->op, &why) : 0;
}

static int resolve_buffer(struct npu_record *record, struct npu_operand *operand)
{
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	struct npu_buffer *buffer = operand->user->buffer;
	int ret;

	if (!operand->bytes)
		return 0;
	ret = npu_buffer_check(record->op, operand->name, buffer, cmdbuf->device,
			       operand->user->offset, operand->bytes, operand->written);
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
				record->op, symbol->key, operand->name, NPU_DIMS(given),
				npu_dtype_name(given->dtype), NPU_DIMS(known),
				npu_dtype_name(known->dtype));
	if (!npu_tensor_same_steps(given, known) || given->offset != known->offset)
		return npu_fail(-EINVAL,
				"%s: id %llu names two tensors: %s differs from the other in strides, layout or offset",
				record->op, symbol->key, operand->name);
	return 0;
}

static int check_virtual(struct npu_record *record, const struct npu_operand *operand,
			 const struct npu_symbol *symbol)
{
	bool fresh = symbol->first == record->cmdbuf->nr_commands;
	bool view = operand->user->flags & NPU_TENSOR_VIEW;
	u64 offset = operand->given.offset;

	if (!view && offset)
		return npu_fail(-EINVAL, "%s: %s, virtual id %llu, has offset %llu but is no view",
				record->op, operand->name, symbol->key, offset);
	if (fresh && (view || (!operand->written && operand->bytes)))
		return npu_fail(-EINVAL, "%s: %s, virtual id %llu, is %s before it is written",
				record->op, operand->name, symbol->key, view ? "viewed" : "read");
	if (view && operand->bytes && offset + operand->bytes > symbol->bytes)
		return npu_fail(-EINVAL,
				"%s: %s views %llu bytes at offset %llu, but virtual id %llu has %llu",
				record->op, operand->name, operand->bytes, offset, symbol->key,
				symbol->bytes);
	return 0;
}

static int resolve_id(struct npu_record *record, struct npu_operand *operand)
{
	const struct npu_tensor *user = operand->user;
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	struct npu_symbol *symbol;
	int ret = 0;

	operand->symbol = npu_symbol_find(cmdbuf, false, user->id);
	if (operand->symbol == NPU_NONE)
		operand->symbol = npu_symbol_add(cmdbuf, user->storage, user->id, NULL);
	symbol = &cmdbuf->symbols.items[operand->symbol];
	if (symbol->storage != user->storage)
		return npu_fail(-EINVAL,
				"%s: id %llu names two tensors: of %s and the other, only one is virtual",
				record->op, symbol->key, operand->name);
	if (user->storage == NPU_STORAGE_VIRTUAL)
		ret = check_virtual(record, operand, symbol);
	if (!ret && !(user->flags & NPU_TENSOR_VIEW))
		ret = declare(record, operand, symbol);
	return ret;
}

static int resolve(struct npu_record *record, struct npu_operand *operand)
{
	u32 storage = operand->user->storage;
	u16 *slot = operand->tensor ? &operand->tensor->slot : &operand->scalar->slot;
	int ret;

	if (storage > NPU_STORAGE_VIRTUAL)
		return npu_fail(-EINVAL, "%s: %s has the unknown storage %u", record->op,
				operand->name, storage);
	ret = storage == NPU_STORAGE_BUFFER ? resolve_buffer(record, operand) :
					      resolve_id(record, operand);
	if (!ret && operand->symbol != NPU_NONE)
		*slot = record->cmdbuf->symbols.items[operand->symbol].slot;
	return ret;
}

/* Where a field of the record's command lies, once that is appended. */
static u32 position_of(const struct npu_record *record, const void *field)
{
	return record->cmdbuf->commands.count + ((const u8 *)field - (const u8 *)record->header);
}

static struct npu_reach reach_of(const struct npu_record *record, const struct npu_operand *operand)
{
	return (struct npu_reach){
		.name = operand->name,
		.begin = operand->user->offset,
		.end = operand->user->offset + operand->bytes,
		.position = operand->tensor ? position_of(record, operand->tensor) : NPU_NONE,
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
		.op = record->op,
		.command = cmdbuf->nr_commands,
		.alias = other->twin == out->tensor ? other->alias : NPU_ALIAS_NEVER,
	};
	if (!shared) {
		if (!npu_array_reserve(&cmdbuf->pairs, 1))
			return npu_fail_memory(record->op);
		cmdbuf->pairs.items[cmdbuf->pairs.count++] = pair;
	} else if (npu_pair_collides(&pair, cmdbuf->commands.items, 0, 0)) {
		return npu_fail(-EINVAL,
				"%s: %s (bytes %llu to %llu) overlaps %s (bytes %llu to %llu)%s",
				record->op, out->name, pair.out.begin, pair.out.end, other->name,
				pair.other.begin, pair.other.end,
				pair.alias ? " without being the same tensor" : "");
	}
	return 0;
}

static int check_overlaps(struct npu_record *record)
{
	const struct npu_operand *end = record->operands + record->nr_operands;
	int ret = 0;

	for (const struct npu_operand *out = record->operands; out < end; out++) {
		if (!out->written || !out->bytes)
			continue;
		for (const struct npu_operand *other = record->operands; other < end; other++)
			if (!ret && other->bytes && (!other->written || other < out))
				ret = check_pair(record, out, other);
	}
	return ret;
}

static int check_limits(const struct npu_record *record, const struct npu_command_needs *needs)
{
	const struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	const struct npu_device_info *info = &cmdbuf->device->info;

	if (cmdbuf->commands.count + record->header->size > info->max_cmdbuf_size)
		return npu_fail(-E2BIG, "%s: the command buffer would pass its limit of %u bytes",
				record->op, info->max_cmdbuf_size);
	if (cmdbuf->slots.count > NPU_FIRST_SLOT + info->max_slots)
		return npu_fail(-E2BIG,
				"%s: the command buffer would pass its limit of %u buffers and bound ids",
				record->op, info->max_slots);
	if (cmdbuf->program.work + needs->work > info->max_work)
		return npu_fail(-E2BIG,
				"%s: the command buffer's work would be %llu, above the limit of %llu",
				record->op, cmdbuf->program.work + needs->work,
				(u64)info->max_work);
	return 0;
}

/* All the steps that can fail. They only add to the command buffer. */
static int prepare(struct npu_record *record, struct npu_command_needs *needs)
{
	struct npu_cmdbuf *cmdbuf = record->cmdbuf;
	int ret = 0;

	if (cmdbuf->finalized)
		return npu_fail(-EINVAL, "%s: cmdbuf is already finalized", record->op);
	if (!npu_array_reserve(&cmdbuf->commands, record->header->size) ||
	    !npu_array_reserve(&cmdbuf->patches, record->nr_operands) ||
	    !npu_array_reserve(&cmdbuf->accesses, record->nr_operands) ||
	    !npu_symbol_reserve(cmdbuf, record->nr_operands))
		return npu_fail_memory(record->op);
	for (u32 i = 0; !ret && i < record->nr_operands; i++)
		ret = resolve(record, &record->operands[i]);
	if (!ret)
		ret = check_command(record, needs);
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
		struct npu_slot_needs *total = &cmdbuf->needs.items[access->slot];

		cmdbuf->accesses.items[cmdbuf->accesses.count++] = *access;
		total->bytes = npu_max(total->bytes, access->end);
		total->align = npu_max(total->align, access->align);
		total->written |= access->written;
	}
	for (u32 i = 0; i < record->nr_operands; i++) {
		const struct npu_operand *operand = &record->operands[i];

		if (operand->user->storage != NPU_STORAGE_VIRTUAL || !operand->bytes)
			continue;
		cmdbuf->symbols.items[operand->symbol].last = cmdbuf->nr_commands;
		cmdbuf->patches.items[cmdbuf->patches.count++] = (struct npu_patch){
			.command = cmdbuf->nr_commands,
			.symbol = operand->symbol,
			.position = position_of(record, operand->tensor ? &operand->tensor->offset :
									  &operand->scalar->offset),
			.offset = operand->user->offset,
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
	if (record->cmdbuf->check_only)
		return check_command(record, &needs);
	pthread_mutex_lock(&record->cmdbuf->lock);
	ret = commit(record);
	pthread_mutex_unlock(&record->cmdbuf->lock);
	return ret;
}
