/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A command in execution: phases, one after the other, of tasks that are independent. */
#ifndef NPU_ENGINE_PLAN_H
#define NPU_ENGINE_PLAN_H

#include "program.h"

#define NPU_SCRATCH_ALIGN	64
#define NPU_WORKER_SCRATCH	(1U << 20)
#define NPU_PLAN_STATE		3072

struct npu_op;
struct npu_sched_queue;

/* Constant while any task of it runs. */
struct npu_plan {
	const struct npu_op *op;
	const void *command;
	void *const *slots;
	/* The job's scratch. It holds garbage at first, and keeps its contents between phases. */
	void *scratch;
	/* Never 0, and different for every execution of a command on this scheduler. */
	u64 serial;
	u32 isa;
	/* May shape the tasks, but never the order of a sum. */
	u32 threads;

	/* From the operation. */
	u64 nr_phases;
	u64 state[NPU_PLAN_STATE / sizeof(u64)];
};

/* One thread's seat at the scheduler. The host zeroes it and provides the first two fields. */
struct npu_worker {
	/* Counts the seats from 0. */
	u32 number;
	/* NPU_WORKER_SCRATCH bytes. Other clients' data lies in it, and must reach no output. */
	void *scratch;
	/* For an operation to note what it left in the scratch; zeroed when the plan changes. */
	u64 kept[2];
	u64 kept_serial;

	/* The task claimed. */
	struct npu_sched_queue *queue;
	const struct npu_plan *plan;
	u64 phase;
	u64 task;
	u64 claimed_ns;
};

#endif
