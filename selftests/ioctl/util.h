/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the ioctl tests share. A helper that returns no error ends the test if it fails. */
#ifndef SELFTESTS_IOCTL_UTIL_H
#define SELFTESTS_IOCTL_UTIL_H

#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/types.h>
#include <unistd.h>
#include <xf86drm.h>

#include "npu_accel.h"

#define KIB	1024U
#define MIB	(1024U * KIB)
#define PAGE	4096U
#define MS	1000000LL
/* Longer than any test. */
#define FOREVER_MS	300000U
/* How long a test waits for what must happen. */
#define PATIENCE_MS	20000
/* No handle or id is this. */
#define NO_SUCH_ID	0x7fff0000U
/* Nothing is mapped here. */
#define BAD_ADDRESS	8

__attribute__((noreturn)) void give_up(const char *file, int line, const char *what);
#define MUST(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

int64_t now_ns(void);
/* Sleep a little, and tell whether PATIENCE_MS have yet to pass since @start. */
bool patient(int64_t start);
#define EVENTUALLY(condition) ({			\
	int64_t start_ = now_ns();			\
	bool met_;					\
							\
	do {						\
		met_ = (condition);			\
	} while (!met_ && patient(start_));		\
	met_;						\
})

/* These return 0 or minus the errno; read_text() returns the length, and appends a NUL. */
int call(int fd, unsigned long request, void *args);
__attribute__((format(printf, 2, 3))) int write_text(const char *text, const char *path, ...);
__attribute__((format(printf, 3, 4))) int read_text(char *text, size_t size, const char *path, ...);
int module_load(const char *path, const char *parameters);
/* The number after @key in @text. */
uint64_t number_after(const char *text, const char *key);
/* The exit code of a child, or minus its signal. */
int reap(pid_t pid);
uint64_t env_number(const char *name, uint64_t fallback);

/* NPU_DEVICE, and some other npu node. */
int device_open(void);
int device_open_other(void);
/* The sysfs folder of the node's parent; the caller frees it. */
char *device_sysfs(int fd);
struct drm_npu_query device_query(int fd);
uint64_t device_fdinfo(int fd, const char *key);
/* Nothing holds any buffer on the device. */
bool device_empty(int fd);

struct bo {
	uint32_t handle;
	uint64_t size;
	uint64_t offset;
	uint32_t *map;
};

/* Created and mapped. */
struct bo bo_create(int fd, uint64_t size);
void bo_destroy(int fd, struct bo *bo);
struct drm_npu_bo_info bo_info(int fd, uint32_t handle);
int bo_export(int fd, uint32_t handle, uint32_t flags);
uint32_t bo_import(int fd, int dmabuf);
bool words_equal(const uint32_t *words, size_t count, uint32_t value);
/* A udmabuf of @size bytes of @memfd. */
int udmabuf_create(int memfd, uint64_t offset, uint64_t size);
/* A node of vgem, which has buffers and fences that are not ours, or -1 if there is none. */
int vgem_open(void);
uint32_t vgem_create(int vgem, uint32_t size);

/* On @count 32-bit words. */
struct npu_cmd_fill fill_command(uint16_t slot, uint64_t count, uint32_t value);
struct npu_cmd_copy copy_command(uint16_t from, uint16_t to, uint64_t count);

uint32_t cmdbuf_create(int fd, const void *commands, uint32_t size, uint32_t nr_slots);
int cmdbuf_destroy(int fd, uint32_t id);
/* Fill slot 0; copy slot 0 to slot 1. */
uint32_t cmdbuf_fill(int fd, uint64_t count, uint32_t value);
uint32_t cmdbuf_copy(int fd, uint64_t count);

struct queue {
	int fd;
	uint32_t id;
	/* Of the last job that was accepted. */
	uint64_t seq;
};

struct queue queue_create_with(int fd, struct drm_npu_queue_create args);
struct queue queue_create(int fd);
int queue_control(const struct queue *queue, unsigned long request);
int queue_wait(const struct queue *queue, uint64_t seq, int timeout_ms,
	       struct drm_npu_queue_wait *state);
struct drm_npu_queue_wait queue_state(const struct queue *queue);
/* Wait for the last job, and return the queue's error, a positive errno. */
int queue_sync(const struct queue *queue);
/* Submit a job without commands. */
void queue_stage(struct queue *queue, uint32_t fault, uint32_t fault_ms);
/* Submit a job that fills @count words of a buffer. */
void queue_fill(struct queue *queue, uint32_t handle, uint64_t count, uint32_t value);
/* Submit a job that computes for many seconds on any machine. */
void queue_hog(struct queue *queue);
void queues_hog(struct queue *queues, uint32_t count);

/* A submit, with room for its arrays. */
struct job {
	struct queue *queue;
	struct drm_npu_submit args;
	struct drm_npu_binding bindings[4];
	struct drm_npu_after after[4];
	struct drm_npu_sync in[4];
	struct drm_npu_sync out[4];
};

void job_init(struct job *job, struct queue *queue, uint32_t cmdbuf);
void job_bind(struct job *job, uint32_t handle, uint64_t offset);
void job_after(struct job *job, const struct queue *queue, uint64_t seq);
void job_wait_for(struct job *job, uint32_t syncobj, uint64_t point);
void job_signal(struct job *job, uint32_t syncobj, uint64_t point);
int job_submit(struct job *job);

uint32_t syncobj_create(int fd);
int syncobj_wait(int fd, uint32_t syncobj, uint64_t point, int timeout_ms);
/* A sync_file's status: 0 while pending, 1, or minus the errno. */
int sync_file_status(int sync_file);

/* A syncobj that signals when the gate is opened. A job on the other device holds it. */
struct gate {
	struct queue queue;
	uint32_t syncobj;
};

struct gate gate_create(int fd);
void gate_open(struct gate *gate);

void ring_init(struct io_uring *ring, unsigned int flags);
/* Prepare an SQE, whose user_data is the job's sequence number. */
struct io_uring_sqe *ring_prepare(struct io_uring *ring, int fd, struct drm_npu_submit *args);
struct drm_npu_uring_cmd *ring_payload(struct io_uring_sqe *sqe);
/* Prepare the SQE of a job that is expected to be accepted. */
struct io_uring_sqe *ring_add(struct io_uring *ring, struct job *job);
/* Submit what is prepared, and return the next CQE's result. */
int ring_result(struct io_uring *ring, uint64_t *seq);

#endif
