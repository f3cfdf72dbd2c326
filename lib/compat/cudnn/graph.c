// SPDX-License-Identifier: MIT
/* An operation graph becomes one command buffer when it is finalized. */

#include <inttypes.h>
#include <stdlib.h>

#include "internal.h"

enum progress {
	UNSEEN,
	WAITING,
	RECORDED,
};

/* That operation @op writes tensor @id. */
struct output {
	int64_t id;
	int64_t op;
};

struct graph {
	struct recorder recorder;
	const union value *ops;
	int64_t nr_ops;
	enum progress *progress;
	/* Sorted by id. */
	struct output *outputs;
	size_t nr_outputs;
	int64_t *stack;
};

static int begin(struct recorder *recorder, uint32_t flags)
{
	struct npu_device *device;

	return front_device(&device) ?:
	       front_check(npu_cmdbuf_create(device, flags, &recorder->cmdbuf));
}

int operation_finalize(struct desc *op)
{
	struct recorder recorder = {};
	int ret = begin(&recorder, NPU_CMDBUF_CHECK_ONLY) ?: op->kind->record(&recorder, op);

	npu_cmdbuf_release(recorder.cmdbuf);
	return ret;
}

/* The id of the tensor in attribute @a, if it has one and is @written or not as asked; else -1. */
static int64_t id_of(const struct desc *op, const struct attribute *a, bool written)
{
	bool output = (a->flags & OUTPUT) && (op->kind->record != norm_record_forward ||
					      norm_forward_writes(op, a->name));

	if (a->kind != CUDNN_BACKEND_TENSOR_DESCRIPTOR || !desc_child(op, a->name) ||
	    output != written)
		return -1;
	return desc_integer(desc_child(op, a->name), CUDNN_ATTR_TENSOR_UNIQUE_ID);
}

static int compare_outputs(const void *a, const void *b)
{
	const struct output *x = a, *y = b;

	return (x->id > y->id) - (x->id < y->id);
}

static int list_outputs(struct graph *g)
{
	for (int64_t i = 0; i < g->nr_ops; i++) {
		const struct desc *op = g->ops[i].desc;

		for (const struct attribute *a = op->kind->attributes; a->text; a++)
			if (id_of(op, a, true) >= 0)
				g->outputs[g->nr_outputs++] =
					(struct output){ id_of(op, a, true), i };
	}
	qsort(g->outputs, g->nr_outputs, sizeof(*g->outputs), compare_outputs);
	for (size_t i = 1; i < g->nr_outputs; i++)
		if (g->outputs[i].id == g->outputs[i - 1].id)
			return front_fail(-EINVAL, "tensor id %" PRId64 " is written twice",
					  g->outputs[i].id);
	return 0;
}

/* An input of operation @i whose writer is not recorded yet. */
static const struct output *first_missing(const struct graph *g, int64_t i)
{
	const struct desc *op = g->ops[i].desc;

	for (const struct attribute *a = op->kind->attributes; a->text; a++) {
		struct output key = { .id = id_of(op, a, false) };
		const struct output *found = bsearch(&key, g->outputs, g->nr_outputs, sizeof(key),
						     compare_outputs);

		/* Running statistics are read and written by the same operation. */
		if (found && found->op != i && g->progress[found->op] != RECORDED)
			return found;
	}
	return NULL;
}

/* Record operation @last, and before it all that it depends on. */
static int record_from(struct graph *g, int64_t last)
{
	size_t depth = 0;

	g->stack[depth++] = last;
	while (depth) {
		int64_t i = g->stack[depth - 1];
		const struct output *missing = first_missing(g, i);
		int ret;

		g->progress[i] = missing ? WAITING : RECORDED;
		if (missing && g->progress[missing->op] == WAITING)
			return front_fail(-EINVAL, "there is a cycle through tensor id %" PRId64,
					  missing->id);
		if (missing) {
			g->stack[depth++] = missing->op;
			continue;
		}
		ret = g->ops[i].desc->kind->record(&g->recorder, g->ops[i].desc);
		if (ret)
			return front_fail(ret, "operation %" PRId64 ": %s", i, front_message());
		depth--;
	}
	return 0;
}

static int compile(struct graph *g, struct program *program)
{
	int ret = list_outputs(g) ?: begin(&g->recorder, 0);

	program->cmdbuf = g->recorder.cmdbuf;
	for (int64_t i = 0; i < g->nr_ops && !ret; i++)
		if (g->progress[i] == UNSEEN)
			ret = record_from(g, i);
	return ret ?: front_check(npu_cmdbuf_finalize(program->cmdbuf)) ?:
	       front_check(npu_cmdbuf_workspace_size(program->cmdbuf, &program->workspace_size));
}

int graph_finalize(struct desc *desc)
{
	int64_t nr_ops = desc_count(desc, CUDNN_ATTR_OPERATIONGRAPH_OPS);
	size_t most = nr_ops * CUDNN_MAX_ATTRIBUTES;
	struct program *program = calloc(1, sizeof(*program) + most * sizeof(struct operand));
	struct graph g = {
		.recorder.program = program,
		.ops = desc_values(desc, CUDNN_ATTR_OPERATIONGRAPH_OPS),
		.nr_ops = nr_ops,
		.progress = calloc(nr_ops, sizeof(*g.progress)),
		.outputs = calloc(most, sizeof(*g.outputs)),
		.stack = calloc(nr_ops, sizeof(*g.stack)),
	};
	int ret;

	if (program && g.progress && g.outputs && g.stack)
		ret = compile(&g, program);
	else
		ret = front_fail(-ENOMEM, "out of host memory");
	free(g.progress);
	free(g.outputs);
	free(g.stack);
	if (!ret) {
		program->references = 1;
		desc->program = program;
		return 0;
	}
	npu_cmdbuf_release(g.recorder.cmdbuf);
	free(program);
	return front_fail(ret, "CUDNN_ATTR_OPERATIONGRAPH_OPS: %s", front_message());
}

void program_put(struct program *program)
{
	if (!program || --program->references)
		return;
	npu_cmdbuf_release(program->cmdbuf);
	free(program);
}
