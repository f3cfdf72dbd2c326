// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The layout of the uapi, the query, and command buffers. */

#include "kselftest_harness.h"

#include "util.h"

#define HAS_SIZE(type, size) _Static_assert(sizeof(struct type) == (size), #type)
#define HAS_NUMBER(name, number) _Static_assert(DRM_IOCTL_NPU_##name == (number), #name)

HAS_SIZE(drm_npu_uring_cmd, 16);
HAS_SIZE(drm_npu_array, 16);
HAS_SIZE(drm_npu_binding, 32);
HAS_SIZE(drm_npu_after, 16);
HAS_SIZE(drm_npu_sync, 16);
HAS_SIZE(drm_npu_dump, 64);
HAS_SIZE(npu_cmd_header, 8);
HAS_SIZE(npu_cmd_tensor, 144);
HAS_SIZE(npu_cmd_scalar, 16);
HAS_SIZE(npu_cmd_copy, 296);
HAS_SIZE(npu_cmd_fill, 160);
HAS_SIZE(npu_cmd_timestamp, 152);
HAS_SIZE(npu_cmd_pad, 368);
HAS_SIZE(npu_cmd_matmul, 768);
HAS_SIZE(npu_cmd_norm, 1488);
HAS_SIZE(npu_cmd_norm_backward, 1184);
HAS_SIZE(npu_cmd_elementwise, 480);
HAS_SIZE(npu_cmd_softmax, 464);

/* A number holds the size of its struct. */
HAS_NUMBER(QUERY, 0x80606440);
HAS_NUMBER(BO_CREATE, 0xc0186441);
HAS_NUMBER(BO_INFO, 0xc0186442);
HAS_NUMBER(QUEUE_CREATE, 0xc0186443);
HAS_NUMBER(QUEUE_DESTROY, 0x40086444);
HAS_NUMBER(QUEUE_WAIT, 0xc0386445);
HAS_NUMBER(QUEUE_ABORT, 0x40086446);
HAS_NUMBER(QUEUE_RESET, 0x40086447);
HAS_NUMBER(CMDBUF_CREATE, 0xc0a06448);
HAS_NUMBER(CMDBUF_DESTROY, 0x40086449);
HAS_NUMBER(SUBMIT, 0xc060644a);
HAS_NUMBER(QUEUE_FENCE, 0xc018644b);

TEST(node_has_our_name_and_the_core_features)
{
	int fd = device_open();
	drmVersionPtr version = drmGetVersion(fd);
	uint64_t value = 0;

	ASSERT_NE(NULL, version);
	EXPECT_STREQ(DRM_NPU_DRIVER_NAME, version->name);
	drmFreeVersion(version);
	EXPECT_EQ(0, drmGetCap(fd, DRM_CAP_SYNCOBJ_TIMELINE, &value));
	EXPECT_EQ(1, value);
	EXPECT_EQ(0, drmGetCap(fd, DRM_CAP_PRIME, &value));
	EXPECT_EQ(DRM_PRIME_CAP_IMPORT | DRM_PRIME_CAP_EXPORT, value);
}

TEST(query_describes_the_device)
{
	struct drm_npu_query query = device_query(device_open());
	char text[32];

	EXPECT_EQ(DRM_NPU_VERSION, query.version);
	EXPECT_EQ(NPU_CMD_VERSION, query.cmd_version);
	EXPECT_TRUE(query.opcodes & 1 << NPU_OP_FILL);
	EXPECT_FALSE(query.opcodes & 1);
	EXPECT_TRUE(query.backend == DRM_NPU_BACKEND_KERNEL ||
		    query.backend == DRM_NPU_BACKEND_VIRTIO);
#if defined(__x86_64__) || defined(__i386__)
	if (__builtin_cpu_supports("avx2"))
		EXPECT_NE(NPU_ISA_GENERIC, query.isa);
#endif
	EXPECT_GE(query.threads, 1);
	EXPECT_GE(query.max_slots, 1024);
	EXPECT_GT(query.memory_total, query.memory_used);

	ASSERT_GT(read_text(text, sizeof(text), "/sys/module/npu/parameters/timeout_ms"), 0);
	EXPECT_EQ(number_after(text, ""), query.timeout_ms);
	ASSERT_GT(read_text(text, sizeof(text), "/sys/module/npu/parameters/deadline_ms"), 0);
	EXPECT_EQ(number_after(text, ""), query.deadline_ms);
}

TEST(every_ioctl_refuses_a_bad_pointer)
{
	static const unsigned long requests[] = {
		DRM_IOCTL_NPU_QUERY, DRM_IOCTL_NPU_BO_CREATE, DRM_IOCTL_NPU_BO_INFO,
		DRM_IOCTL_NPU_QUEUE_CREATE, DRM_IOCTL_NPU_QUEUE_DESTROY, DRM_IOCTL_NPU_QUEUE_WAIT,
		DRM_IOCTL_NPU_QUEUE_ABORT, DRM_IOCTL_NPU_QUEUE_RESET, DRM_IOCTL_NPU_CMDBUF_CREATE,
		DRM_IOCTL_NPU_CMDBUF_DESTROY, DRM_IOCTL_NPU_SUBMIT, DRM_IOCTL_NPU_QUEUE_FENCE,
	};
	int fd = device_open();

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		EXPECT_EQ(-EFAULT, call(fd, requests[i], (void *)BAD_ADDRESS));
	EXPECT_EQ(-EINVAL, call(fd, DRM_IO(DRM_COMMAND_BASE + DRM_NPU_QUEUE_FENCE + 1), NULL));
}

TEST(ids_belong_to_one_file)
{
	int fd = device_open(), other = device_open();
	struct drm_npu_bo_info info = { .handle = bo_create(fd, 1).handle };
	struct queue queue = queue_create(fd);

	queue.fd = other;
	EXPECT_EQ(-ENOENT, call(other, DRM_IOCTL_NPU_BO_INFO, &info));
	EXPECT_EQ(-ENOENT, queue_control(&queue, DRM_IOCTL_NPU_QUEUE_DESTROY));
	EXPECT_EQ(-ENOENT, cmdbuf_destroy(other, cmdbuf_fill(fd, 1, 1)));
}

/* Three good commands, and a request to create them. */
FIXTURE(cmdbuf) {
	int fd;
	struct npu_cmd_fill fills[3];
	struct drm_npu_cmdbuf_create args;
};

FIXTURE_SETUP(cmdbuf)
{
	self->fd = device_open();
	for (int i = 0; i < 3; i++)
		self->fills[i] = fill_command(0, 3 - i, i + 1);
	self->args = (struct drm_npu_cmdbuf_create){
		.commands = (uintptr_t)self->fills,
		.size = sizeof(self->fills),
		.nr_slots = 1,
	};
}

FIXTURE_TEARDOWN(cmdbuf)
{
	close(self->fd);
}

#define CREATE() call(self->fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &self->args)

/* With @field set to @value and nothing else wrong, the creation gives @error. */
#define EXPECT_REFUSAL(error, field, value) \
	do { \
		typeof(field) good = (field); \
		(field) = (value); \
		EXPECT_EQ(-(error), CREATE()); \
		(field) = good; \
	} while (0)

TEST_F(cmdbuf, is_a_private_copy_that_runs_in_order_and_replays)
{
	struct queue queue = queue_create(self->fd);
	struct bo bo = bo_create(self->fd, PAGE);
	struct job job;

	ASSERT_EQ(0, CREATE());
	memset(self->fills, 0xff, sizeof(self->fills));
	for (uint64_t i = 0; i < 2; i++) {
		job_init(&job, &queue, self->args.cmdbuf);
		job_bind(&job, bo.handle, 16 * i);
		ASSERT_EQ(0, job_submit(&job));
	}
	ASSERT_EQ(0, queue_sync(&queue));
	EXPECT_EQ(0, memcmp(bo.map, (uint32_t []){ 3, 2, 1, 0, 3, 2, 1, 0 }, 32));
}

TEST_F(cmdbuf, may_be_empty)
{
	struct queue queue = queue_create(self->fd);
	struct job job;

	job_init(&job, &queue, cmdbuf_create(self->fd, NULL, 0, 0));
	ASSERT_EQ(0, job_submit(&job));
	EXPECT_EQ(0, queue_sync(&queue));
}

TEST_F(cmdbuf, bad_arguments_are_refused)
{
	struct drm_npu_query query = device_query(self->fd);

	EXPECT_REFUSAL(EINVAL, self->args.flags, 1);
	EXPECT_REFUSAL(EINVAL, self->args.pad, 1);
	EXPECT_REFUSAL(EFAULT, self->args.commands, BAD_ADDRESS);
	EXPECT_REFUSAL(E2BIG, self->args.size, query.max_cmdbuf_size + 8);
	EXPECT_NE(NULL, strstr(self->args.reason, "size"));
	EXPECT_REFUSAL(E2BIG, self->args.nr_slots, query.max_slots + 1);
	EXPECT_NE(NULL, strstr(self->args.reason, "nr_slots"));
	EXPECT_EQ(0, CREATE());
}

TEST_F(cmdbuf, refusal_says_which_command_and_why)
{
	EXPECT_REFUSAL(EINVAL, self->fills[1].dst.strides[0], 0);
	EXPECT_EQ(1, self->args.error_command);
	EXPECT_NE(NULL, strstr(self->args.reason, "fill: dst "));
	EXPECT_REFUSAL(EINVAL, self->fills[2].dst.slot, 1);
	EXPECT_EQ(2, self->args.error_command);
	EXPECT_NE(NULL, strstr(self->args.reason, "slot"));
	EXPECT_REFUSAL(EOPNOTSUPP, self->fills[0].header.opcode, 63);
	EXPECT_EQ(0, self->args.error_command);
	EXPECT_NE(NULL, strstr(self->args.reason, "opcode"));
	EXPECT_REFUSAL(EINVAL, self->args.size, sizeof(self->fills) - 1);
	EXPECT_EQ(2, self->args.error_command);
	EXPECT_REFUSAL(E2BIG, self->fills[1].dst.dims[0], device_query(self->fd).max_work);
	EXPECT_NE(NULL, strstr(self->args.reason, "work"));
}

TEST_F(cmdbuf, destroy_frees_the_id_once)
{
	struct drm_npu_cmdbuf_destroy args = { .cmdbuf = cmdbuf_fill(self->fd, 1, 1), .pad = 1 };

	EXPECT_EQ(-EINVAL, call(self->fd, DRM_IOCTL_NPU_CMDBUF_DESTROY, &args));
	EXPECT_EQ(0, cmdbuf_destroy(self->fd, args.cmdbuf));
	EXPECT_EQ(-ENOENT, cmdbuf_destroy(self->fd, args.cmdbuf));
	EXPECT_EQ(-ENOENT, cmdbuf_destroy(self->fd, 0));
}

TEST_HARNESS_MAIN
