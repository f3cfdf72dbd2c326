// SPDX-License-Identifier: MIT
/* From a job's bindings by id to the command buffer's slots. */

#include <stdio.h>

#include "bind.h"

static const struct npu_symbol *symbol_of(const struct npu_cmdbuf *cmdbuf, u32 slot)
{
	return &cmdbuf->symbols.items[cmdbuf->slots.items[slot]];
}

static int bind_inline(const char *call, const struct npu_binding *user,
		       const struct npu_slot_needs *needs, struct npu_slot_binding *binding)
{
	u64 id = user->id;

	if (!user->inline_size && needs->bytes)
		return npu_fail(-EINVAL,
				"%s: id %llu is bound to neither a buffer nor inline bytes",
				call, id);
	if (user->inline_size > NPU_MAX_INLINE || user->offset)
		return npu_fail(-EINVAL,
				"%s: id %llu has %u inline bytes and offset %llu; the most are %d and 0",
				call, id, user->inline_size, (u64)user->offset, NPU_MAX_INLINE);
	if (needs->written)
		return npu_fail(-EINVAL, "%s: id %llu is written, so it cannot be inline bytes",
				call, id);
	if (user->inline_size < needs->bytes)
		return npu_fail(-EINVAL, "%s: id %llu needs %llu bytes, but has %u inline", call,
				id, needs->bytes, user->inline_size);
	binding->inline_size = user->inline_size;
	memcpy(binding->data, user->data, user->inline_size);
	return 0;
}

static int bind_buffer(const char *call, const struct npu_cmdbuf *cmdbuf, u32 slot,
		       const struct npu_binding *user, struct npu_slot_binding *binding)
{
	const struct npu_slot_needs *needs = &cmdbuf->needs.items[slot];
	struct npu_buffer *buffer = user->buffer;
	u64 id = user->id, offset = user->offset;
	char name[32];
	int ret;

	if (user->inline_size)
		return npu_fail(-EINVAL, "%s: id %llu is bound to both a buffer and inline bytes",
				call, id);
	if (buffer->device == cmdbuf->device &&
	    !npu_program_check_binding(&cmdbuf->program, slot, buffer->size, offset,
				       !buffer->read_only)) {
		binding->buffer = buffer;
		binding->offset = offset;
		return 0;
	}
	snprintf(name, sizeof(name), "id %llu", id);
	ret = npu_buffer_check(call, name, buffer, cmdbuf->device, offset, needs->bytes,
			       needs->written);
	if (ret)
		return ret;
	return npu_fail(-EINVAL,
			"%s: %s is bound at offset %llu, which is no multiple of its element size, %u",
			call, name, offset, needs->align);
}

static int bind_one(const char *call, const struct npu_cmdbuf *cmdbuf,
		    const struct npu_binding *user, struct npu_slot_binding *bindings)
{
	u32 index = npu_symbol_find(cmdbuf, false, user->id), slot;

	if (index == NPU_NONE || cmdbuf->symbols.items[index].storage != NPU_STORAGE_BOUND)
		return 0;
	slot = cmdbuf->symbols.items[index].slot;
	if (bindings[slot].buffer || bindings[slot].inline_size)
		return npu_fail(-EINVAL, "%s: id %llu is bound twice", call, (u64)user->id);
	if (user->buffer)
		return bind_buffer(call, cmdbuf, slot, user, &bindings[slot]);
	return bind_inline(call, user, &cmdbuf->needs.items[slot], &bindings[slot]);
}

static int bind_ids(const char *call, const struct npu_job *job, struct npu_slot_binding *bindings)
{
	const struct npu_binding *user = job->bindings;
	u32 stride = job->binding_stride;

	for (u32 i = 0; i < job->nr_bindings; i++) {
		struct npu_binding binding;
		int ret = npu_struct_read(call, "bindings", user, &binding);

		if (ret)
			return ret;
		stride = stride ? stride : user->size;
		if (stride < user->size || stride % _Alignof(struct npu_binding))
			return npu_fail(-EINVAL,
					"%s: binding_stride is %u, which does not fit a binding of %u bytes",
					call, stride, user->size);
		ret = bind_one(call, job->cmdbuf, &binding, bindings);
		if (ret)
			return ret;
		user = (const void *)((const u8 *)user + stride);
	}
	return 0;
}

/* Fill in the recorded buffers, and see that no id was left out. */
static int bind_rest(const char *call, const struct npu_cmdbuf *cmdbuf,
		     struct npu_slot_binding *bindings)
{
	for (u32 slot = NPU_FIRST_SLOT; slot < cmdbuf->slots.count; slot++) {
		const struct npu_symbol *symbol = symbol_of(cmdbuf, slot);
		struct npu_slot_binding *binding = &bindings[slot];

		if (symbol->buffer) {
			binding->buffer = symbol->buffer;
			binding->fixed = true;
		} else if (!binding->buffer && !binding->inline_size &&
			   cmdbuf->needs.items[slot].bytes) {
			return npu_fail(-EINVAL, "%s: id %llu has no binding", call, symbol->key);
		}
	}
	return 0;
}

static bool same_memory(const struct npu_slot_binding *a, const struct npu_slot_binding *b)
{
	return a->buffer && b->buffer && npu_buffer_same_memory(a->buffer, b->buffer);
}

struct slot_text {
	char text[32];
};

static struct slot_text describe(const struct npu_cmdbuf *cmdbuf, u32 slot)
{
	const struct npu_symbol *symbol = symbol_of(cmdbuf, slot);
	struct slot_text out = { "a recorded buffer" };

	if (!symbol->buffer)
		snprintf(out.text, sizeof(out.text), "id %llu", symbol->key);
	return out;
}

static int check_pairs(const char *call, const struct npu_cmdbuf *cmdbuf,
		       const struct npu_slot_binding *bindings)
{
	for (size_t i = 0; i < cmdbuf->pairs.count; i++) {
		const struct npu_pair *pair = &cmdbuf->pairs.items[i];
		const struct npu_slot_binding *out = &bindings[pair->out.slot];
		const struct npu_slot_binding *other = &bindings[pair->other.slot];

		if (same_memory(out, other) &&
		    npu_pair_collides(pair, cmdbuf->commands.items, out->offset, other->offset))
			return npu_fail(-EINVAL, "%s: in command %u, %s, %s (%s) overlaps %s (%s)",
					call, pair->command, pair->op, pair->out.name,
					describe(cmdbuf, pair->out.slot).text, pair->other.name,
					describe(cmdbuf, pair->other.slot).text);
	}
	return 0;
}

/* Does an operand in @slot, which starts at @base, reach the bytes from @begin to @end? */
static bool slot_touches(const struct npu_cmdbuf *cmdbuf, u32 slot, u64 base, u64 begin, u64 end)
{
	if (base >= end || base + cmdbuf->needs.items[slot].bytes <= begin)
		return false;
	for (size_t i = 0; i < cmdbuf->accesses.count; i++) {
		const struct npu_access *use = &cmdbuf->accesses.items[i];

		if (use->slot == slot && base + use->begin < end && base + use->end > begin)
			return true;
	}
	return false;
}

static int bind_workspace(const char *call, const struct npu_job *job,
			  struct npu_slot_binding *bindings)
{
	const struct npu_cmdbuf *cmdbuf = job->cmdbuf;
	u64 needed = cmdbuf->needs.items[NPU_WORKSPACE_SLOT].bytes, offset = job->workspace_offset;
	struct npu_slot_binding *workspace = &bindings[NPU_WORKSPACE_SLOT];
	int ret;

	if (!job->workspace || !needed)
		return 0;
	if (offset % 8)
		return npu_fail(-EINVAL, "%s: workspace_offset is %llu, which is no multiple of 8",
				call, offset);
	if (job->workspace_size && job->workspace_size < needed)
		return npu_fail(-EINVAL,
				"%s: workspace needs %llu bytes, but workspace_size is %llu",
				call, needed, (u64)job->workspace_size);
	ret = npu_buffer_check(call, "workspace", job->workspace, cmdbuf->device, offset,
			       npu_max(needed, job->workspace_size), true);
	if (ret)
		return ret;
	workspace->buffer = job->workspace;
	workspace->offset = offset;
	for (u32 slot = NPU_FIRST_SLOT; slot < cmdbuf->slots.count; slot++)
		if (same_memory(workspace, &bindings[slot]) &&
		    slot_touches(cmdbuf, slot, bindings[slot].offset, offset, offset + needed))
			return npu_fail(-EINVAL, "%s: workspace (bytes %llu to %llu) overlaps %s",
					call, offset, offset + needed, describe(cmdbuf, slot).text);
	return 0;
}

int npu_job_bind(const char *call, const struct npu_job *job, struct npu_slot_binding *bindings)
{
	int ret;

	memset(bindings, 0, job->cmdbuf->slots.count * sizeof(*bindings));
	ret = bind_ids(call, job, bindings);
	if (!ret)
		ret = bind_rest(call, job->cmdbuf, bindings);
	if (!ret)
		ret = check_pairs(call, job->cmdbuf, bindings);
	return ret ? ret : bind_workspace(call, job, bindings);
}
