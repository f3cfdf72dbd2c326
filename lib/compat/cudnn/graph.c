// SPDX-License-Identifier: MIT
/*
 * The operation graph, which is compiled into one command buffer when it is finalized.
 *
 * The caller lists the operations in any order, and only the tensors' ids connect them. So this
 * first lists which operation writes each id, and then records every operation after those that
 * write its inputs. That search keeps its own stack, because a chain may be very long.
 */

#include <inttypes.h>
#include <stdlib.h>

#include "recorder.h"

enum progress {
	UNSEEN,
	WAITING,
	RECORDED,
};

/* The operation with the index @op writes the tensor @id. */
struct tensor_writer {
	int64_t id;
	int64_t op;
};

struct cudnn_graph {
	struct recorder recorder;
	const union value *ops;
	int64_t nr_ops;
	enum progress *progress;
	/* The id of each tensor of each operation, sorted. */
	int64_t *ids;
	/* These are sorted by id. */
	struct tensor_writer *writers;
	size_t nr_writers;
	int64_t *stack;
};

/* If @attribute is a tensor and @op has set it, return true and give the tensor's id. */
static bool find_id(const struct desc *op, const struct cudnn_attribute *attribute, int64_t *id)
{
	const struct desc *tensor =
		attribute->kind == &tensor_kind ? desc_child(op, attribute->name) : NULL;

	if (tensor)
		*id = desc_integer(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID);
	return tensor;
}

static bool is_written(const struct desc *op, const struct cudnn_attribute *attribute)
{
	return (attribute->flags & OUTPUT) &&
	       (!op->kind->writes || op->kind->writes(op, attribute->name));
}

static int list_tensors(struct cudnn_graph *g)
{
	size_t nr_ids = 0;

	for (int64_t i = 0; i < g->nr_ops; i++) {
		const struct desc *op = g->ops[i].desc;
		int64_t id;

		for (const struct cudnn_attribute *a = op->kind->attributes; a->text; a++) {
			if (!find_id(op, a, &id))
				continue;
			g->ids[nr_ids++] = id;
			if (is_written(op, a))
				g->writers[g->nr_writers++] = (struct tensor_writer){ id, i };
		}
	}
	qsort(g->ids, nr_ids, sizeof(*g->ids), compare_ids);
	g->recorder.ids = g->ids;
	g->recorder.nr_ids = nr_ids;
	qsort(g->writers, g->nr_writers, sizeof(*g->writers), compare_ids);
	for (size_t i = 1; i < g->nr_writers; i++)
		if (g->writers[i].id == g->writers[i - 1].id)
			return front_fail(-EINVAL, "tensor id %" PRId64 " is written twice",
					  g->writers[i].id);
	return 0;
}

/* Find an operation that is not recorded yet, and that writes an input of operation @i. */
static const struct tensor_writer *first_missing(const struct cudnn_graph *g, int64_t i)
{
	const struct desc *op = g->ops[i].desc;

	for (const struct cudnn_attribute *a = op->kind->attributes; a->text; a++) {
		const struct tensor_writer *found;
		int64_t id;

		if (!find_id(op, a, &id) || is_written(op, a))
			continue;
		found = bsearch(&id, g->writers, g->nr_writers, sizeof(*found), compare_ids);
		/* Running statistics are read and written by the same operation. */
		if (found && found->op != i && g->progress[found->op] != RECORDED)
			return found;
	}
	return NULL;
}

/* Record operation @last, and before it all that it depends on. */
static int record_from(struct cudnn_graph *g, int64_t last)
{
	size_t depth = 0;

	g->stack[depth++] = last;
	while (depth) {
		int64_t i = g->stack[depth - 1];
		const struct tensor_writer *missing = first_missing(g, i);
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

static int compile(struct cudnn_graph *g, struct cudnn_program *program)
{
	int ret = list_tensors(g) ?: recorder_begin(&g->recorder, 0);

	program->cmdbuf = g->recorder.cmdbuf;
	for (int64_t i = 0; i < g->nr_ops && !ret; i++)
		if (g->progress[i] == UNSEEN)
			ret = record_from(g, i);
	return ret ?: front_check(npu_cmdbuf_finalize(program->cmdbuf)) ?:
	       front_check(npu_cmdbuf_workspace_size(program->cmdbuf, &program->workspace_size));
}

static int finalize(struct desc *desc)
{
	int64_t nr_ops = desc_count(desc, CUDNN_ATTR_OPERATIONGRAPH_OPS);
	size_t max_tensors = nr_ops * CUDNN_MAX_ATTRIBUTES;
	struct cudnn_program *program = program_create(max_tensors);
	struct cudnn_graph g = {
		.recorder.program = program,
		.ops = desc_values(desc, CUDNN_ATTR_OPERATIONGRAPH_OPS),
		.nr_ops = nr_ops,
		.progress = calloc(nr_ops, sizeof(*g.progress)),
		.ids = calloc(max_tensors, sizeof(*g.ids)),
		.writers = calloc(max_tensors, sizeof(*g.writers)),
		.stack = calloc(nr_ops, sizeof(*g.stack)),
	};
	int ret;

	if (program && g.progress && g.ids && g.writers && g.stack)
		ret = compile(&g, program);
	else
		ret = front_out_of_memory();
	free(g.progress);
	free(g.ids);
	free(g.writers);
	free(g.stack);
	if (ret) {
		program_put(program);
		return front_fail(ret, "CUDNN_ATTR_OPERATIONGRAPH_OPS: %s", front_message());
	}
	desc->program = program;
	return 0;
}

static const struct cudnn_attribute graph_attributes[] = {
	VALUE(OPERATIONGRAPH_HANDLE, HANDLE, 0, 0),
	CHILD(OPERATIONGRAPH_OPS, NULL, REQUIRED | LIST),
	VALUE(OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, INT64, READ_ONLY, 1),
	{},
};

const struct kind graph_kind = {
	KIND(OPERATIONGRAPH),
	.attributes = graph_attributes,
	.finalize = finalize,
};
