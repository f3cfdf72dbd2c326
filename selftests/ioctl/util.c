// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Helpers for the driver's objects. */

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "util.h"

#define HOG_BYTES	(16 * MIB)
#define HOG_COMMANDS	4096

static const char *device_path(void)
{
	return getenv("NPU_DEVICE") ?: "/dev/accel/accel0";
}

int device_open(void)
{
	int fd = open(device_path(), O_RDWR | O_CLOEXEC);

	MUST(fd >= 0);
	return fd;
}

int device_open_other(void)
{
	for (int i = 0; i < 16; i++) {
		char path[32];
		int fd;

		snprintf(path, sizeof(path), "/dev/accel/accel%d", i);
		fd = strcmp(path, device_path()) ? open(path, O_RDWR | O_CLOEXEC) : -1;
		if (fd >= 0)
			return fd;
	}
	give_up(__FILE__, __LINE__, "there is a second device");
}

char *device_sysfs(int fd)
{
	struct stat st;
	char link[64];
	char *path;

	MUST(!fstat(fd, &st));
	snprintf(link, sizeof(link), "/sys/dev/char/%u:%u/device", major(st.st_rdev),
		 minor(st.st_rdev));
	path = realpath(link, NULL);
	MUST(path);
	return path;
}

struct drm_npu_query device_query(int fd)
{
	struct drm_npu_query query = {};

	MUST(!call(fd, DRM_IOCTL_NPU_QUERY, &query));
	return query;
}

uint64_t device_fdinfo(int fd, const char *key)
{
	char text[1024];

	MUST(read_text(text, sizeof(text), "/proc/self/fdinfo/%d", fd) > 0);
	return number_after(text, key);
}

bool device_empty(int fd)
{
	return !device_query(fd).memory_used;
}

struct bo bo_create(int fd, uint64_t size)
{
	struct drm_npu_bo_create args = { .size = size };
	void *map;

	MUST(!call(fd, DRM_IOCTL_NPU_BO_CREATE, &args));
	map = mmap(NULL, args.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		   (off_t)args.mmap_offset);
	MUST(map != MAP_FAILED);
	return (struct bo){ args.handle, args.size, args.mmap_offset, map };
}

void bo_destroy(int fd, struct bo *bo)
{
	MUST(!munmap(bo->map, bo->size));
	MUST(!drmCloseBufferHandle(fd, bo->handle));
}

struct drm_npu_bo_info bo_info(int fd, uint32_t handle)
{
	struct drm_npu_bo_info info = { .handle = handle };

	MUST(!call(fd, DRM_IOCTL_NPU_BO_INFO, &info));
	return info;
}

int bo_export(int fd, uint32_t handle, uint32_t flags)
{
	int dmabuf;

	MUST(!drmPrimeHandleToFD(fd, handle, flags | DRM_CLOEXEC, &dmabuf));
	return dmabuf;
}

uint32_t bo_import(int fd, int dmabuf)
{
	uint32_t handle;

	MUST(!drmPrimeFDToHandle(fd, dmabuf, &handle));
	return handle;
}

bool words_equal(const uint32_t *words, size_t count, uint32_t value)
{
	for (size_t i = 0; i < count; i++)
		if (words[i] != value)
			return false;
	return true;
}

static struct npu_cmd_tensor words(uint16_t slot, uint64_t count)
{
	return (struct npu_cmd_tensor){
		.slot = slot,
		.dtype = NPU_DTYPE_U32,
		.rank = 1,
		.dims = { count },
		.strides = { 1 },
	};
}

struct npu_cmd_fill fill_command(uint16_t slot, uint64_t count, uint32_t value)
{
	return (struct npu_cmd_fill){
		.header = { NPU_OP_FILL, sizeof(struct npu_cmd_fill) },
		.dst = words(slot, count),
		.value = value,
	};
}

struct npu_cmd_copy copy_command(uint16_t from, uint16_t to, uint64_t count)
{
	return (struct npu_cmd_copy){
		.header = { NPU_OP_COPY, sizeof(struct npu_cmd_copy) },
		.src = words(from, count),
		.dst = words(to, count),
	};
}

uint32_t cmdbuf_create(int fd, const void *commands, uint32_t size, uint32_t nr_slots)
{
	struct drm_npu_cmdbuf_create args = {
		.commands = (uintptr_t)commands,
		.size = size,
		.nr_slots = nr_slots,
	};

	MUST(!call(fd, DRM_IOCTL_NPU_CMDBUF_CREATE, &args));
	return args.cmdbuf;
}

int cmdbuf_destroy(int fd, uint32_t id)
{
	struct drm_npu_cmdbuf_destroy args = { .cmdbuf = id };

	return call(fd, DRM_IOCTL_NPU_CMDBUF_DESTROY, &args);
}

uint32_t cmdbuf_fill(int fd, uint64_t count, uint32_t value)
{
	struct npu_cmd_fill fill = fill_command(0, count, value);

	return cmdbuf_create(fd, &fill, sizeof(fill), 1);
}

uint32_t cmdbuf_copy(int fd, uint64_t count)
{
	struct npu_cmd_copy copy = copy_command(0, 1, count);

	return cmdbuf_create(fd, &copy, sizeof(copy), 2);
}

struct queue queue_create_with(int fd, struct drm_npu_queue_create args)
{
	MUST(!call(fd, DRM_IOCTL_NPU_QUEUE_CREATE, &args));
	return (struct queue){ .fd = fd, .id = args.queue };
}

struct queue queue_create(int fd)
{
	return queue_create_with(fd, (struct drm_npu_queue_create){});
}

int queue_control(const struct queue *queue, unsigned long request)
{
	struct drm_npu_queue_id args = { .queue = queue->id };

	return call(queue->fd, request, &args);
}

int queue_wait(const struct queue *queue, uint64_t seq, int timeout_ms,
	       struct drm_npu_queue_wait *state)
{
	*state = (struct drm_npu_queue_wait){
		.queue = queue->id,
		.seq = seq,
		.timeout_ns = timeout_ms ? now_ns() + timeout_ms * MS : 0,
	};
	return call(queue->fd, DRM_IOCTL_NPU_QUEUE_WAIT, state);
}

struct drm_npu_queue_wait queue_state(const struct queue *queue)
{
	struct drm_npu_queue_wait state;

	MUST(!queue_wait(queue, 0, 0, &state));
	return state;
}

int queue_sync(const struct queue *queue)
{
	struct drm_npu_queue_wait state;

	MUST(!queue_wait(queue, queue->seq, PATIENCE_MS, &state));
	return (int)state.error;
}

void queue_stage(struct queue *queue, uint32_t fault, uint32_t fault_ms)
{
	struct job job;

	job_init(&job, queue, 0);
	job.args.fault = fault;
	job.args.fault_ms = fault_ms;
	MUST(!job_submit(&job));
}

/* On each of @count queues. The command buffer is destroyed. */
static void queues_run(struct queue *queues, uint32_t count, uint32_t cmdbuf, uint32_t handle)
{
	struct job job;

	for (uint32_t i = 0; i < count; i++) {
		job_init(&job, &queues[i], cmdbuf);
		job_bind(&job, handle, 0);
		MUST(!job_submit(&job));
	}
	MUST(!cmdbuf_destroy(queues->fd, cmdbuf));
}

void queue_fill(struct queue *queue, uint32_t handle, uint64_t count, uint32_t value)
{
	queues_run(queue, 1, cmdbuf_fill(queue->fd, count, value), handle);
}

/* Every other byte, so that wide stores cannot make it quick. */
void queues_hog(struct queue *queues, uint32_t count)
{
	static struct npu_cmd_fill fills[HOG_COMMANDS];
	struct bo bo = bo_create(queues->fd, HOG_BYTES);

	for (int i = 0; i < HOG_COMMANDS; i++) {
		fills[i] = fill_command(0, HOG_BYTES / 2, 1);
		fills[i].dst.dtype = NPU_DTYPE_U8;
		fills[i].dst.strides[0] = 2;
	}
	queues_run(queues, count, cmdbuf_create(queues->fd, fills, sizeof(fills), 1), bo.handle);
	bo_destroy(queues->fd, &bo);
}

void queue_hog(struct queue *queue)
{
	queues_hog(queue, 1);
}

#define EMPTY_ARRAY(array) { .stride = sizeof((array)[0]), .ptr = (uintptr_t)(array) }

void job_init(struct job *job, struct queue *queue, uint32_t cmdbuf)
{
	*job = (struct job){
		.queue = queue,
		.args = {
			.queue = queue->id,
			.cmdbuf = cmdbuf,
			.seq = queue->seq + 1,
			.bindings = EMPTY_ARRAY(job->bindings),
			.after = EMPTY_ARRAY(job->after),
			.in_syncs = EMPTY_ARRAY(job->in),
			.out_syncs = EMPTY_ARRAY(job->out),
		},
	};
}

void job_bind(struct job *job, uint32_t handle, uint64_t offset)
{
	job->bindings[job->args.bindings.count++] =
		(struct drm_npu_binding){ .handle = handle, .offset = offset };
}

void job_after(struct job *job, const struct queue *queue, uint64_t seq)
{
	job->after[job->args.after.count++] = (struct drm_npu_after){ queue->id, 0, seq };
}

void job_wait_for(struct job *job, uint32_t syncobj, uint64_t point)
{
	job->in[job->args.in_syncs.count++] = (struct drm_npu_sync){ syncobj, 0, point };
}

void job_signal(struct job *job, uint32_t syncobj, uint64_t point)
{
	job->out[job->args.out_syncs.count++] = (struct drm_npu_sync){ syncobj, 0, point };
}

int job_submit(struct job *job)
{
	int ret = call(job->queue->fd, DRM_IOCTL_NPU_SUBMIT, &job->args);

	if (!ret)
		job->queue->seq++;
	return ret;
}

uint32_t syncobj_create(int fd)
{
	uint32_t syncobj;

	MUST(!drmSyncobjCreate(fd, 0, &syncobj));
	return syncobj;
}

int syncobj_wait(int fd, uint32_t syncobj, uint64_t point, int timeout_ms)
{
	return drmSyncobjTimelineWait(fd, &syncobj, &point, 1,
				      timeout_ms ? now_ns() + timeout_ms * MS : 0, 0, NULL);
}

struct gate gate_create(int fd)
{
	struct gate gate = { .queue = queue_create(device_open_other()) };
	uint32_t theirs = syncobj_create(gate.queue.fd);
	struct job job;
	int shared;

	job_init(&job, &gate.queue, 0);
	job.args.fault = NPU_FAULT_DELAY;
	job.args.fault_ms = FOREVER_MS;
	job_signal(&job, theirs, 0);
	MUST(!job_submit(&job));
	MUST(!drmSyncobjHandleToFD(gate.queue.fd, theirs, &shared));
	MUST(!drmSyncobjFDToHandle(fd, shared, &gate.syncobj));
	close(shared);
	return gate;
}

void gate_open(struct gate *gate)
{
	MUST(!queue_control(&gate->queue, DRM_IOCTL_NPU_QUEUE_ABORT));
	close(gate->queue.fd);
}

void ring_init(struct io_uring *ring, unsigned int flags)
{
	MUST(!io_uring_queue_init(64, ring, flags));
}

struct drm_npu_uring_cmd *ring_payload(struct io_uring_sqe *sqe)
{
	return (void *)((char *)sqe + offsetof(struct io_uring_sqe, cmd));
}

struct io_uring_sqe *ring_prepare(struct io_uring *ring, int fd, struct drm_npu_submit *args)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	MUST(sqe);
	memset(sqe, 0, sizeof(*sqe));
	sqe->opcode = IORING_OP_URING_CMD;
	sqe->fd = fd;
	sqe->cmd_op = DRM_IOCTL_NPU_SUBMIT;
	sqe->user_data = args->seq;
	*ring_payload(sqe) = (struct drm_npu_uring_cmd){ (uintptr_t)args, sizeof(*args), 0 };
	return sqe;
}

struct io_uring_sqe *ring_add(struct io_uring *ring, struct job *job)
{
	job->queue->seq++;
	return ring_prepare(ring, job->queue->fd, &job->args);
}

int ring_result(struct io_uring *ring, uint64_t *seq)
{
	struct __kernel_timespec patience = { .tv_sec = PATIENCE_MS / 1000 };
	struct io_uring_cqe *cqe;
	int result;

	MUST(io_uring_submit(ring) >= 0);
	MUST(!io_uring_wait_cqe_timeout(ring, &cqe, &patience));
	result = cqe->res;
	if (seq)
		*seq = cqe->user_data;
	io_uring_cqe_seen(ring, cqe);
	return result;
}
