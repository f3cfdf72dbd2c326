// SPDX-License-Identifier: MIT
/* The oneDNN side, with weights packed beforehand in the layout that it asks for. */

#include <err.h>
#include <stdlib.h>

#include <dnnl.h>
#include <dnnl_debug.h>

#include "side.h"

static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_t primitive;
static dnnl_primitive_desc_t plan;
static dnnl_exec_arg_t args[8];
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
	return allocate(describe(rank, dims, dnnl_f32,
				 rank == 1 ? dnnl_a : rank == 2 ? dnnl_ab : dnnl_abcd));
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

static void prepare_matmul(const uint64_t *d, dnnl_data_type_t type)
{
	uint64_t out[] = { d[0], d[2] };

	must(dnnl_matmul_primitive_desc_create(&plan, engine, describe(2, d, type, dnnl_ab),
					       describe(2, d + 1, type, dnnl_format_tag_any), NULL,
					       describe(2, out, type, dnnl_ab), NULL));
	add_input(DNNL_ARG_SRC, WORK_X, 2, d);
	add_input(DNNL_ARG_WEIGHTS, WORK_WEIGHT, 2, d + 1);
	plain_result = allocate_plain(2, out);
}

static void prepare_norm(const struct work *work, dnnl_data_type_t type)
{
	bool rms = work_is(work->kind, "rms"), batch = work_is(work->kind, "batch");
	unsigned int flags = dnnl_use_scale | (rms ? dnnl_rms_norm : dnnl_use_shift);
	dnnl_format_tag_t tag = work_is(work->variant, "nhwc") ? dnnl_nhwc : dnnl_nchw;
	int rank = batch ? 4 : 2;
	dnnl_memory_desc_t x = describe(rank, work->dims, type, batch ? tag : dnnl_ab);

	if (batch) {
		must(dnnl_batch_normalization_forward_primitive_desc_create(&plan, engine,
			dnnl_forward_training, x, x, WORK_EPSILON, flags, NULL));
		add_arg(DNNL_ARG_MEAN);
		add_arg(DNNL_ARG_VARIANCE);
	} else {
		must(dnnl_layer_normalization_forward_primitive_desc_create(&plan, engine,
			dnnl_forward_inference, x, x, NULL, WORK_EPSILON, flags, NULL));
	}
	add_input(DNNL_ARG_SRC, WORK_X, rank, work->dims);
	add_input(DNNL_ARG_SCALE, WORK_SCALE, 1, work->dims + 1);
	if (!rms)
		add_input(DNNL_ARG_SHIFT, WORK_BIAS, 1, work->dims + 1);
	plain_result = allocate_plain(rank, work->dims);
}

void side_prepare(const struct work *work)
{
	dnnl_data_type_t type = work_is(work->type, "f16")  ? dnnl_f16 :
				work_is(work->type, "bf16") ? dnnl_bf16 : dnnl_f32;

	must(dnnl_engine_create(&engine, dnnl_cpu, 0));
	must(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
	if (work_is(work->kind, "matmul"))
		prepare_matmul(work->dims, type);
	else
		prepare_norm(work, type);
	result = add_arg(DNNL_ARG_DST);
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
