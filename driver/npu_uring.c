// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The submit as an IORING_OP_URING_CMD, which completes when the job is accepted or when it ends.
 *
 * IO_URING_F_NONBLOCK is not honoured, although a submit may sleep in an allocation. -EAGAIN would
 * pass the SQE to io_uring's workers, which reorder a queue's jobs, and which would read the
 * arguments after io_uring_enter() has returned.
 */

#include <linux/io_uring/cmd.h>
#include <linux/uaccess.h>

#include <drm/drm_file.h>

#include "npu_compat.h"
#include "npu_device.h"
#include "npu_file.h"
#include "npu_job.h"
#include "npu_struct.h"
#include "npu_submit.h"
#include "npu_uring.h"

/* Under npu_drm_device.lock. Whoever clears @job posts the CQE. */
struct npu_uring_pdu {
	struct npu_drm_job *job;
	int result;
};

static struct npu_uring_pdu *npu_uring_pdu(struct io_uring_cmd *ucmd)
{
	return io_uring_cmd_to_pdu(ucmd, struct npu_uring_pdu);
}

void npu_uring_attach(struct npu_drm_job *job, struct io_uring_cmd *ucmd)
{
	job->ucmd = ucmd;
	npu_uring_pdu(ucmd)->job = job;
}

static void npu_uring_detach(struct npu_drm_job *job)
{
	npu_uring_pdu(job->ucmd)->job = NULL;
	job->ucmd = NULL;
}

/* The result is the job's own even if the submitting thread is gone: others may read the ring. */
static void npu_uring_post(struct io_uring_cmd *ucmd, unsigned int issue_flags)
{
	npu_uring_cmd_done(ucmd, npu_uring_pdu(ucmd)->result, issue_flags);
}

NPU_URING_TASK_WORK(npu_uring_task_work, npu_uring_post)

void npu_uring_complete(struct npu_drm_job *job)
{
	struct io_uring_cmd *ucmd = job->ucmd;

	if (!ucmd)
		return;
	npu_uring_detach(job);
	/* Positive, to tell it from a refusal. */
	npu_uring_pdu(ucmd)->result = -job->result;
	io_uring_cmd_complete_in_task(ucmd, npu_uring_task_work);
}

/* The ring is going away. The job was accepted and runs on, so the result is not negative. */
static void npu_uring_cancel(struct npu_file *nfile, struct io_uring_cmd *ucmd,
			     unsigned int issue_flags)
{
	struct npu_drm_job *job;

	spin_lock_irq(&nfile->ndev->lock);
	job = npu_uring_pdu(ucmd)->job;
	if (job)
		npu_uring_detach(job);
	spin_unlock_irq(&nfile->ndev->lock);
	if (job)
		npu_uring_cmd_done(ucmd, EINPROGRESS, issue_flags);
}

static int npu_uring_submit(struct npu_file *nfile, struct io_uring_cmd *ucmd, bool until_end)
{
	/* The SQE is in the user's ring: read each field once. */
	const struct drm_npu_uring_cmd *payload = (const void *)ucmd->sqe->cmd;
	struct drm_npu_submit __user *user = u64_to_user_ptr(READ_ONCE(payload->ptr));
	u32 size = READ_ONCE(payload->size);
	struct drm_npu_submit args;
	int ret;

	if (npu_file_lost(nfile))
		return -ENODEV;
	if (READ_ONCE(payload->pad))
		return -EINVAL;
	ret = npu_struct_read(&args, user, size);
	if (ret)
		return ret;

	args.error_slot = U32_MAX;
	ret = npu_submit(nfile, &args, until_end ? ucmd : NULL);
	if (args.error_slot != U32_MAX && put_user(args.error_slot, &user->error_slot))
		return -EFAULT;
	return ret;
}

int npu_uring_cmd(struct io_uring_cmd *ucmd, unsigned int issue_flags)
{
	struct drm_file *file = ucmd->file->private_data;
	struct npu_file *nfile = file->driver_priv;
	int ret;

	if (issue_flags & IO_URING_F_CANCEL) {
		npu_uring_cancel(nfile, ucmd, issue_flags);
		return 0;
	}
	if (ucmd->cmd_op == DRM_NPU_URING_ENQUEUE)
		return npu_uring_submit(nfile, ucmd, false);
	/* The size in an ioctl's number changes as its struct grows. */
	if ((ucmd->cmd_op ^ DRM_IOCTL_NPU_SUBMIT) & ~IOCSIZE_MASK)
		return -ENOTTY;

	/*
	 * Mark the command as cancelable before the submit, after which it may complete at any
	 * time. Only npu_uring_cmd_done() removes the mark, so a refusal must go through that too.
	 */
	npu_uring_pdu(ucmd)->job = NULL;
	io_uring_cmd_mark_cancelable(ucmd, issue_flags);
	ret = npu_uring_submit(nfile, ucmd, true);
	if (ret)
		npu_uring_cmd_done(ucmd, ret, issue_flags);
	return -EIOCBQUEUED;
}
