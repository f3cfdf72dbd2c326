/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A command while it runs. It is a sequence of phases, and each phase is a number of tasks that are
 * independent of each other.
 *
 * Every *_vec.c file includes this header, and those files are slow to compile. So it must not
 * include npu_cmd.h or anything else that changes when a command is added.
 */
#ifndef NPU_ENGINE_PLAN_H
#define NPU_ENGINE_PLAN_H

#include "isa.h"
#include "limits.h"
#include "operand.h"

#define NPU_SCRATCH_ALIGN	64
#define NPU_WORKER_SCRATCH	(1U << 20)
#define NPU_PLAN_STATE		3072

struct npu_op;
struct npu_sched_queue;

/* A plan does not change while any of its tasks runs. */
struct npu_plan {
	const struct npu_op *op;
	const void *command;
	void *const *slots;
	/* The job's scratch. It holds garbage at first, and keeps its contents between phases. */
	void *scratch;
	/* Never 0, and different for every execution of a command on this scheduler. */
	u64 serial;
	u32 isa;
	/* Bits of &enum npu_feature. */
	u32 features;
	/* May shape the tasks, but never the order of a sum. */
	u32 threads;

	/* The operation's plan function sets these. */
	u64 nr_phases;
	u64 state[NPU_PLAN_STATE / sizeof(u64)];
};

/* One thread's seat at the scheduler. The back end zeroes it and sets the first two fields. */
struct npu_worker {
	/* Counts the seats from 0. */
	u32 number;
	/* NPU_WORKER_SCRATCH bytes. Other clients' data lies in it, and must reach no output. */
	void *scratch;
	/* For an operation to note what it left in the scratch; zeroed when the plan changes. */
	u64 kept[2];
	u64 kept_serial;

	/* These describe the task that the worker has claimed. */
	struct npu_sched_queue *queue;
	const struct npu_plan *plan;
	u64 phase;
	u64 task;
	u64 claimed_ns;
	bool failed;
};

/*
 * Make the job end with -EIO at this command, for the reason that &npu_op.failure gives. Tasks
 * that have been claimed run to their end, and no other starts.
 */
NPU_INLINE void npu_task_fail(struct npu_worker *worker)
{
	worker->failed = true;
}

/* NULL if the tensor is absent or empty, since its slot is then not checked. */
NPU_INLINE u8 *npu_plan_data(const struct npu_plan *plan, const struct npu_cmd_tensor *tensor)
{
	if (!npu_operand_present(tensor) || !npu_operand_elements(tensor))
		return NULL;
	return (u8 *)plan->slots[tensor->slot] + tensor->offset;
}

#endif
