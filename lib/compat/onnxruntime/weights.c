// SPDX-License-Identifier: MIT
/*
 * Moving a partition's constants to one buffer of the device. A product's weight is stored as the
 * product wants it: as matrices [k, n] in the NZ layout. Any other use of a constant gets a plain
 * copy.
 */

#include <math.h>

#include "operator.h"
#include "partition.h"
#include "window.h"

#define WEIGHT_ALIGN 256

/* How a node arranges its second input. Nodes that agree in this share the stored weight. */
struct onnx_packing {
	const struct onnx_value *value;
	bool transposed;
	/* Of a convolution, and otherwise 0. */
	uint64_t groups;
	struct npu_tensor tensor;
};

struct onnx_store {
	struct onnx_partition *partition;
	struct onnx_packing *packings;
	uint32_t nr_packings;
	/* The bytes of the buffer, and those of the largest weight as the model has it. */
	uint64_t size, largest;
};

static uint64_t plain_bytes(const struct npu_tensor *t)
{
	return compose_elements(t) * npu_dtype_size(t->dtype);
}

/* Tiles must not add much padding. They would, for example, to a depthwise filter. */
static bool suits_tiles(const struct npu_tensor *matrices)
{
	struct npu_tensor tiled = *matrices;
	uint64_t bytes;

	tiled.layout = NPU_NZ;
	return !npu_tensor_bytes(&tiled, &bytes) && bytes <= plain_bytes(matrices) / 4 * 5;
}

/* Fill in @packing, and return false if @node has no weight that can be packed. */
static bool choose_packing(const struct onnx_node *node, uint32_t weight_dtype,
			   struct onnx_packing *packing)
{
	const struct onnx_value *value = onnx_node_input(node, 1);
	const struct npu_tensor *plain = value ? value->constant : NULL;
	struct npu_tensor *packed = &packing->tensor;

	if (!plain || !compose_is_float(plain->dtype) || !compose_elements(plain))
		return false;
	*packing = (struct onnx_packing){ .value = value, .tensor = *plain };
	if (onnx_node_is(node, "Conv")) {
		int64_t groups = onnx_int(node, "group", 1);

		if (plain->rank < 3 || groups < 1 || plain->dims[0] % groups)
			return false;
		packing->groups = groups;
		packed->rank = 3;
		packed->dims[0] = groups;
		packed->dims[1] = compose_elements(plain) / plain->dims[0];
		packed->dims[2] = plain->dims[0] / groups;
	} else if (onnx_node_is(node, "Gemm") && plain->rank == 2) {
		packing->transposed = onnx_int(node, "transB", 0);
		packed->dims[0] = plain->dims[packing->transposed];
		packed->dims[1] = plain->dims[!packing->transposed];
	} else if (!onnx_node_is(node, "MatMul") || plain->rank < 2) {
		return false;
	}
	if (plain->dtype == NPU_F32)
		packed->dtype = weight_dtype;
	if (suits_tiles(packed))
		packed->layout = NPU_NZ;
	return true;
}

static int reserve(struct onnx_store *store, struct npu_tensor *t)
{
	uint64_t bytes = 0;
	int ret = front_check(npu_tensor_bytes(t, &bytes));

	t->offset = store->size;
	store->size += (bytes + WEIGHT_ALIGN - 1) / WEIGHT_ALIGN * WEIGHT_ALIGN;
	return ret;
}

/* Give @node its packed weight, if it has one. That use of the constant then no longer counts. */
static int plan_weight(struct onnx_store *store, struct onnx_node *node, uint32_t weight_dtype)
{
	struct onnx_packing *packing = &store->packings[store->nr_packings], *same;

	if (!choose_packing(node, weight_dtype, packing))
		return 0;
	for (same = store->packings; same->value != packing->value ||
	     same->transposed != packing->transposed || same->groups != packing->groups;)
		same++;
	node->weight = &same->tensor;
	node->inputs[1]->uses--;
	if (same != packing)
		return 0;
	store->nr_packings++;
	if (plain_bytes(packing->value->constant) > store->largest)
		store->largest = plain_bytes(packing->value->constant);
	return reserve(store, &packing->tensor);
}

static int check_range(const struct onnx_value *value, uint32_t dtype)
{
	/* The least number that rounds to infinity. */
	float limit = dtype == NPU_F16 ? 65520.0f : 0x1.ffp127f;
	uint64_t count = compose_elements(value->constant);
	const float *elements = value->data;

	for (uint64_t i = 0; i < count; i++)
		if (fabsf(elements[i]) >= limit && isfinite(elements[i]))
			return front_fail(-ERANGE, "the weight %s holds %g, which overflows %s",
					  value->name, elements[i], npu_dtype_name(dtype));
	return 0;
}

/* The device converts, transposes and tiles the weight, which it reads from @staging. */
static int pack(struct onnx_partition *partition, const struct onnx_packing *packing,
		struct npu_buffer *staging)
{
	struct npu_job job = { .size = sizeof(job) };
	struct npu_tensor plain = *packing->value->constant;
	const struct npu_tensor *arranged = &plain;
	struct composer c;
	int ret = 0;

	if (packing->tensor.dtype != plain.dtype)
		ret = check_range(packing->value, packing->tensor.dtype);
	ret = ret ?: front_check(npu_cmdbuf_create(onnx_device_handle(partition->device), 0,
						   &job.cmdbuf));
	if (ret)
		return ret;
	memcpy(npu_buffer_data(staging), packing->value->data, plain_bytes(&plain));
	plain.buffer = staging;
	plain.offset = 0;

	compose_begin(&c, job.cmdbuf, 0);
	compose_call(&c, npu_cmdbuf_set_label(job.cmdbuf, packing->value->name));
	if (packing->groups)
		arranged = compose_filter_matrix(&c, &plain, packing->groups);
	else if (packing->transposed)
		arranged = compose_move_axis(&c, &plain, 0, 1);
	compose_copy(&c, arranged, &packing->tensor);
	compose_call(&c, npu_cmdbuf_finalize(job.cmdbuf));
	ret = compose_end(&c) ?: onnx_device_run(partition->device, &job);
	npu_cmdbuf_release(job.cmdbuf);
	return ret;
}

static int fill_buffer(const struct onnx_store *store)
{
	struct onnx_partition *partition = store->partition;
	struct npu_device *device = onnx_device_handle(partition->device);
	struct npu_buffer *staging = NULL;
	int ret = front_check(npu_buffer_create(device, store->size, 0, &partition->weights));

	for (uint32_t i = 0; !ret && i < partition->graph.nr_values; i++) {
		const struct onnx_value *value = partition->graph.values[i];

		if (!value->constant || !value->uses || !plain_bytes(value->constant))
			continue;
		value->constant->buffer = partition->weights;
		memcpy((char *)npu_buffer_data(partition->weights) + value->constant->offset,
		       value->data, plain_bytes(value->constant));
	}
	if (!ret && store->nr_packings)
		ret = front_check(npu_buffer_create(device, store->largest, 0, &staging));
	for (uint32_t i = 0; !ret && i < store->nr_packings; i++) {
		store->packings[i].tensor.buffer = partition->weights;
		ret = pack(partition, &store->packings[i], staging);
	}
	npu_buffer_release(staging);
	return ret;
}

int onnx_partition_store_weights(struct onnx_partition *partition, uint32_t weight_dtype)
{
	struct onnx_graph *graph = &partition->graph;
	struct onnx_store store = { .partition = partition };
	uint32_t candidates = 1;
	int ret = 0;

	for (uint32_t i = 0; i < graph->nr_nodes; i++) {
		struct onnx_packing packing;

		candidates += choose_packing(&graph->nodes[i], weight_dtype, &packing);
	}
	store.packings = onnx_arena_array(&graph->arena, candidates, sizeof(*store.packings));
	if (!store.packings)
		return -ENOMEM;
	for (uint32_t i = 0; !ret && i < graph->nr_nodes; i++)
		ret = plan_weight(&store, &graph->nodes[i], weight_dtype);
	for (uint32_t i = 0; !ret && i < graph->nr_values; i++)
		if (graph->values[i]->constant && graph->values[i]->uses)
			ret = reserve(&store, graph->values[i]->constant);
	return ret ?: fill_buffer(&store);
}
