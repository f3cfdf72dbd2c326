// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The nan check blames the first command that makes a NaN, and no command that passes one on. */

#include "reports.h"

#include <math.h>

#include "lib/fixture.h"

#define APPLY(func, a, out) \
	npu_cmdbuf_elementwise(self->cmdbuf, NEW(npu_elementwise, func, a, NULL, out))
#define TYPED(type, first, ...) \
	NEW(npu_tensor, .dtype = (type), .offset = 4ULL * (first), .buffer = self->buffer, __VA_ARGS__)

/* The fixture opens its device before a test's body runs. */
static __attribute__((constructor)) void turn_on(void)
{
	set_checks("all");
}

/* Record commands of which the second, in place, takes the root of float 5. */
static int record_root(FIXTURE_DATA(lib) * self)
{
	const struct npu_tensor *temporary = F32(.rank = 1, .dims = { 8 },
						 .storage = NPU_STORAGE_VIRTUAL);

	return npu_cmdbuf_copy(self->cmdbuf, VEC(0, 8), temporary) ?:
	       npu_cmdbuf_set_label(self->cmdbuf, "root") ?: APPLY(NPU_SQRT, temporary, temporary) ?:
	       npu_cmdbuf_set_label(self->cmdbuf, NULL) ?: APPLY(NPU_EXP, temporary, VEC(10, 8));
}

TEST_F(lib, the_command_that_makes_a_nan_is_reported_once)
{
	volatile int rounds = 3;

	capture_reports();
	self->data[5] = 4;
	ASSERT_OK(record_root(self) ?: run(self->stream, self->cmdbuf));
	EXPECT_NO_REPORT();
	EXPECT_LT(fabs(self->data[15] - exp(2)), 1e-5);

	self->data[5] = -4;
	for (int i = 0; i < rounds; i++)
		ASSERT_OK(npu_stream_submit(self->stream, self->cmdbuf));
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_REPORT("nan");
	EXPECT_IN_REPORT("Job 2 of stream 1, \"root\", command 1 (elementwise), writes it to out.");
	EXPECT_TRUE(isnan(self->data[15]));
	EXPECT_EQ(1, self->data[14]);
}

TEST_F(lib, a_nan_that_the_program_gives_is_not_reported)
{
	capture_reports();
	self->data[5] = NAN;
	((double *)self->data)[20] = NAN;
	ASSERT_OK(record_root(self));
	ASSERT_OK(npu_cmdbuf_fill(self->cmdbuf, VEC(20, 1), NAN));
	ASSERT_OK(npu_cmdbuf_copy(self->cmdbuf, TYPED(NPU_F64, 40), VEC(21, 1)));
	ASSERT_OK(npu_cmdbuf_elementwise(self->cmdbuf,
					 NEW(npu_elementwise, NPU_IDENTITY, VEC(0, 1), NULL,
					     VEC(22, 1), .alpha = &(float){ NAN })));
	ASSERT_OK(npu_cmdbuf_scatter(self->cmdbuf, 0, VEC(30, 1),
				     TYPED(NPU_I32, 31, .rank = 1, .dims = { 1 }), VEC(0, 8)));
	ASSERT_OK(run(self->stream, self->cmdbuf));
	EXPECT_NO_REPORT();
	EXPECT_TRUE(isnan(self->data[20]) && isnan(self->data[21]) && isnan(self->data[22]));
}

TEST_F(lib, an_infinity_is_no_nan_but_its_product_with_zero_is)
{
	const struct npu_tensor *weight = TYPED(NPU_F16, 1024, .layout = NPU_NZ, .rank = 2,
						.dims = { 3, 20 });

	capture_reports();
	self->data[100 + 59] = 1e30f;
	ASSERT_OK(npu_cmdbuf_copy(self->cmdbuf, MAT(100, 3, 20), weight));
	ASSERT_OK(npu_cmdbuf_matmul(self->cmdbuf,
				    NEW(npu_matmul, .a = MAT(0, 1, 3), .b = weight,
					.out = TYPED(NPU_BF16, 200, .rank = 2, .dims = { 1, 20 }))));
	ASSERT_OK(run(self->stream, self->cmdbuf));
	EXPECT_REPORT("nan");
	EXPECT_IN_REPORT("command 1 (matmul)");
}

static void check_failure_is_named(struct __test_metadata *_metadata, FIXTURE_DATA(lib) * self)
{
	((int32_t *)self->data)[31] = 8;
	self->data[5] = 1;
	ASSERT_OK(record_root(self));
	ASSERT_OK(npu_cmdbuf_gather(self->cmdbuf, 0, VEC(0, 8),
				    TYPED(NPU_I32, 31, .rank = 1, .dims = { 1 }), VEC(30, 1)));
	EXPECT_REFUSED(EIO, "at command 3 (gather", run(self->stream, self->cmdbuf));
	EXPECT_NO_REPORT();
}

TEST_F(lib, a_failed_job_names_the_recorded_command)
{
	capture_reports();
	check_failure_is_named(_metadata, self);
}

TEST_F(lib, the_check_works_beside_a_trace)
{
	char path[] = "/tmp/npu-trace-XXXXXX", trace[4096] = "";
	int fd = mkstemp(path);

	ASSERT_GE(fd, 0);
	sanitize("nan");
	setenv("NPU_TRACE", path, 1);
	lib_teardown(_metadata, self, variant);
	lib_setup(_metadata, self, variant);
	unlink(path);
	check_failure_is_named(_metadata, self);

	((int32_t *)self->data)[31] = 0;
	self->data[5] = -1;
	ASSERT_OK(npu_stream_submit(self->other, self->cmdbuf) ?: npu_stream_sync(self->other));
	EXPECT_REPORT("nan");
	EXPECT_IN_REPORT("\"root\", command 1 (elementwise)");
	ASSERT_GT(read(fd, trace, sizeof(trace) - 1), 0);
	EXPECT_NE(NULL, strstr(trace, "gather"));
	EXPECT_EQ(NULL, strstr(trace, "reduce"));
	close(fd);
}

TEST_HARNESS_MAIN
