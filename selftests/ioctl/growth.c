// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Structs of other sizes than the driver's. The first sizes are written out here and never change,
 * so once a struct has grown, these tests pass what an older program would.
 */

#include "kselftest_harness.h"

#include "util.h"

#define FIRST_SUBMIT	96
#define FIRST_BINDING	32

static const struct {
	unsigned long request;
	unsigned int first_size;
	/* What a struct of zeros gives. */
	int result;
} ioctls[] = {
	{ DRM_IOCTL_NPU_QUERY, 96, 0 },
	{ DRM_IOCTL_NPU_BO_CREATE, 24, -EINVAL },
	{ DRM_IOCTL_NPU_BO_INFO, 24, -ENOENT },
	{ DRM_IOCTL_NPU_QUEUE_CREATE, 24, 0 },
	{ DRM_IOCTL_NPU_QUEUE_DESTROY, 8, -ENOENT },
	{ DRM_IOCTL_NPU_QUEUE_WAIT, 56, -ENOENT },
	{ DRM_IOCTL_NPU_QUEUE_ABORT, 8, -ENOENT },
	{ DRM_IOCTL_NPU_QUEUE_RESET, 8, -ENOENT },
	{ DRM_IOCTL_NPU_CMDBUF_CREATE, 160, 0 },
	{ DRM_IOCTL_NPU_CMDBUF_DESTROY, 8, -ENOENT },
	{ DRM_IOCTL_NPU_SUBMIT, FIRST_SUBMIT, -ENOENT },
	{ DRM_IOCTL_NPU_QUEUE_FENCE, 24, 0 },
};

/* @size zero bytes, behind which nothing can be read or written. */
static void *before_a_hole(size_t size)
{
	char *pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			   0);

	MUST(pages != MAP_FAILED && !mprotect(pages + 2 * PAGE, PAGE, PROT_NONE));
	return pages + 2 * PAGE - size;
}

static int call_with_size(int fd, unsigned long request, unsigned int size, uint8_t last_byte)
{
	uint8_t *args = before_a_hole(size);

	args[size - 1] = last_byte;
	return call(fd, (request & ~IOCSIZE_MASK) | size << _IOC_SIZESHIFT, args);
}

TEST(an_ioctl_takes_any_size_from_the_first_to_a_page)
{
	int fd = device_open();

	for (size_t i = 0; i < ARRAY_SIZE(ioctls); i++) {
		unsigned long request = ioctls[i].request;

		EXPECT_EQ(-EINVAL, call_with_size(fd, request, ioctls[i].first_size - 1, 0));
		EXPECT_EQ(ioctls[i].result, call_with_size(fd, request, ioctls[i].first_size, 0));
		EXPECT_EQ(ioctls[i].result, call_with_size(fd, request, PAGE, 0));
		EXPECT_EQ(-E2BIG, call_with_size(fd, request, PAGE + 1, 0));
	}
}

TEST(an_ioctl_refuses_input_that_the_driver_does_not_know)
{
	int fd = device_open();

	for (size_t i = 0; i < ARRAY_SIZE(ioctls); i++) {
		unsigned long request = ioctls[i].request;

		EXPECT_EQ(request & IOC_IN ? -E2BIG : 0,
			  call_with_size(fd, request, _IOC_SIZE(request) + 8, 1));
	}
}

TEST(a_submit_and_its_arrays_are_read_in_their_first_sizes)
{
	struct queue queue = queue_create(device_open());
	struct drm_npu_submit *args = before_a_hole(FIRST_SUBMIT);
	void *binding = before_a_hole(FIRST_BINDING);
	struct bo bo = bo_create(queue.fd, PAGE);
	struct io_uring ring;
	struct job job;

	job_init(&job, &queue, cmdbuf_fill(queue.fd, 1, 9));
	job_bind(&job, bo.handle, 0);
	memcpy(binding, job.bindings, FIRST_BINDING);
	job.args.bindings = (struct drm_npu_array){ FIRST_BINDING, 1, (uintptr_t)binding };
	memcpy(args, &job.args, FIRST_SUBMIT);

	ring_init(&ring, 0);
	ring_payload(ring_prepare(&ring, queue.fd, args))->size = FIRST_SUBMIT;
	EXPECT_EQ(0, ring_result(&ring, NULL));
	EXPECT_EQ(9, bo.map[0]);
}

TEST_HARNESS_MAIN
