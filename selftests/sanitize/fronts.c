// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The checks that need a front, each with the mistake and with its cure. */

#include "reports.h"

#include <aclnn/aclnn_ops.h>

#include "fronts/api.h"

#define BYTES 64
#define OK(call) ASSERT_EQ(0, call)
#define FILL(dst, count, stream) api->fill(dst, 1, count, true, stream)
#define COPY(dst, src, count, stream) api->copy(dst, src, count, BY_POINTERS, true, stream)

/* Each test runs in a process of its own, which sets these up. */
static const struct api *api;
static void *first, *second;
static char *device, *other, *pinned, pageable[BYTES];

static void set_up(struct __test_metadata *_metadata, const struct api *chosen)
{
	api = chosen;
	sanitize("1");
	/* Pinned memory may be allocated before the device is open. */
	OK(api->allocate_pinned((void **)&pinned, BYTES));
	OK(api->set_device(0));
	OK(api->create_stream(&first));
	OK(api->create_stream(&second));
	OK(api->allocate((void **)&device, BYTES));
	OK(api->allocate((void **)&other, BYTES));
	memset(pinned, 0, BYTES);
}

FIXTURE(front) {
};

FIXTURE_VARIANT(front) {
	const struct api *api;
};

FIXTURE_VARIANT_ADD(front, acl) { &acl };
FIXTURE_VARIANT_ADD(front, cuda) { &cuda };

FIXTURE_SETUP(front)
{
	set_up(_metadata, variant->api);
}

FIXTURE_TEARDOWN(front)
{
}

static int free_device(void *pointer)
{
	return api == &acl ? aclrtFree(pointer) : (int)cudaFree(pointer);
}

TEST_F(front, two_streams_race_until_the_program_waits)
{
	OK(FILL(device, BYTES, first) ?: api->sync() ?: COPY(other, device, BYTES, second));
	EXPECT_NO_REPORT();
	OK(FILL(device, BYTES, first));
	EXPECT_REPORT("race");
}

TEST_F(front, copies_race_on_pinned_memory)
{
	OK(FILL(device, BYTES, first) ?: COPY(pinned, device, 8, first));
	OK(COPY(other, pinned + 8, 8, second));
	EXPECT_NO_REPORT();
	OK(COPY(other, pinned + 7, 8, second));
	EXPECT_REPORT("race");
	EXPECT_IN_REPORT("the pinned memory at");
}

TEST_F(front, only_the_null_stream_of_cuda_waits_for_other_streams)
{
	OK(npu_fault_arm("delay:20@1") ?: FILL(device, BYTES, first));
	OK(api->copy(pageable, device, BYTES, FROM_DEVICE, false, NULL));
	EXPECT_EQ(1, pageable[0]);
	if (api == &acl)
		EXPECT_REPORT("race");
	EXPECT_NO_REPORT();

	OK(FILL(other, BYTES, NULL) ?: COPY(pinned, other, BYTES, second));
	if (api == &acl)
		EXPECT_REPORT("race");
	EXPECT_NO_REPORT();
}

TEST(cuda_does_not_promise_to_wait_for_work_within_the_device)
{
	cudaStream_t independent;

	set_up(_metadata, &cuda);
	OK(cudaStreamCreateWithFlags(&independent, cudaStreamNonBlocking));
	OK(cudaMemset(device, 1, BYTES) ?: cudaStreamSynchronize(NULL));
	OK(COPY(pinned, device, BYTES, independent) ?: api->sync());
	EXPECT_NO_REPORT();
	OK(cudaMemcpy(other, device, BYTES, cudaMemcpyDeviceToDevice));
	OK(COPY(pinned, other, BYTES, independent) ?: api->sync());
	EXPECT_REPORT("race");
	OK(cudaMemset(device, 1, BYTES));
	OK(COPY(pinned, device, BYTES, independent));
	EXPECT_REPORT("race");
}

TEST(cuda_does_not_promise_that_pageable_memory_has_arrived)
{
	cudaStream_t independent;

	set_up(_metadata, &cuda);
	OK(cudaStreamCreateWithFlags(&independent, cudaStreamNonBlocking));
	OK(cudaMemcpy(device, pinned, BYTES, cudaMemcpyHostToDevice));
	OK(COPY(pageable, device, BYTES, independent) ?: FILL(device, BYTES, first));
	OK(cudaMemcpy(other, pageable, BYTES, cudaMemcpyHostToDevice));
	OK(COPY(pageable, device, BYTES, independent));
	EXPECT_NO_REPORT();
	OK(COPY(pageable, other, BYTES, independent));
	EXPECT_REPORT("race");
}

TEST(a_large_upload_races_with_a_gather)
{
	const int64_t rows = 20 << 10, table_dims[] = { rows, 256 }, out_dims[] = { 1, 256 }, one = 1;
	const size_t bytes = rows * 256 * sizeof(float);
	void *host = calloc(1, bytes), *table, *row;
	struct aclTensor *t[3];

	set_up(_metadata, &acl);
	OK(api->allocate(&table, bytes) ?: api->allocate(&row, 1024));
	OK(api->fill(device, 0, BYTES, true, second));
	t[0] = aclCreateTensor(table_dims, 2, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, NULL, 0, table);
	t[1] = aclCreateTensor(&one, 1, ACL_INT32, NULL, 0, ACL_FORMAT_ND, NULL, 0, device);
	t[2] = aclCreateTensor(out_dims, 2, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, NULL, 0, row);
	for (int waits = 1; waits >= 0; waits--) {
		aclOpExecutor *executor;
		uint64_t size;

		EXPECT_NO_REPORT();
		OK(COPY(table, host, bytes, first) ?: waits ? aclrtSynchronizeStream(first) : 0);
		OK(aclnnIndexSelectGetWorkspaceSize(t[0], 0, t[1], t[2], &size, &executor));
		OK(aclnnIndexSelect(NULL, 0, executor, second) ?: api->sync());
	}
	EXPECT_REPORT("race");
	for (int i = 0; i < 3; i++)
		aclDestroyTensor(t[i]);
	free(host);
}

TEST_F(front, a_copy_of_unwritten_memory_is_reported)
{
	OK(FILL(device, 10, first) ?: COPY(device + 11, pageable, BYTES - 11, first));
	OK(COPY(other, device, 10, first) ?: COPY(pinned, device + 11, BYTES - 11, first));
	EXPECT_NO_REPORT();
	OK(COPY(pinned, device, BYTES, first));
	EXPECT_REPORT("unwritten");
	EXPECT_IN_REPORT("byte 10 of the device memory");
	EXPECT_IN_REPORT("The memory was allocated by");
	OK(FILL(device + 10, 1, first) ?: COPY(other, device, BYTES, first));
	EXPECT_NO_REPORT();
}

static int add_to_itself(void *in, int64_t count, void *out, aclrtStream stream)
{
	aclTensor *x = aclCreateTensor(&count, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, &count, 1, in);
	aclTensor *y = aclCreateTensor(&count, 1, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, &count, 1, out);
	aclScalar *one = aclCreateScalar(&(float){ 1 }, ACL_FLOAT);
	aclOpExecutor *executor;
	uint64_t size;
	int ret = aclnnAddGetWorkspaceSize(x, x, one, y, &size, &executor) ?:
		  aclnnAdd(NULL, 0, executor, stream);

	aclDestroyScalar(one);
	aclDestroyTensor(x);
	aclDestroyTensor(y);
	return ret;
}

TEST(an_operator_that_reads_unwritten_memory_is_reported)
{
	set_up(_metadata, &acl);
	OK(FILL(device, 32, first) ?: add_to_itself(device, 8, other, first));
	OK(COPY(pinned, other, 32, first));
	EXPECT_NO_REPORT();
	OK(add_to_itself(device, 9, other, first));
	EXPECT_REPORT("unwritten");
	EXPECT_IN_REPORT("\"aclnnAdd\"");
	EXPECT_IN_REPORT("bytes 0 to 36");
}

TEST(a_view_that_reaches_into_the_slack_is_reported)
{
	setenv("NPU_ACL_SLACK", "64", 1);
	set_up(_metadata, &acl);
	OK(FILL(device, BYTES, first) ?: add_to_itself(device + 32, 8, other, first));
	EXPECT_NO_REPORT();
	OK(add_to_itself(device + 32, 10, other, first));
	EXPECT_REPORT("lifetime");
	EXPECT_IN_REPORT("reaches 8 bytes into the slack");
}

TEST_F(front, changing_the_source_of_a_copy_too_early_is_reported)
{
	OK(COPY(device, pinned, 32, first) ?: api->sync());
	pinned[31] = 1;
	OK(COPY(device, pinned, 32, first));
	pinned[32] = 1;
	OK(api->sync());
	EXPECT_NO_REPORT();

	OK(COPY(device, pinned, 32, first));
	pinned[31] = 2;
	OK(api->sync());
	EXPECT_REPORT("host");
	EXPECT_IN_REPORT("an upload, reads its source: bytes 0 to 32.");
}

TEST_F(front, reusing_one_source_for_two_copies_is_reported)
{
	OK(COPY(device, pinned, BYTES, first));
	pinned[0] = 1;
	OK(COPY(other, pinned, BYTES, first) ?: api->sync());
	EXPECT_REPORT("host");
}

TEST_F(front, changing_the_destination_of_a_copy_too_early_is_reported)
{
	OK(FILL(device, BYTES, first) ?: COPY(pinned, device, BYTES, first));
	pinned[5] = 9;
	OK(api->sync());
	EXPECT_REPORT("host");
	EXPECT_IN_REPORT("a download, writes its destination");
}

TEST_F(front, ordered_copies_may_change_each_others_pinned_memory)
{
	OK(FILL(other, BYTES, first) ?: COPY(device, pinned, BYTES, first));
	OK(COPY(pinned + 8, other, 16, first) ?: COPY(device, pinned, BYTES, first));
	OK(api->fill(other, 2, BYTES, true, first) ?: COPY(pinned, other, BYTES, first));
	OK(api->fill(pinned, 3, 8, true, first) ?: api->sync());
	EXPECT_NO_REPORT();
	EXPECT_EQ(2, pinned[8]);
}

TEST_F(front, freeing_the_pinned_memory_of_a_copy_too_early_is_reported)
{
	OK(COPY(device, pinned, BYTES, first) ?: api->sync() ?: api->free_pinned(pinned));
	EXPECT_NO_REPORT();
	OK(api->allocate_pinned((void **)&pinned, BYTES) ?: COPY(pinned, device, BYTES, first));
	OK(api->free_pinned(pinned) ?: api->sync());
	EXPECT_REPORT("host");
	EXPECT_IN_REPORT("was freed before the program had waited");
}

TEST_F(front, only_cuda_waits_before_it_frees_device_memory)
{
	OK(FILL(device, BYTES, first) ?: api->sync() ?: free_device(device));
	EXPECT_NO_REPORT();
	OK(FILL(other, BYTES, first) ?: free_device(other));
	if (api == &acl)
		EXPECT_REPORT("lifetime");
	EXPECT_NO_REPORT();
}

static void check_stale_pointer(struct __test_metadata *_metadata, size_t size)
{
	char *stale, *fresh;

	OK(api->allocate((void **)&stale, size) ?: free_device(stale));
	OK(api->allocate((void **)&fresh, size) ?: FILL(fresh, size, first));
	EXPECT_NO_REPORT();
	EXPECT_EQ(api->invalid, FILL(stale + 1, 1, first));
	EXPECT_REPORT("lifetime");
	EXPECT_IN_REPORT("is used after it was freed");
	EXPECT_IN_REPORT("It was freed by");
	EXPECT_EQ(api->invalid, free_device(stale));
	EXPECT_REPORT("lifetime");
}

TEST_F(front, a_freed_pointer_is_reported_even_after_a_new_allocation)
{
	check_stale_pointer(_metadata, BYTES);
	check_stale_pointer(_metadata, 1 << 20);
	EXPECT_EQ(api->invalid, FILL(pageable, 1, first));
	EXPECT_NO_REPORT();
}

TEST_F(front, freed_pinned_memory_is_reported)
{
	OK(api->free_pinned(pinned) ?: COPY(device, pinned, BYTES, first));
	EXPECT_REPORT("lifetime");
	EXPECT_EQ(api->invalid, api->free_pinned(pinned));
	EXPECT_REPORT("lifetime");
}

TEST_F(front, freed_memory_is_the_devices_again)
{
	size_t before, after, total;

	OK(aclrtSetDevice(0) ?: aclrtGetMemInfo(ACL_HBM_MEM, &before, &total));
	for (int i = 0; i < 300; i++) {
		OK(acl_allocate((void **)&device, i % 2 ? 200000 : BYTES) ?: aclrtFree(device));
		OK(api->allocate_pinned((void **)&pinned, 10000) ?: api->free_pinned(pinned));
	}
	OK(aclrtGetMemInfo(ACL_HBM_MEM, &after, &total));
	EXPECT_EQ(before, after);
	EXPECT_NO_REPORT();
}

TEST_F(front, a_destroyed_stream_is_reported)
{
	OK(api->destroy_stream(first));
	EXPECT_NE(0, FILL(device, BYTES, pageable));
	EXPECT_NO_REPORT();
	EXPECT_NE(0, COPY(pageable, pinned, BYTES, first));
	EXPECT_REPORT("lifetime");
	EXPECT_IN_REPORT("the handle of a destroyed stream is used");
}

TEST(a_destroyed_event_is_reported)
{
	aclrtEvent event;

	set_up(_metadata, &acl);
	OK(aclrtCreateEvent(&event) ?: aclrtRecordEvent(event, first) ?: aclrtDestroyEvent(event));
	EXPECT_NO_REPORT();
	EXPECT_NE(0, aclrtStreamWaitEvent(second, event));
	EXPECT_REPORT("lifetime");
	EXPECT_IN_REPORT("destroyed event");
}

TEST(a_destroyed_descriptor_is_reported_and_still_works)
{
	const int64_t dims[] = { 2, 8 };
	aclOpExecutor *executor;
	aclTensorList *list;
	aclIntArray *shape;
	aclScalar *one;
	uint64_t size;
	aclTensor *x;

	set_up(_metadata, &acl);
	x = aclCreateTensor(dims, 2, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, dims, 2, device);
	list = aclCreateTensorList((const aclTensor *[]){ x }, 1);
	one = aclCreateScalar(&(float){ 1 }, ACL_FLOAT);
	shape = aclCreateIntArray(dims, 2);
	OK(aclDestroyScalar(one) ?: aclDestroyIntArray(shape));
	EXPECT_NO_REPORT();
	OK(aclnnAddGetWorkspaceSize(x, x, one, x, &size, &executor));
	OK(aclDestroyAclOpExecutor(executor));
	EXPECT_REPORT("lifetime");
	EXPECT_IN_REPORT("destroyed descriptor");
	OK(aclnnCalculateMatmulWeightSize(shape, &size));
	EXPECT_EQ(256, size);
	EXPECT_REPORT("lifetime");

	/* A list takes its tensors with it. */
	OK(aclDestroyTensorList(list));
	EXPECT_NO_REPORT();
	OK(aclnnAbsGetWorkspaceSize(x, x, &size, &executor) ?: aclDestroyAclOpExecutor(executor));
	EXPECT_REPORT("lifetime");
	OK(aclDestroyTensor(x));
	EXPECT_REPORT("lifetime");
}

TEST_HARNESS_MAIN
