// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Two threads make random calls on one file. NPU_TEST_SEED and NPU_TEST_SECONDS steer it. */

#include <pthread.h>
#include <stdatomic.h>

#include "kselftest_harness.h"

#include "common/random.h"
#include "util.h"

#define POOL		8
#define CALLS_PER_FILE	400

/* Ids that were once valid. The threads race on them on purpose. */
struct pools {
	_Atomic uint32_t buffers[POOL], cmdbufs[POOL], queues[POOL], syncobjs[POOL];
};

struct caller {
	int fd;
	struct pools *pools;
	struct rng rng;
	struct io_uring ring;
	uint64_t in_flight, accepted, refused;
};

static bool one_in(struct caller *c, uint32_t n)
{
	return !rng_range(&c->rng, 0, n - 1);
}

#define ANY(c, pool) ((c)->pools->pool[rng_range(&(c)->rng, 0, POOL - 1)])

/* Now and then, spoil one word with a value that lies on some edge. */
static void spoil(struct caller *c, void *data, size_t size)
{
	static const uint32_t edges[] = {
		0, 1, 2, 3, 16, 17, 64, 65, 4095, 4096, 4097, 1U << 31, ~0U,
	};

	if (one_in(c, 8))
		memcpy((char *)data + 4 * rng_range(&c->rng, 0, size / 4 - 1),
		       &edges[rng_range(&c->rng, 0, ARRAY_SIZE(edges) - 1)], 4);
}

static void check_error(struct caller *c, int ret)
{
	static const int documented[] = {
		0, EINVAL, EFAULT, ENOENT, ENOMEM, ENODEV, ENOSPC, EBADF, EACCES, EBUSY, ETIME,
		EOPNOTSUPP, E2BIG, EILSEQ, ERANGE,
	};
	bool known = false;

	for (size_t i = 0; i < ARRAY_SIZE(documented); i++)
		known |= ret == -documented[i];
	errno = -ret;
	MUST(known);
	c->refused += !!ret;
}

static bool try(struct caller *c, unsigned long request, void *args)
{
	int ret;

	spoil(c, args, _IOC_SIZE(request));
	ret = call(c->fd, request, args);
	check_error(c, ret);
	return !ret;
}

static void replace_buffer(struct caller *c)
{
	struct drm_npu_bo_create args = { .size = rng_range(&c->rng, 1, 64ULL * KIB) };
	int ret;

	/* Not the size: whether gigabytes can be had is no matter of chance. */
	spoil(c, &args.flags, sizeof(args) - sizeof(args.size));
	ret = call(c->fd, DRM_IOCTL_NPU_BO_CREATE, &args);
	check_error(c, ret);
	if (!ret)
		drmCloseBufferHandle(c->fd, atomic_exchange(&ANY(c, buffers), args.handle));
}

static void share_buffer(struct caller *c)
{
	struct drm_prime_handle args = { ANY(c, buffers), one_in(c, 4) ? 0 : DRM_RDWR };
	struct drm_npu_bo_info info = { .handle = args.handle };

	try(c, DRM_IOCTL_NPU_BO_INFO, &info);
	if (!try(c, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args))
		return;
	if (!call(c->fd, DRM_IOCTL_PRIME_FD_TO_HANDLE, &args))
		ANY(c, buffers) = args.handle;
	close(args.fd);
}

static void replace_cmdbuf(struct caller *c)
{
	struct {
		struct npu_cmd_fill fill;
		struct npu_cmd_copy copy;
	} commands = {
		fill_command(1, rng_range(&c->rng, 0, 2000), 1),
		copy_command(0, 1, rng_range(&c->rng, 0, one_in(c, 2) ? 4 : 2000)),
	};
	struct drm_npu_cmdbuf_create args = { (uintptr_t)&commands, sizeof(commands), 2 };
	struct drm_npu_cmdbuf_destroy old = {};

	spoil(c, &commands, sizeof(commands));
	if (!try(c, DRM_IOCTL_NPU_CMDBUF_CREATE, &args))
		return;
	old.cmdbuf = atomic_exchange(&ANY(c, cmdbufs), args.cmdbuf);
	try(c, DRM_IOCTL_NPU_CMDBUF_DESTROY, &old);
}

static void replace_queue(struct caller *c)
{
	struct drm_npu_queue_create args = {
		.priority = rng_range(&c->rng, 0, 2),
		.timeout_ms = 3,
		.deadline_ms = 20,
	};
	struct drm_npu_queue_id old = {};

	if (!try(c, DRM_IOCTL_NPU_QUEUE_CREATE, &args))
		return;
	old.queue = atomic_exchange(&ANY(c, queues), args.queue);
	try(c, DRM_IOCTL_NPU_QUEUE_DESTROY, &old);
}

static void control_queue(struct caller *c)
{
	struct drm_npu_queue_id args = { .queue = ANY(c, queues) };

	try(c, one_in(c, 4) ? DRM_IOCTL_NPU_QUEUE_ABORT : DRM_IOCTL_NPU_QUEUE_RESET, &args);
}

static struct queue any_queue(struct caller *c)
{
	struct queue queue = { .fd = c->fd, .id = ANY(c, queues) };
	struct drm_npu_queue_wait state;

	check_error(c, queue_wait(&queue, rng_range(&c->rng, 0, 1), one_in(c, 16), &state));
	MUST(state.finished <= state.submitted && state.error_seq <= state.finished);
	MUST(!state.error == !state.error_seq);
	queue.seq = state.submitted;
	return queue;
}

static void take_result(struct caller *c)
{
	int result = ring_result(&c->ring, NULL);

	if (result < 0)
		check_error(c, result);
	else
		MUST(!result || result == EIO || result == ETIMEDOUT || result == ECANCELED ||
		     result == ENODEV);
	c->accepted += result >= 0;
	c->in_flight--;
}

static void submit(struct caller *c)
{
	struct queue queue = any_queue(c), other = any_queue(c);
	struct job job;

	job_init(&job, &queue, ANY(c, cmdbufs));
	for (int i = 0; i < 2 && job.args.cmdbuf; i++)
		job_bind(&job, ANY(c, buffers), 4 * rng_range(&c->rng, 0, 100));
	if (one_in(c, 8))
		job.bindings[0] = (struct drm_npu_binding){ .inline_size = 16 };
	if (one_in(c, 3))
		job_after(&job, &other, other.seq);
	if (one_in(c, 3))
		job_wait_for(&job, ANY(c, syncobjs), rng_range(&c->rng, 0, 1));
	if (one_in(c, 2))
		job_signal(&job, ANY(c, syncobjs), rng_range(&c->rng, 0, 3));
	if (one_in(c, 8))
		job.args.fault = rng_range(&c->rng, NPU_FAULT_ERROR, NPU_FAULT_DELAY);
	if (job.args.fault == NPU_FAULT_LOST && !one_in(c, 16))
		job.args.fault = NPU_FAULT_NONE;
	if (job.args.fault == NPU_FAULT_DELAY)
		job.args.fault_ms = rng_range(&c->rng, 0, 30);
	spoil(c, job.bindings, 2 * sizeof(job.bindings[0]));
	spoil(c, job.after, sizeof(job.after[0]));
	spoil(c, job.out, sizeof(job.out[0]));

	if (one_in(c, 2)) {
		c->accepted += try(c, DRM_IOCTL_NPU_SUBMIT, &job.args);
		return;
	}
	spoil(c, &job.args, sizeof(job.args));
	spoil(c, ring_payload(ring_prepare(&c->ring, c->fd, &job.args)), 16);
	MUST(io_uring_submit(&c->ring) == 1);
	c->in_flight++;
	while (io_uring_cq_ready(&c->ring))
		take_result(c);
}

static void *call_at_random(void *data)
{
	static void (*const actions[])(struct caller *) = {
		replace_buffer, replace_buffer, share_buffer, replace_cmdbuf, replace_queue,
		control_queue, control_queue, submit, submit, submit, submit, submit, submit,
	};
	struct caller *c = data;

	for (int i = 0; i < CALLS_PER_FILE; i++)
		actions[rng_range(&c->rng, 0, ARRAY_SIZE(actions) - 1)](c);
	return NULL;
}

static void run_one_file(struct caller *callers)
{
	struct pools pools = {};
	int fd = device_open();
	pthread_t thread;

	for (int i = 0; i < POOL; i++)
		MUST(!drmSyncobjCreate(fd, DRM_SYNCOBJ_CREATE_SIGNALED,
				       (uint32_t *)&pools.syncobjs[i]));
	for (int i = 0; i < 2; i++) {
		callers[i].fd = fd;
		callers[i].pools = &pools;
	}
	MUST(!pthread_create(&thread, NULL, call_at_random, &callers[1]));
	call_at_random(&callers[0]);
	MUST(!pthread_join(thread, NULL));

	/* Every SQE gets its CQE. A spoilt queue may lack its short time-out, so abort them all. */
	for (struct queue queue = { .fd = fd }; queue.id <= 2 * CALLS_PER_FILE; queue.id++)
		queue_control(&queue, DRM_IOCTL_NPU_QUEUE_ABORT);
	close(fd);
	for (int i = 0; i < 2; i++)
		while (callers[i].in_flight)
			take_result(&callers[i]);
}

FIXTURE(random) {
	struct caller callers[2];
};

FIXTURE_SETUP(random)
{
	for (int i = 0; i < 2; i++) {
		self->callers[i].rng.state = 2 * env_number("NPU_TEST_SEED", 1) + i;
		ring_init(&self->callers[i].ring, 0);
	}
}

FIXTURE_TEARDOWN(random)
{
	for (int i = 0; i < 2; i++)
		io_uring_queue_exit(&self->callers[i].ring);
}

/* Every wait inside has its own limit. */
TEST_F_TIMEOUT(random, calls_give_documented_errors_and_leak_nothing, 86400)
{
	int64_t until = now_ns() + (int64_t)env_number("NPU_TEST_SECONDS", 2) * 1000 * MS;
	struct caller *first = &self->callers[0];
	int fd = device_open();

	do
		run_one_file(self->callers);
	while (now_ns() < until);
	TH_LOG("one thread had %llu jobs accepted and %llu calls refused",
	       (unsigned long long)first->accepted, (unsigned long long)first->refused);
	EXPECT_GT(first->accepted, 0);
	EXPECT_GT(first->refused, 0);
	EXPECT_TRUE(EVENTUALLY(device_empty(fd)));
}

TEST_HARNESS_MAIN
