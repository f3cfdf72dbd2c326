// SPDX-License-Identifier: MIT
/* The oneDNN side, with weights packed beforehand in the layout that it asks for. */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <dnnl.h>
#include <dnnl_debug.h>

#include "side.h"

static const dnnl_format_tag_t in_c_order[] = {
	[1] = dnnl_a, [2] = dnnl_ab, [3] = dnnl_abc, [4] = dnnl_abcd,
};

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_t primitive;
static dnnl_primitive_desc_t plan;
static dnnl_exec_arg_t args[12];
static int nr_args;
/* The result as the primitive writes it, and as f32 in C order. */
static dnnl_memory_t result, plain_result;
static bool plain_is_stale;

static void must(dnnl_status_t status)
{
	if (status == dnnl_unimplemented)
		exit(SIDE_UNSUPPORTED);
	if (status != dnnl_success)
		errx(1, "oneDNN: %s", dnnl_status2str(status));
}

static dnnl_memory_desc_t describe(int rank, const uint64_t *dims, dnnl_data_type_t type,
				   dnnl_format_tag_t tag)
{
	dnnl_memory_desc_t desc;
	dnnl_dims_t own = {};

	for (int i = 0; i < rank; i++)
		own[i] = (dnnl_dim_t)dims[i];
	must(dnnl_memory_desc_create_with_tag(&desc, rank, own, type, tag));
	return desc;
}

static dnnl_memory_t allocate(const_dnnl_memory_desc_t desc)
{
	dnnl_memory_t memory;

	must(dnnl_memory_create(&memory, desc, engine,
				work_allocate(dnnl_memory_desc_get_size(desc))));
	return memory;
}

static dnnl_memory_t allocate_plain(int rank, const uint64_t *dims)
{
	return allocate(describe(rank, dims, dnnl_f32, in_c_order[rank]));
}

static float *floats(dnnl_memory_t memory)
{
	void *data;

	must(dnnl_memory_get_data_handle(memory, &data));
	return data;
}

static const_dnnl_memory_desc_t desc_of(dnnl_memory_t memory)
{
	const_dnnl_memory_desc_t desc;

	must(dnnl_memory_get_memory_desc(memory, &desc));
	return desc;
}

static void reorder(dnnl_memory_t from, dnnl_memory_t to)
{
	dnnl_exec_arg_t both[] = { { DNNL_ARG_FROM, from }, { DNNL_ARG_TO, to } };
	dnnl_primitive_desc_t desc;
	dnnl_primitive_t move;

	must(dnnl_reorder_primitive_desc_create(&desc, desc_of(from), engine, desc_of(to), engine,
						NULL));
	must(dnnl_primitive_create(&move, desc));
	must(dnnl_primitive_execute(move, stream, 2, both));
	must(dnnl_stream_wait(stream));
	dnnl_primitive_destroy(move);
	dnnl_primitive_desc_destroy(desc);
}

static dnnl_memory_t add_arg(int arg)
{
	args[nr_args] = (dnnl_exec_arg_t){
		arg, allocate(dnnl_primitive_desc_query_md(plan, dnnl_query_exec_arg_md, arg))
	};
	return args[nr_args++].memory;
}

static void add_input(int arg, enum work_input input, int rank, const uint64_t *dims)
{
	dnnl_memory_t plain = allocate_plain(rank, dims);
	size_t count = dnnl_memory_desc_get_size(desc_of(plain)) / sizeof(float);
	float *data = floats(plain);

	for (size_t i = 0; i < count; i++)
		data[i] = work_value(input, i);
	reorder(plain, add_arg(arg));
	dnnl_memory_destroy(plain);
	free(data);
}

static dnnl_data_type_t type_named(const char *name)
{
	return work_is(name, "f16") ? dnnl_f16 : work_is(name, "bf16") ? dnnl_bf16 : dnnl_f32;
}

static void prepare_matmul(const struct work *work)
{
	uint64_t m = work->dims[0], k = work->dims[1], n = work->dims[2], batch = work->dims[3];
	int rank = batch > 1 ? 3 : 2;
	const uint64_t *a = (uint64_t[]){ batch, m, k } + 3 - rank;
	const uint64_t *b = (uint64_t[]){ batch, k, n } + 3 - rank;
	const uint64_t *out = (uint64_t[]){ batch, m, n } + 3 - rank;
	dnnl_format_tag_t plain = in_c_order[rank], transposed = rank == 3 ? dnnl_acb : dnnl_ba;
	dnnl_format_tag_t a_tag = work_has(work, "a-transposed") ? transposed : plain;
	dnnl_format_tag_t b_tag = work_has(work, "transposed") ? transposed : plain;
	dnnl_data_type_t type = type_named(work->type);
	const char *name;

	if (work_has(work, "nz"))
		b_tag = dnnl_format_tag_any;
	must(dnnl_matmul_primitive_desc_create(&plan, engine, describe(rank, a, type, a_tag),
		describe(rank, b, type_named(work->weight_type), b_tag), NULL,
		describe(rank, out, type, plain), NULL));
	/* The reference code would take minutes, and f32 always has a faster kernel. */
	must(dnnl_primitive_desc_query(plan, dnnl_query_impl_info_str, 0, (void *)&name));
	if (!strncmp(name, "ref", 3))
		exit(SIDE_UNSUPPORTED);
	add_input(DNNL_ARG_SRC, WORK_X, rank, a);
	add_input(DNNL_ARG_WEIGHTS, WORK_WEIGHT, rank, b);
	result = add_arg(DNNL_ARG_DST);
	plain_result = allocate_plain(rank, out);
}

/* [N, C, H, W], or [N, C] if there is one pixel. */
static int image_rank(const struct work *work)
{
	return work->dims[2] * work->dims[3] > 1 ? 4 : 2;
}

static dnnl_memory_desc_t describe_images(const struct work *work)
{
	return describe(image_rank(work), work->dims, type_named(work->type),
			work_has(work, "nhwc") ? dnnl_nhwc : in_c_order[image_rank(work)]);
}

static void add_images(const struct work *work)
{
	add_input(DNNL_ARG_SRC, WORK_X, image_rank(work), work->dims);
	result = add_arg(DNNL_ARG_DST);
	plain_result = allocate_plain(image_rank(work), work->dims);
}

/* Run the forward norm once for its statistics, and plan the gradients in its place. */
static void prepare_gradients(const struct work *work, unsigned int flags)
{
	dnnl_memory_desc_t x = describe_images(work);
	dnnl_primitive_desc_t forward = plan;

	must(dnnl_primitive_create(&primitive, plan));
	side_run();
	if (work_is(work->kind, "batch"))
		must(dnnl_batch_normalization_backward_primitive_desc_create(&plan, engine,
			dnnl_backward, x, x, x, WORK_EPSILON, flags, forward, NULL));
	else if (work_is(work->kind, "group"))
		must(dnnl_group_normalization_backward_primitive_desc_create(&plan, engine,
			dnnl_backward, x, x, x, (dnnl_dim_t)work->dims[4], WORK_EPSILON, flags,
			forward, NULL));
	else
		must(dnnl_layer_normalization_backward_primitive_desc_create(&plan, engine,
			dnnl_backward, x, x, x, NULL, WORK_EPSILON, flags, forward, NULL));
	/* The bias and y, which were added last, are no arguments of this one. */
	nr_args -= flags & dnnl_use_shift ? 2 : 1;
	add_input(DNNL_ARG_DIFF_DST, WORK_DY, image_rank(work), work->dims);
	add_arg(DNNL_ARG_DIFF_SCALE);
	if (flags & dnnl_use_shift)
		add_arg(DNNL_ARG_DIFF_SHIFT);
	result = add_arg(DNNL_ARG_DIFF_SRC);
}

static void prepare_norm(const struct work *work)
{
	bool rms = work_is(work->kind, "rms"), batch = work_is(work->kind, "batch");
	bool backward = work_has(work, "backward"), given = work_has(work, "inference");
	bool training = backward || (batch && !given);
	dnnl_prop_kind_t pass = training ? dnnl_forward_training : dnnl_forward_inference;
	unsigned int flags = dnnl_use_scale | (rms ? dnnl_rms_norm : dnnl_use_shift) |
			     (given ? dnnl_use_global_stats : 0);
	dnnl_memory_desc_t x = describe_images(work);
	const uint64_t *channels = &work->dims[1];

	if (batch)
		must(dnnl_batch_normalization_forward_primitive_desc_create(&plan, engine, pass, x,
			x, WORK_EPSILON, flags, NULL));
	else if (work_is(work->kind, "group"))
		must(dnnl_group_normalization_forward_primitive_desc_create(&plan, engine, pass, x,
			x, (dnnl_dim_t)work->dims[4], WORK_EPSILON, flags, NULL));
	else
		must(dnnl_layer_normalization_forward_primitive_desc_create(&plan, engine, pass, x,
			x, NULL, WORK_EPSILON, flags, NULL));
	if (given) {
		add_input(DNNL_ARG_MEAN, WORK_MEAN, 1, channels);
		add_input(DNNL_ARG_VARIANCE, WORK_VARIANCE, 1, channels);
	} else if (training) {
		if (!rms)
			add_arg(DNNL_ARG_MEAN);
		add_arg(DNNL_ARG_VARIANCE);
	}
	add_input(DNNL_ARG_SCALE, WORK_SCALE, 1, channels);
	add_images(work);
	if (!rms)
		add_input(DNNL_ARG_SHIFT, WORK_BIAS, 1, channels);
	if (backward)
		prepare_gradients(work, flags);
}

static void prepare_softmax(const struct work *work)
{
	dnnl_memory_desc_t x = describe_images(work);

	must(dnnl_softmax_forward_primitive_desc_create(&plan, engine, dnnl_forward_inference,
							dnnl_softmax_accurate, x, x, 1, NULL));
	add_images(work);
}

void side_prepare(const struct work *work)
{
	must(dnnl_engine_create(&engine, dnnl_cpu, 0));
	must(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
	if (work_is(work->kind, "matmul"))
		prepare_matmul(work);
	else if (work_is(work->kind, "softmax"))
		prepare_softmax(work);
	else
		prepare_norm(work);
	must(dnnl_primitive_create(&primitive, plan));
}

void side_run(void)
{
	must(dnnl_primitive_execute(primitive, stream, nr_args, args));
	must(dnnl_stream_wait(stream));
	plain_is_stale = true;
}

float side_result(uint64_t index)
{
	if (plain_is_stale)
		reorder(result, plain_result);
	plain_is_stale = false;
	return floats(plain_result)[index];
}
