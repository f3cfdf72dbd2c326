// SPDX-License-Identifier: MIT
/*
 * Submitting through io_uring without ever interrupting the program.
 *
 * io_uring gets a thread's attention as a signal does, which cuts short whatever blocking call the
 * thread is in: a write to a pipe returns early, and epoll_wait() gives EINTR. It does so on two
 * occasions, and this file avoids both.
 *
 * The first is a completion that arrives after the submit. DRM_NPU_URING_ENQUEUE has none. A driver
 * of version 1 lacks that, so the rings also have IORING_SETUP_DEFER_TASKRUN, which keeps such
 * completions back until the thread next submits. Either way the CQEs matter only for refusals:
 * results are read with the wait ioctl, by whichever thread waits.
 *
 * The second is the teardown of a ring, which calls on every living thread that has used it. So a
 * ring belongs to one thread, not to a stream, and lasts as long as that thread. It is registered
 * with the thread and its descriptor is closed. The program then sees no descriptor that it could
 * close or take for a leak, and the kernel drops the last reference when the thread has exited.
 */

#include <liburing.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "node_ring.h"
#include "npu/core/cancel.h"

enum ring_state {
	RING_ABSENT,
	RING_READY,
	/* It cannot be used, but stays mapped so that it is not torn down. */
	RING_BROKEN,
};

struct thread_ring {
	enum ring_state state;
	struct io_uring ring;
};

static __thread struct thread_ring mine;

/* Its destructor unmaps the ring. The library is never unloaded, so that code stays. */
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;
static int exit_key_error;

/* io_uring_queue_exit() would also unregister the ring, and so tear it down too early. */
static void unmap_ring(void *unused)
{
	struct io_uring_sq *sq = &mine.ring.sq;

	if (mine.state == RING_ABSENT)
		return;
	munmap(sq->sqes, sq->ring_entries * sizeof(*sq->sqes));
	munmap(sq->ring_ptr, sq->ring_sz);
	mine.state = RING_ABSENT;
}

/* A forked child inherits neither the mappings nor the registration. */
static void forget_ring(void)
{
	mine.state = RING_ABSENT;
}

static void create_exit_key(void)
{
	exit_key_error = pthread_key_create(&exit_key, unmap_ring);
	if (!exit_key_error)
		exit_key_error = pthread_atfork(NULL, NULL, forget_ring);
}

static int create_ring(void)
{
	/* With TASKRUN_FLAG, liburing sees when there are deferred completions to collect. */
	const u32 flags = IORING_SETUP_SUBMIT_ALL | IORING_SETUP_SINGLE_ISSUER |
			  IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG;
	int ret;

	npu_defer_cancel();
	pthread_once(&exit_key_once, create_exit_key);
	if (exit_key_error || pthread_setspecific(exit_key, &mine))
		return -ENOMEM;
	ret = io_uring_queue_init(NPU_LIMIT_JOBS, &mine.ring, flags);
	if (ret)
		return ret;
	io_uring_ring_dontfork(&mine.ring);
	mine.state = io_uring_register_ring_fd(&mine.ring) == 1 ? RING_READY : RING_BROKEN;
	close(mine.ring.ring_fd);
	mine.ring.ring_fd = -1;
	return 0;
}

/* Returns NULL if there is no ring to use. A shortage may pass, and does not set *@forbidden. */
static struct io_uring *get_ring(bool *forbidden)
{
	int ret = mine.state == RING_ABSENT ? create_ring() : 0;

	if (mine.state == RING_READY)
		return &mine.ring;
	*forbidden = ret != -EMFILE && ret != -ENFILE && ret != -ENOMEM;
	return NULL;
}

bool npu_ring_probe(void)
{
	bool forbidden = false;
	struct io_uring *ring = get_ring(&forbidden);

	/* A sandbox may allow the setup and not the use, or may have been entered since. */
	return ring ? io_uring_get_events(ring) >= 0 : !forbidden;
}

/*
 * Empty the CQ. A refusal is posted before the system call returns, and after one, the gap in the
 * sequence refuses the rest. Returns the first, having cut *@accepted down to the jobs before it.
 */
static int find_refusal(struct io_uring *ring, u32 *accepted)
{
	struct io_uring_cqe *cqe;
	int ret = 0;

	while (!io_uring_peek_cqe(ring, &cqe)) {
		if (cqe->res < 0 && cqe->user_data < *accepted) {
			*accepted = cqe->user_data;
			ret = cqe->res;
		}
		io_uring_cqe_seen(ring, cqe);
	}
	return ret;
}

int npu_ring_submit(int fd, u32 cmd_op, const struct npu_node_submit *submits, u32 count,
		    u32 *accepted, bool *forbidden)
{
	struct io_uring *ring = get_ring(forbidden);
	struct io_uring_sqe *sqe;
	u32 queued;
	int ret;

	*accepted = 0;
	if (!ring)
		return 0;
	for (queued = 0; queued < count && (sqe = io_uring_get_sqe(ring)); queued++) {
		const struct drm_npu_uring_cmd payload = {
			.ptr = (uintptr_t)&submits[queued].args,
			.size = sizeof(submits[queued].args),
		};

		memset(sqe, 0, sizeof(*sqe));
		sqe->opcode = IORING_OP_URING_CMD;
		sqe->fd = fd;
		sqe->cmd_op = cmd_op;
		sqe->user_data = queued;
		memcpy((u8 *)sqe + offsetof(struct io_uring_sqe, cmd), &payload, sizeof(payload));
	}
	do {
		ret = io_uring_submit(ring);
	} while ((ret > 0 || ret == -EINTR) && io_uring_sq_ready(ring));

	/* SQEs cannot be taken back, so a ring that has left some must never submit again. */
	if (io_uring_sq_ready(ring)) {
		mine.state = RING_BROKEN;
		*forbidden = true;
	}
	*accepted = queued - io_uring_sq_ready(ring);
	return find_refusal(ring, accepted);
}

void npu_ring_drain(void)
{
	u32 none = 0;

	if (mine.state == RING_READY)
		find_refusal(&mine.ring, &none);
}
