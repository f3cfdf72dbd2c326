// SPDX-License-Identifier: MIT
/* Walking the nodes, and the operands that the operators see. */

#include <inttypes.h>

#include "record.h"

static void *allocated(struct onnx_recorder *r, void *memory)
{
	if (!memory && !r->c.error)
		r->c.error = front_out_of_memory();
	return memory;
}

static struct npu_tensor *bound_tensor(struct composer *c, uint64_t id, uint32_t dtype,
				       const struct npu_tensor *shape)
{
	struct npu_tensor *t = compose_keep(c, shape);

	*t = (struct npu_tensor){ .size = sizeof(*t), .storage = NPU_STORAGE_BOUND, .id = id,
				  .dtype = dtype, .rank = t->rank };
	for (uint32_t i = 0; i < t->rank; i++)
		t->dims[i] = shape->dims[i];
	return t;
}

static uint64_t output_id(const struct onnx_recorder *r, const struct onnx_value *value)
{
	return r->partition->graph.nr_inputs + value->output - 1;
}

const struct npu_tensor *onnx_upload(struct onnx_recorder *r, const struct onnx_numbers *numbers,
				     const struct npu_tensor *shape)
{
	struct composer *c = &r->c;
	const struct npu_tensor *list = compose_temporary(c, NPU_I64, 1, &numbers->count);
	struct npu_tensor *halves = compose_strided(c, list);

	/* A fill takes a double, which holds only half of a 64-bit integer exactly. */
	halves->dtype = NPU_U32;
	halves->dims[0] *= 2;
	for (uint64_t i = 0; i < 2 * numbers->count; i++)
		compose_fill(c, (uint32_t)((uint64_t)numbers->items[i / 2] >> i % 2 * 32),
			     compose_slice(c, halves, 0, i, 1, 1));
	return compose_reshape(c, compose_wrap(c, list, shape->dtype), shape->rank, shape->dims);
}

static const struct npu_tensor *on_device(struct onnx_recorder *r, struct onnx_slot *slot)
{
	if (r->c.error)
		return compose_failed(&r->c);
	if (slot->on_device)
		return slot->tensor;
	slot->tensor = slot->unshaped ? compose_reshape(&r->c, slot->unshaped, slot->tensor->rank,
							slot->tensor->dims) :
					onnx_upload(r, slot->known, slot->tensor);
	slot->on_device = true;
	slot->unshaped = NULL;
	return slot->tensor;
}

struct onnx_slot *onnx_slot(struct onnx_recorder *r, uint32_t index)
{
	return &r->slots[r->node->inputs[index]->index];
}

struct onnx_slot *onnx_output_slot(struct onnx_recorder *r, uint32_t index)
{
	return &r->slots[r->node->outputs[index]->index];
}

const struct npu_tensor *onnx_input(struct onnx_recorder *r, uint32_t index)
{
	return onnx_node_input(r->node, index) ? on_device(r, onnx_slot(r, index)) : NULL;
}

void onnx_set_output(struct onnx_recorder *r, uint32_t index, const struct npu_tensor *t)
{
	if (onnx_node_output(r->node, index))
		*onnx_output_slot(r, index) = (struct onnx_slot){ .tensor = t, .on_device = true };
}

const struct npu_tensor *onnx_output(struct onnx_recorder *r, uint32_t index,
				     const struct npu_tensor *shape, const struct npu_tensor *like)
{
	const struct onnx_value *value = onnx_node_output(r->node, index);
	const struct npu_tensor *t;

	if (!value)
		return NULL;
	if (value->output && !r->fetching)
		t = bound_tensor(&r->c, output_id(r, value), value->dtype, shape);
	else if (like)
		t = compose_temporary_like(&r->c, value->dtype, shape, like);
	else
		t = compose_temporary(&r->c, value->dtype, shape->rank, shape->dims);
	onnx_set_output(r, index, t);
	onnx_output_slot(r, index)->exclusive = true;
	return t;
}

bool onnx_may_overwrite(struct onnx_recorder *r, uint32_t index)
{
	const struct onnx_value *input = r->node->inputs[index], *output = r->node->outputs[0];

	return onnx_slot(r, index)->exclusive && input->uses == 1 && !output->output &&
	       input->dtype == output->dtype;
}

const struct npu_tensor *onnx_output_over(struct onnx_recorder *r, uint32_t index)
{
	const struct npu_tensor *x = onnx_input(r, index);

	if (!onnx_may_overwrite(r, index))
		return onnx_output(r, 0, x, x);
	onnx_set_output(r, 0, x);
	onnx_output_slot(r, 0)->exclusive = true;
	return x;
}

int64_t *onnx_output_known(struct onnx_recorder *r, uint32_t rank, uint64_t count)
{
	struct onnx_numbers *numbers = allocated(r, onnx_numbers_create(&r->arena, count));
	const struct npu_tensor shape = { .size = sizeof(shape), .rank = rank, .dims = { count },
					  .dtype = r->node->outputs[0]->dtype };

	*onnx_output_slot(r, 0) = (struct onnx_slot){ .tensor = compose_keep(&r->c, &shape),
						      .known = numbers };
	return r->c.error ? NULL : numbers->items;
}

/* Whether the node is shape arithmetic that the recorder can do itself. */
static bool can_fold(struct onnx_recorder *r)
{
	const struct onnx_node *node = r->node;
	const struct onnx_value *result = node->outputs[0];

	if (!node->op->fold ||
	    (result->dtype != NPU_I64 && result->dtype != NPU_I32 && !result->is_boolean))
		return false;
	for (uint32_t i = 0; i < node->nr_inputs; i++) {
		const struct onnx_slot *slot = node->inputs[i] ? onnx_slot(r, i) : NULL;

		if (slot && (!slot->known || slot->tensor->rank > 1 ||
			     !compose_is_integer(slot->tensor->dtype) ||
			     slot->tensor->dtype == NPU_U64))
			return false;
	}
	return true;
}

/* Write the node's results that leave the partition, unless it has written them in place. */
static void deliver(struct onnx_recorder *r)
{
	for (uint32_t i = 0; i < r->node->nr_outputs && !r->c.error; i++) {
		const struct onnx_value *value = r->node->outputs[i];
		const struct npu_tensor *t;

		if (!value || !value->output)
			continue;
		t = on_device(r, onnx_output_slot(r, i));
		if (t->storage != NPU_STORAGE_BOUND || t->id != output_id(r, value))
			compose_copy(&r->c, t,
				     bound_tensor(&r->c, output_id(r, value), value->dtype, t));
	}
}

static void record_node(struct onnx_recorder *r, const struct onnx_node *node)
{
	r->node = node;
	compose_call(&r->c, npu_cmdbuf_set_label(r->c.cmdbuf, node->label));
	if (!can_fold(r) || !node->op->fold(r))
		node->op->record(r);
	if (!r->fetching)
		deliver(r);
	if (r->c.error)
		front_fail(r->c.error, "%s: %s", node->label, front_message());
}

bool onnx_argument_is_known(const struct onnx_value *value, const struct onnx_argument *argument)
{
	return value->shapes_results && compose_elements(&argument->tensor) <= ONNX_SMALL;
}

/* Start recording @cmdbuf, with the constants and the inputs in their slots. */
static void begin(struct onnx_recorder *r, struct npu_cmdbuf *cmdbuf)
{
	const struct onnx_graph *graph = &r->partition->graph;

	compose_begin(&r->c, cmdbuf, graph->nr_inputs + graph->nr_outputs);
	r->c.most_pieces = r->most_pieces;
	r->slots = allocated(r, onnx_arena_array(&r->arena, graph->nr_values, sizeof(*r->slots)));
	for (uint32_t i = 0; r->slots && i < graph->nr_values; i++)
		if (graph->values[i]->constant)
			r->slots[i] = (struct onnx_slot){ .tensor = graph->values[i]->constant,
							  .known = graph->values[i]->known,
							  .on_device = true };
	for (uint32_t i = 0; r->slots && i < graph->nr_inputs; i++) {
		const struct onnx_argument *argument = &r->arguments[i];
		struct onnx_slot *slot = &r->slots[graph->inputs[i]->index];

		slot->tensor = bound_tensor(&r->c, i, argument->tensor.dtype, &argument->tensor);
		slot->on_device = true;
		if (onnx_argument_is_known(graph->inputs[i], argument))
			slot->known = allocated(r, onnx_numbers_read(&r->arena, &argument->tensor,
								     argument->data));
	}
}

static int end(struct onnx_recorder *r)
{
	compose_call(&r->c, npu_cmdbuf_finalize(r->c.cmdbuf));
	onnx_arena_free(&r->arena);
	return compose_end(&r->c);
}

int onnx_record(struct onnx_recorder *r, struct npu_cmdbuf *cmdbuf, struct npu_tensor *outputs)
{
	const struct onnx_graph *graph = &r->partition->graph;

	begin(r, cmdbuf);
	for (uint32_t i = 0; i < graph->nr_nodes && !r->c.error; i++)
		if (graph->nodes[i].op)
			record_node(r, &graph->nodes[i]);
	for (uint32_t i = 0; i < graph->nr_outputs && !r->c.error; i++)
		outputs[i] = *r->slots[graph->outputs[i]->index].tensor;
	return end(r);
}

/* Whether @slot has all of a value's elements, so that no command has to compute them. */
static bool is_settled(const struct onnx_slot *slot)
{
	return slot->known && compose_is_integer(slot->tensor->dtype);
}

/* Have @fetcher record the nodes that @value needs, beyond what @r knows already. */
static void record_ancestors(struct onnx_recorder *r, struct onnx_recorder *fetcher,
			     const struct onnx_value *value)
{
	const struct onnx_graph *graph = &r->partition->graph;
	bool *needed = allocated(fetcher, onnx_arena_array(&fetcher->arena, graph->nr_nodes, 1));

	if (fetcher->c.error)
		return;
	for (uint32_t i = 0; i < graph->nr_values; i++) {
		if (graph->values[i]->producer && is_settled(&r->slots[i]))
			fetcher->slots[i] = (struct onnx_slot){ .tensor = r->slots[i].tensor,
								.known = r->slots[i].known };
	}
	if (value->producer)
		needed[value->producer - graph->nodes] = true;
	else
		r->single_use |= !value->constant;
	for (uint32_t i = graph->nr_nodes; i--;) {
		for (uint32_t j = 0; needed[i] && j < graph->nodes[i].nr_inputs; j++) {
			const struct onnx_value *input = graph->nodes[i].inputs[j];

			if (!input || input->constant || is_settled(&r->slots[input->index]))
				continue;
			if (input->producer)
				needed[input->producer - graph->nodes] = true;
			else
				r->single_use |= !r->slots[input->index].known;
		}
	}
	for (uint32_t i = 0; i < graph->nr_nodes && !fetcher->c.error; i++)
		if (needed[i])
			record_node(fetcher, &graph->nodes[i]);
}

/* Compute @value now, into the buffer of @result. */
static int compute_now(struct onnx_recorder *r, const struct onnx_value *value,
		       const struct npu_tensor *result)
{
	struct onnx_recorder fetcher = { .partition = r->partition, .arguments = r->arguments,
					 .bindings = r->bindings, .most_pieces = r->most_pieces,
					 .fetching = true };
	struct npu_job job = { .size = sizeof(job), .bindings = r->bindings,
			       .nr_bindings = r->partition->graph.nr_inputs };
	struct onnx_device *device = r->partition->device;
	int ret = front_check(npu_cmdbuf_create(onnx_device_handle(device), 0, &job.cmdbuf));

	if (ret)
		return ret;
	begin(&fetcher, job.cmdbuf);
	record_ancestors(r, &fetcher, value);
	if (!fetcher.c.error)
		compose_copy(&fetcher.c, on_device(&fetcher, &fetcher.slots[value->index]), result);
	ret = end(&fetcher) ?: onnx_device_run(device, &job);
	npu_cmdbuf_release(job.cmdbuf);
	return ret;
}

static void fetch(struct onnx_recorder *r, const struct onnx_value *value)
{
	struct onnx_slot *slot = &r->slots[value->index];
	struct npu_tensor *result = bound_tensor(&r->c, 0, value->dtype, slot->tensor);
	struct npu_buffer *buffer = NULL;
	uint64_t bytes = 0;

	compose_call(&r->c, npu_tensor_bytes(result, &bytes));
	compose_call(&r->c, npu_buffer_create(onnx_device_handle(r->partition->device), bytes, 0,
					      &buffer));
	result->storage = NPU_STORAGE_BUFFER;
	result->buffer = buffer;
	if (!r->c.error)
		r->c.error = compute_now(r, value, result);
	if (!r->c.error)
		slot->known = allocated(r, onnx_numbers_read(&r->arena, result,
							     npu_buffer_data(buffer)));
	npu_buffer_release(buffer);
}

static const struct onnx_numbers no_numbers;

const struct onnx_numbers *onnx_list(struct onnx_recorder *r, uint32_t index, const char *name)
{
	const struct onnx_value *value = onnx_node_input(r->node, index);

	if (!value)
		return name ? onnx_attribute(r->node, name) : NULL;
	if (!r->slots[value->index].known)
		fetch(r, value);
	return r->c.error ? &no_numbers : r->slots[value->index].known;
}

const struct onnx_numbers *onnx_required_list(struct onnx_recorder *r, uint32_t index,
					      const char *name)
{
	const struct onnx_numbers *list = onnx_list(r, index, name);

	compose_require(&r->c, list, "input %u is absent", index);
	return list ?: &no_numbers;
}

struct npu_tensor *onnx_input_dims(struct onnx_recorder *r, uint32_t index)
{
	const struct onnx_numbers *dims = onnx_required_list(r, index, NULL);
	struct npu_tensor shape = { .size = sizeof(shape), .dtype = r->node->outputs[0]->dtype };

	for (; compose_check_rank(&r->c, dims->count) && shape.rank < dims->count; shape.rank++) {
		compose_require(&r->c, dims->items[shape.rank] >= 0, "%s holds %" PRId64,
				r->node->inputs[index]->name, dims->items[shape.rank]);
		shape.dims[shape.rank] = dims->items[shape.rank];
	}
	return compose_keep(&r->c, &shape);
}
