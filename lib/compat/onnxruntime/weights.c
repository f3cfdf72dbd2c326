// SPDX-License-Identifier: MIT
/*
 * Moving the constants of a graph's partitions to one buffer of the device. A product's weight is
 * stored as the product wants it: as matrices [k, n] in the NZ layout. A constant that has any other
 * use is stored as it is, and then it is packed too only if that changes its type.
 */

#include <math.h>
#include <search.h>

#include "program.h"
#include "window.h"

#define WEIGHT_ALIGN 256

/* How a node arranges its second input. */
struct onnx_packing {
	bool transposed;
	/* Of a convolution, and otherwise 0. */
	uint64_t groups;
	struct npu_tensor tensor;
};

/* A constant, which each partition that reads it has as a value of the same name. */
struct onnx_constant {
	struct onnx_constant *next;
	const struct onnx_value *value;
	bool is_plain, is_packed;
	uint64_t plain_offset;
	struct onnx_packing packing;
};

struct onnx_store {
	struct onnx_arena arena;
	struct onnx_device *device;
	uint32_t weight_dtype;
	/* The same constants, as a list and as a tree. */
	struct onnx_constant *constants;
	void *by_name;
	/* The bytes of the buffer, and those of the largest weight as the model has it. */
	uint64_t size, largest;
	struct npu_buffer *buffer;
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
	*packing = (struct onnx_packing){ .tensor = *plain };
	if (onnx_node_is(node, "Conv")) {
		int64_t groups = onnx_int(node, "group", 1);

		if (groups < 1 || !compose_filter_dims(plain, groups, packed->dims))
			return false;
		packing->groups = groups;
		packed->rank = FILTER_RANK;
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

static int compare_names(const void *first, const void *second)
{
	return strcmp(((const struct onnx_constant *)first)->value->name,
		      ((const struct onnx_constant *)second)->value->name);
}

/* Returns NULL if memory has run out. */
static struct onnx_constant *constant_of(struct onnx_store *store, const struct onnx_value *value)
{
	const struct onnx_constant key = { .value = value };
	struct onnx_constant **found = tfind(&key, &store->by_name, compare_names), *constant;

	if (found)
		return *found;
	constant = onnx_arena_array(&store->arena, 1, sizeof(*constant));
	if (!constant)
		return NULL;
	constant->value = value;
	constant->next = store->constants;
	store->constants = constant;
	return tsearch(constant, &store->by_name, compare_names) ? constant : NULL;
}

/* Whether input @index of @node is a weight that it wants as @constant is packed. */
static bool takes_packed(const struct onnx_store *store, const struct onnx_node *node,
			 uint32_t index, const struct onnx_constant *constant)
{
	struct onnx_packing wanted;

	return index == 1 && constant->is_packed &&
	       choose_packing(node, store->weight_dtype, &wanted) &&
	       wanted.transposed == constant->packing.transposed &&
	       wanted.groups == constant->packing.groups;
}

static int note_uses(struct onnx_store *store, const struct onnx_node *node)
{
	for (uint32_t i = 0; node->op && i < node->nr_inputs; i++) {
		struct onnx_constant *constant;

		if (!node->inputs[i] || !node->inputs[i]->constant)
			continue;
		constant = constant_of(store, node->inputs[i]);
		if (!constant)
			return front_out_of_memory();
		if (i == 1 && !constant->is_packed)
			constant->is_packed = choose_packing(node, store->weight_dtype,
							     &constant->packing);
		constant->is_plain |= !takes_packed(store, node, i, constant);
	}
	return 0;
}

static int reserve(struct onnx_store *store, const struct npu_tensor *t, uint64_t *offset)
{
	uint64_t bytes = 0;
	int ret = front_check(npu_tensor_bytes(t, &bytes));

	*offset = store->size;
	store->size += (bytes + WEIGHT_ALIGN - 1) / WEIGHT_ALIGN * WEIGHT_ALIGN;
	return ret;
}

static int place(struct onnx_store *store, struct onnx_constant *constant)
{
	const struct npu_tensor *plain = constant->value->constant;
	struct npu_tensor *packed = &constant->packing.tensor;
	int ret = constant->is_plain ? reserve(store, plain, &constant->plain_offset) : 0;

	if (constant->is_plain && packed->dtype == plain->dtype)
		constant->is_packed = false;
	if (ret || !constant->is_packed)
		return ret;
	if (plain_bytes(plain) > store->largest)
		store->largest = plain_bytes(plain);
	return reserve(store, packed, &packed->offset);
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
static int pack(struct onnx_device *device, const struct onnx_value *value,
		const struct onnx_packing *packing, struct npu_buffer *staging)
{
	struct npu_job job = { .size = sizeof(job) };
	struct npu_tensor plain = *value->constant;
	const struct npu_tensor *arranged = &plain;
	struct composer c;
	int ret = 0;

	if (packing->tensor.dtype != plain.dtype)
		ret = check_range(value, packing->tensor.dtype);
	ret = ret ?: front_check(npu_cmdbuf_create(onnx_device_handle(device), 0, &job.cmdbuf));
	if (ret)
		return ret;
	memcpy(npu_buffer_data(staging), value->data, plain_bytes(&plain));
	plain.buffer = staging;
	plain.offset = 0;

	compose_begin(&c, job.cmdbuf, 0);
	compose_call(&c, npu_cmdbuf_set_label(job.cmdbuf, value->name));
	if (packing->groups)
		arranged = compose_filter_matrix(&c, &plain, packing->groups);
	else if (packing->transposed)
		arranged = compose_move_axis(&c, &plain, 0, 1);
	compose_copy(&c, arranged, &packing->tensor);
	compose_call(&c, npu_cmdbuf_finalize(job.cmdbuf));
	ret = compose_end(&c) ?: onnx_device_run(device, &job);
	npu_cmdbuf_release(job.cmdbuf);
	return ret;
}

static int fill_buffer(struct onnx_store *store)
{
	struct npu_device *device = onnx_device_handle(store->device);
	struct npu_buffer *staging = NULL;
	int ret = front_check(npu_buffer_create(device, store->size, 0, &store->buffer));

	if (!ret && store->largest)
		ret = front_check(npu_buffer_create(device, store->largest, 0, &staging));
	for (struct onnx_constant *constant = store->constants; !ret && constant;
	     constant = constant->next) {
		const struct onnx_value *value = constant->value;
		uint32_t evictions = 0;

		if (constant->is_plain && plain_bytes(value->constant))
			memcpy((char *)npu_buffer_data(store->buffer) + constant->plain_offset,
			       value->data, plain_bytes(value->constant));
		constant->packing.tensor.buffer = store->buffer;
		if (!constant->is_packed)
			continue;
		do {
			ret = pack(store->device, value, &constant->packing, staging);
		} while (onnx_programs_make_room(ret, &evictions));
	}
	npu_buffer_release(staging);
	return ret;
}

/* Tell @node, whose memory is @arena, where its constants are. */
static int hand_out(struct onnx_store *store, struct onnx_node *node, struct onnx_arena *arena)
{
	for (uint32_t i = 0; node->op && i < node->nr_inputs; i++) {
		struct onnx_value *value = node->inputs[i];
		const struct onnx_constant *constant;
		struct npu_tensor *weight;

		if (!value || !value->constant)
			continue;
		constant = constant_of(store, value);
		if (constant->is_plain && plain_bytes(value->constant)) {
			value->constant->buffer = store->buffer;
			value->constant->offset = constant->plain_offset;
		}
		if (!takes_packed(store, node, i, constant))
			continue;
		weight = onnx_arena_array(arena, 1, sizeof(*weight));
		if (!weight)
			return -ENOMEM;
		*weight = constant->packing.tensor;
		node->weight = weight;
	}
	return 0;
}

static void leave_to_arena(void *constant)
{
}

int onnx_store_weights(struct onnx_partition *first, uint32_t weight_dtype)
{
	struct onnx_store store = { .device = first->device, .weight_dtype = weight_dtype };
	int ret = 0;

	for (struct onnx_partition *p = first; p; p = p->sibling)
		for (uint32_t i = 0; !ret && i < p->graph.nr_nodes; i++)
			ret = note_uses(&store, &p->graph.nodes[i]);
	for (struct onnx_constant *constant = store.constants; !ret && constant;
	     constant = constant->next)
		ret = place(&store, constant);
	ret = ret ?: fill_buffer(&store);
	for (struct onnx_partition *p = first; p; p = p->sibling) {
		p->weights = store.buffer;
		for (uint32_t i = 0; !ret && i < p->graph.nr_nodes; i++)
			ret = hand_out(&store, &p->graph.nodes[i], &p->graph.arena);
	}
	tdestroy(store.by_name, leave_to_arena);
	onnx_arena_free(&store.arena);
	return ret;
}
