// SPDX-License-Identifier: MIT
/*
 * The driver without libnpu: double four numbers by ioctl, then three times more through io_uring.
 * npu_accel.h documents the calls, and npu_cmd.h the commands.
 *
 *	cc ioctl.c $(pkg-config --cflags libnpu) $(pkg-config --cflags --libs libdrm liburing)
 *	npu-vm -- ./a.out
 */

#include <err.h>
#include <fcntl.h>
#include <liburing.h>
#include <npu_accel.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#define COUNT	4
#define BATCH	3

/* Other drivers have accel nodes too, so check the name before any ioctl of ours. */
static int open_node(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	drmVersionPtr version;

	if (fd < 0)
		err(1, "%s", path);
	version = drmGetVersion(fd);
	if (!version || strcmp(version->name, DRM_NPU_DRIVER_NAME) != 0)
		errx(1, "%s is not a node of the npu driver", path);
	drmFreeVersion(version);
	return fd;
}

/* The mapping is coherent with the device: nothing has to be flushed or copied. */
static float *create_buffer(int fd, uint32_t *handle)
{
	struct drm_npu_bo_create create = { .size = COUNT * sizeof(float) };
	float *data;

	if (drmIoctl(fd, DRM_IOCTL_NPU_BO_CREATE, &create))
		err(1, "BO_CREATE");
	data = mmap(NULL, create.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		    (off_t)create.mmap_offset);
	if (data == MAP_FAILED)
		err(1, "mmap");
	*handle = create.handle;
	return data;
}

/* Commands name memory by slot. Each job says which buffer a slot stands for. */
static uint32_t create_cmdbuf(int fd)
{
	const struct npu_cmd_tensor x = {
		.slot = 0,
		.dtype = NPU_DTYPE_F32,
		.rank = 1,
		.dims = { COUNT },
		.strides = { 1 },
	};
	const struct npu_cmd_elementwise add = {
		.header = { .opcode = NPU_OP_ELEMENTWISE, .size = sizeof(add) },
		.func = NPU_FUNC_ADD,
		.a = x,
		.b = x,
		.out = x,
	};
	struct drm_npu_cmdbuf_create create = {
		.commands = (uintptr_t)&add,
		.size = sizeof(add),
		.nr_slots = 1,
	};

	/* The driver copies and validates the commands once, here. */
	if (drmIoctl(fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &create))
		err(1, "CMDBUF_CREATE: %s", create.reason);
	return create.cmdbuf;
}

static uint32_t create_queue(int fd)
{
	struct drm_npu_queue_create create = { 0 };

	if (drmIoctl(fd, DRM_IOCTL_NPU_QUEUE_CREATE, &create))
		err(1, "QUEUE_CREATE");
	return create.queue;
}

/* The wait succeeds once the job has ended, even badly. The job's result is in the error field. */
static void wait_for(int fd, uint32_t queue, uint64_t seq)
{
	struct drm_npu_queue_wait wait = { .queue = queue, .seq = seq, .timeout_ns = INT64_MAX };

	if (drmIoctl(fd, DRM_IOCTL_NPU_QUEUE_WAIT, &wait))
		err(1, "QUEUE_WAIT");
	if (wait.error)
		errx(1, "job %llu: %s", wait.error_seq, strerror((int)wait.error));
}

/* Submit BATCH copies of @job, with the sequence numbers that follow it, in one system call. */
static void run_batch(struct io_uring *ring, int fd, const struct drm_npu_submit *job)
{
	struct drm_npu_submit jobs[BATCH];
	struct io_uring_cqe *cqe;

	for (int i = 0; i < BATCH; i++) {
		struct drm_npu_uring_cmd payload = { .ptr = (uintptr_t)&jobs[i],
						     .size = sizeof(jobs[i]) };
		struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

		if (!sqe)
			errx(1, "the ring is full");
		jobs[i] = *job;
		jobs[i].seq += 1 + i;
		memset(sqe, 0, sizeof(*sqe));
		sqe->opcode = IORING_OP_URING_CMD;
		sqe->fd = fd;
		/* The CQE comes when the job ends. With DRM_NPU_URING_ENQUEUE it comes at once. */
		sqe->cmd_op = DRM_IOCTL_NPU_SUBMIT;
		sqe->user_data = jobs[i].seq;
		memcpy((char *)sqe + offsetof(struct io_uring_sqe, cmd), &payload, sizeof(payload));
	}
	/* The SQEs need no links, because the queue keeps their order. */
	if (io_uring_submit(ring) != BATCH)
		errx(1, "io_uring_submit failed");

	for (int i = 0; i < BATCH; i++) {
		if (io_uring_wait_cqe(ring, &cqe))
			errx(1, "io_uring_wait_cqe failed");
		/* A negative result is a refusal. A positive one is the errno of a failed job. */
		if (cqe->res)
			errx(1, "job %llu %s: %s", cqe->user_data,
			     cqe->res < 0 ? "was refused" : "failed", strerror(abs(cqe->res)));
		io_uring_cqe_seen(ring, cqe);
	}
}

int main(int argc, char **argv)
{
	const char *path = argc > 1 ? argv[1] : getenv("NPU_DEVICE");
	int fd = open_node(path ? path : "/dev/accel/accel0");
	struct drm_npu_binding binding = { 0 };
	float *x = create_buffer(fd, &binding.handle);
	struct drm_npu_submit job = {
		.queue = create_queue(fd),
		.cmdbuf = create_cmdbuf(fd),
		/* The jobs of a queue are numbered from 1, without gaps. */
		.seq = 1,
		.bindings = { .stride = sizeof(binding), .count = 1, .ptr = (uintptr_t)&binding },
	};
	struct io_uring ring;
	int ret;

	for (int i = 0; i < COUNT; i++)
		x[i] = (float)i + 1;
	if (drmIoctl(fd, DRM_IOCTL_NPU_SUBMIT, &job))
		err(1, "SUBMIT");
	wait_for(fd, job.queue, job.seq);
	printf("by ioctl: %g %g %g %g\n", x[0], x[1], x[2], x[3]);

	/* Without DEFER_TASKRUN, completions would interrupt this thread's blocking calls. */
	ret = io_uring_queue_init(BATCH, &ring,
				  IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
	if (ret)
		errx(1, "io_uring_queue_init: %s", strerror(-ret));
	run_batch(&ring, fd, &job);
	printf("by io_uring: %g %g %g %g\n", x[0], x[1], x[2], x[3]);

	/* The driver frees the queue, the command buffer and the buffer with the file. */
	munmap(x, COUNT * sizeof(*x));
	close(fd);
	io_uring_queue_exit(&ring);
	return 0;
}
