// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * libnpu answers from the command set of the device that it has opened. .ci/compat runs this on
 * nodes whose driver or device is of release 0.1, and sets NPU_TEST_OLD_DEVICE to say so.
 */

#include "fixture.h"

/* Each of these turns the floats 3, -1 and 2 into one float, in a way that release 0.1 lacks. */
static int new_command(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *x,
		       const struct npu_tensor *out)
{
	return npu_cmdbuf_reduce(cmdbuf, NEW(npu_reduce, .kind = NPU_REDUCE_SUM, .axes = 1, .x = x,
					     .out = out));
}

static int new_function(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *x,
			const struct npu_tensor *out)
{
	struct npu_tensor second;

	return npu_tensor_slice(x, 0, 1, 1, 1, &second) ?:
	       npu_cmdbuf_elementwise(cmdbuf, NEW(npu_elementwise, NPU_ABS, &second, NULL, out));
}

static int new_conversion(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *x,
			  const struct npu_tensor *out)
{
	const struct npu_tensor *integer = NEW(npu_tensor, .dtype = NPU_I32, .rank = 1,
					       .dims = { 1 }, .storage = NPU_STORAGE_VIRTUAL);
	struct npu_tensor third;

	return npu_tensor_slice(x, 0, 2, 1, 1, &third) ?:
	       npu_cmdbuf_copy(cmdbuf, &third, integer) ?: npu_cmdbuf_copy(cmdbuf, integer, out);
}

static int new_flag(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *x,
		    const struct npu_tensor *out)
{
	struct npu_tensor first;

	return npu_tensor_slice(x, 0, 0, 1, 1, &first) ?:
	       npu_cmdbuf_softmax(cmdbuf, NEW(npu_softmax, .x = &first, .out = out,
					      .flags = NPU_SOFTMAX_EMPTY_IS_NAN));
}

static int new_layout(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *x,
		      const struct npu_tensor *out)
{
	const struct npu_tensor *tiled = NEW(npu_tensor, .dtype = NPU_F32, .layout = NPU_NZ,
					     .rank = 2, .dims = { 1, 1 }, .id = 1,
					     .storage = NPU_STORAGE_VIRTUAL);
	struct npu_tensor first, matrix;

	return npu_tensor_slice(x, 0, 0, 1, 1, &first) ?:
	       npu_tensor_reshape(out, 2, tiled->dims, &matrix) ?:
	       npu_cmdbuf_copy(cmdbuf, &first, tiled) ?: npu_cmdbuf_copy(cmdbuf, tiled, &matrix);
}

TEST_F(lib, what_is_newer_than_the_device_is_refused_when_recorded_and_otherwise_runs)
{
	static typeof(new_command) *const records[] = { new_command, new_function, new_conversion,
							new_flag, new_layout };
	static const float results[] = { 4, 1, 2, 1, 3 };
	int wanted = getenv("NPU_TEST_OLD_DEVICE") ? -EOPNOTSUPP : 0;
	struct npu_cmdbuf *check_only;

	memcpy(self->data, (float[]){ 3, -1, 2 }, 3 * sizeof(float));
	for (int i = 0; i < ARRAY_SIZE(records); i++) {
		ASSERT_OK(npu_cmdbuf_create(self->device, NPU_CMDBUF_CHECK_ONLY, &check_only));
		EXPECT_EQ(wanted, records[i](check_only, VEC(0, 3), VEC(4 + i, 1)));
		npu_cmdbuf_release(check_only);
		EXPECT_EQ(wanted, records[i](self->cmdbuf, VEC(0, 3), VEC(4 + i, 1)));
	}

	/* A refusal leaves the command buffer fit for what the device does know. */
	ASSERT_OK(record_add(self->cmdbuf, VEC(0, 1), VEC(2, 1), VEC(3, 1)));
	ASSERT_OK(run(self->stream, self->cmdbuf));
	EXPECT_EQ(5, self->data[3]);
	for (int i = 0; i < ARRAY_SIZE(records); i++)
		EXPECT_EQ(wanted ? 0 : results[i], self->data[4 + i]);
}

TEST_HARNESS_MAIN
