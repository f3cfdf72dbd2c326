// SPDX-License-Identifier: MIT
/*
 * Running a partition. A command buffer depends on the dims of the inputs, and on the elements of
 * those that shape a result. These make the key by which it is found again.
 * Inputs and outputs are bound, so the runtime's tensors are used where they lie.
 */

#include "program.h"

/* A tensor that lies elsewhere than on the partition's device is copied to a buffer there. */
struct onnx_detour {
	struct npu_buffer *buffer;
	/* Where an output has to go afterwards. */
	void *destination;
};

struct onnx_run {
	struct onnx_partition *partition;
	OrtKernelContext *context;
	struct onnx_arena arena;
	struct onnx_argument *arguments;
	/* These two have an entry for each input, followed by one for each output. */
	struct npu_binding *bindings;
	struct onnx_detour *detours;
	char *key;
	size_t key_size;
};

static uint64_t bytes_of(const struct npu_tensor *t)
{
	return compose_elements(t) * npu_dtype_size(t->dtype);
}

static int bind(struct onnx_run *run, uint32_t id, const struct onnx_value *value,
		const struct npu_tensor *shape, const void *data)
{
	struct npu_device *device = onnx_device_handle(run->partition->device);
	struct npu_binding *binding = &run->bindings[id];
	int ret;

	*binding = (struct npu_binding){ .size = sizeof(*binding), .id = id };
	if (!bytes_of(shape)) {
		binding->buffer = run->partition->weights;
		return 0;
	}
	/* The runtime does not notice that an allocation has failed. */
	if (!data)
		return front_fail(-ENOMEM, "%s has no memory: %s", value->name, front_message());
	ret = npu_buffer_find(device, data, &binding->buffer, &binding->offset);
	if (ret != -ENOENT)
		return front_check(ret);
	ret = front_check(npu_buffer_create(device, bytes_of(shape), 0, &binding->buffer));
	if (!ret)
		run->detours[id].buffer = binding->buffer;
	return ret;
}

static int bind_input(struct onnx_run *run, uint32_t index)
{
	struct onnx_argument *argument = &run->arguments[index];
	const OrtValue *value;
	int ret;

	ret = onnx_check(ort->KernelContext_GetInput(run->context, index, &value)) ?:
	      onnx_describe(value, &argument->tensor, &argument->data) ?:
	      bind(run, index, run->partition->graph.inputs[index], &argument->tensor,
		   argument->data);
	if (!ret && run->detours[index].buffer)
		memcpy(npu_buffer_data(run->detours[index].buffer), argument->data,
		       bytes_of(&argument->tensor));
	return ret;
}

static int bind_output(struct onnx_run *run, uint32_t index, const struct npu_tensor *shape)
{
	const struct onnx_graph *graph = &run->partition->graph;
	uint32_t id = graph->nr_inputs + index;
	OrtValue *value = NULL;
	int ret;

	ret = onnx_check(ort->KernelContext_GetOutput(run->context, index,
						      (const int64_t *)shape->dims, shape->rank,
						      &value));
	return ret ?: onnx_check(ort->GetTensorMutableData(value, &run->detours[id].destination)) ?:
	       bind(run, id, graph->outputs[index], shape, run->detours[id].destination);
}

/* Append to the key, or while it has no memory, only count. */
static void add_to_key(struct onnx_run *run, const void *data, size_t size)
{
	if (run->key && size)
		memcpy(run->key + run->key_size, data, size);
	run->key_size += size;
}

static void write_key(struct onnx_run *run)
{
	const struct onnx_graph *graph = &run->partition->graph;

	run->key_size = 0;
	for (uint32_t i = 0; i < graph->nr_inputs; i++) {
		const struct onnx_argument *argument = &run->arguments[i];

		add_to_key(run, &argument->tensor.rank, sizeof(argument->tensor.rank));
		add_to_key(run, argument->tensor.dims, argument->tensor.rank * sizeof(uint64_t));
		if (onnx_argument_is_known(graph->inputs[i], argument))
			add_to_key(run, argument->data, bytes_of(&argument->tensor));
	}
}

static int execute(struct onnx_run *run, struct onnx_program **program)
{
	const struct onnx_graph *graph = &run->partition->graph;
	struct npu_job job = { .size = sizeof(job), .bindings = run->bindings,
			       .nr_bindings = graph->nr_inputs + graph->nr_outputs };
	struct onnx_request request = { .arguments = run->arguments, .bindings = run->bindings };
	int ret = 0;

	for (uint32_t i = 0; !ret && i < graph->nr_inputs; i++)
		ret = bind_input(run, i);
	if (ret)
		return ret;
	write_key(run);
	run->key = onnx_arena_array(&run->arena, run->key_size, 1);
	if (!run->key)
		return -ENOMEM;
	write_key(run);

	request.key = run->key;
	request.key_size = run->key_size;
	ret = onnx_program_get(run->partition, &request, program);
	for (uint32_t i = 0; !ret && i < graph->nr_outputs; i++)
		ret = bind_output(run, i, &(*program)->outputs[i]);
	if (ret)
		return ret;
	job.cmdbuf = (*program)->cmdbuf;
	return onnx_device_run(run->partition->device, &job);
}

int onnx_partition_run(struct onnx_partition *partition, OrtKernelContext *context)
{
	uint32_t count = partition->graph.nr_inputs + partition->graph.nr_outputs;
	struct onnx_run run = { .partition = partition, .context = context };
	struct onnx_program *program = NULL;
	int ret = -ENOMEM;

	run.arguments = onnx_arena_array(&run.arena, partition->graph.nr_inputs,
					 sizeof(*run.arguments));
	run.bindings = onnx_arena_array(&run.arena, count, sizeof(*run.bindings));
	run.detours = onnx_arena_array(&run.arena, count, sizeof(*run.detours));
	if (run.arguments && run.bindings && run.detours)
		ret = execute(&run, &program);
	for (uint32_t i = 0; run.detours && i < count; i++) {
		const struct onnx_detour *detour = &run.detours[i];

		if (!ret && detour->buffer && detour->destination)
			memcpy(detour->destination, npu_buffer_data(detour->buffer),
			       npu_buffer_size(detour->buffer));
		npu_buffer_release(detour->buffer);
	}
	onnx_program_put(program);
	onnx_arena_free(&run.arena);
	return ret;
}
