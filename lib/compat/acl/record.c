// SPDX-License-Identifier: MIT
/* Recording an operator into a command buffer, with its tensor arguments as bound tensors. */

#include <stdlib.h>

#include "operators.h"

struct acl_recorder {
	/* This comes first, so that acl_use_stream_workspace() can get from it to the rest. */
	struct composer composer;
	bool stream_workspace;
	/* One of each for every tensor of the executor. */
	struct acl_operand *operands;
	const struct npu_tensor **views;
	/* One of each for every parameter. */
	union acl_value *values;
	struct acl_views *lists;
};

void acl_use_stream_workspace(struct composer *c)
{
	((struct acl_recorder *)c)->stream_workspace = true;
}

static void describe_operands(struct acl_recorder *r, const struct acl_executor *executor)
{
	for (uint32_t i = 0; i < executor->nr_tensors; i++) {
		const struct acl_address *address = &executor->tensors[i];
		struct npu_tensor *view = &r->operands[i].tensor.view;

		r->operands[i] = (struct acl_operand){ *address->descriptor, address->name, 0 };
		r->views[i] = view;
		view->flags |= NPU_TENSOR_VIEW;
		view->storage = NPU_STORAGE_BOUND;
		view->id = address->index;
		/* The binding has the offset, so that a launch sees which tensors are the same. */
		view->offset = 0;
		/* libnpu has no type for 4 bits, so the operator that takes them measures them. */
		if (view->dtype)
			acl_measure(&r->composer, view, view);
	}
}

/* Copy the caller's arguments, with the operands' views in place of the descriptors. */
static void replace_descriptors(struct acl_recorder *r, const struct acl_operator *op,
				const union acl_value *values)
{
	const struct npu_tensor **next = r->views;

	for (uint32_t i = 0; i < op->nr_parameters; i++) {
		enum acl_kind kind = op->parameters[i].kind;

		r->values[i] = values[i];
		if (kind == ACL_KIND_LIST) {
			r->lists[i] = (struct acl_views){ values[i].list->count, next };
			r->values[i].views = &r->lists[i];
			next += values[i].list->count;
		} else if (acl_kind_is_tensor(kind) && values[i].tensor) {
			r->values[i].view = *next++;
		}
	}
}

static int finalize(struct npu_cmdbuf *cmdbuf)
{
	int ret = npu_cmdbuf_finalize(cmdbuf);

	if (ret != -ENOSPC)
		return ret;
	acl_cache_clear();
	return npu_cmdbuf_finalize(cmdbuf);
}

static int record(struct acl_recorder *r, const struct acl_executor *executor,
		  const union acl_value *values, struct acl_recording *recording)
{
	/* No index of a tensor argument reaches this. */
	const uint64_t first_temporary = 1ULL << 32;
	const struct acl_operator *op = executor->op;
	struct npu_cmdbuf *cmdbuf = recording->cmdbuf;
	struct composer *c = &r->composer;

	compose_begin(c, cmdbuf, first_temporary);
	compose_call(c, npu_cmdbuf_set_label(cmdbuf, op->name));
	describe_operands(r, executor);
	replace_descriptors(r, op, values);
	if (!c->error)
		op->record(c, r->values);
	compose_call(c, finalize(cmdbuf));
	if (!r->stream_workspace)
		compose_call(c, npu_cmdbuf_workspace_size(cmdbuf, &recording->workspace_size));
	recording->nr_temporaries = c->next_id - first_temporary;
	for (uint32_t i = 0; i < executor->nr_tensors; i++)
		recording->bytes[i] = r->operands[i].bytes;
	return compose_end(c);
}

static void free_recorder(struct acl_recorder *r)
{
	if (!r)
		return;
	free(r->operands);
	free(r->views);
	free(r->values);
	free(r->lists);
	free(r);
}

/* All of it is on the heap, because libnpu needs most of a small stack. */
static struct acl_recorder *create_recorder(const struct acl_executor *executor)
{
	struct acl_recorder *r = calloc(1, sizeof(*r));

	if (!r)
		return NULL;
	r->operands = calloc(executor->nr_tensors, sizeof(*r->operands));
	r->views = calloc(executor->nr_tensors, sizeof(void *));
	r->values = calloc(executor->op->nr_parameters, sizeof(*r->values));
	r->lists = calloc(executor->op->nr_parameters, sizeof(*r->lists));
	if (r->operands && r->views && r->values && r->lists)
		return r;
	free_recorder(r);
	return NULL;
}

int acl_record(struct npu_device *device, struct acl_executor *executor,
	       const union acl_value *values)
{
	struct acl_recording *recording =
		calloc(1, sizeof(*recording) + executor->nr_tensors * sizeof(*recording->bytes));
	struct acl_recorder *r = create_recorder(executor);
	int ret;

	if (recording)
		recording->references = 1;
	executor->recording = recording;
	if (!recording || !r)
		ret = front_out_of_memory();
	else
		ret = front_check(npu_cmdbuf_create(device, 0, &recording->cmdbuf)) ?:
		      record(r, executor, values, recording);
	free_recorder(r);
	return ret;
}

void acl_recording_put(struct acl_recording *recording)
{
	if (!recording || --recording->references)
		return;
	npu_cmdbuf_release(recording->cmdbuf);
	free(recording);
}
