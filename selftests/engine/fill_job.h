/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A job of a known length: each of its commands is one task, and stores its own number. */
#ifndef SELFTESTS_FILL_JOB_H
#define SELFTESTS_FILL_JOB_H

#include <stdlib.h>

#include "engine/engine.h"

struct fill_job {
	struct npu_sched_job job;
	struct npu_program program;
	struct npu_slot_needs needs;
	void *slot;
	/* How many commands have run. */
	u64 done;
	/* 0 until the job has ended; then its place among all that have. */
	u32 place;
	struct npu_cmd_fill commands[];
};

static inline struct fill_job *fill_job_new(u32 nr_commands)
{
	struct fill_job *f = calloc(1, sizeof(*f) + nr_commands * sizeof(f->commands[0]));
	struct npu_refusal why;

	for (u32 i = 0; i < nr_commands; i++)
		f->commands[i] = (struct npu_cmd_fill){
			.header = { NPU_OP_FILL, sizeof(struct npu_cmd_fill) },
			.dst = { .dtype = NPU_DTYPE_U64 },
			.value = i + 1,
		};
	f->program = (struct npu_program){ .commands = f->commands, .nr_slots = 1,
					   .size = nr_commands * sizeof(f->commands[0]),
					   .slots = &f->needs };
	if (npu_program_validate(&f->program, npu_cmdset_built(), &why))
		abort();
	f->slot = &f->done;
	f->job.program = &f->program;
	f->job.slots = &f->slot;
	return f;
}

#endif
