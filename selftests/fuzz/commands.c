// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A libFuzzer target: validate a command buffer, then execute it twice, on slots and a scratch of
 * exactly the sizes that the validator asked for. The runs differ in instruction set, thread count,
 * order of tasks and what the scratch held, and must agree unless operands share memory.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/core/op.h"
#include "engine/sched/scheduler.h"
#include "fuzz/generate.h"
#include "pool/cpu.h"

#define MAX_SLOT_BYTES	(1U << 20)
#define MAX_WORK	(1U << 20)
#define WORKERS		2

struct run {
	u32 isa;
	u32 threads;
	bool backwards;
	u8 garbage;
	void *slots[FUZZ_SLOTS];
	void *worker_scratch[WORKERS];
};

static struct run runs[] = {
	{ .threads = 1, .garbage = 0xff },
	{ .threads = 3, .backwards = true, .garbage = 0x3c },
};

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "commands: %s\n", what);
	abort();
}

static void *allocate(u64 size, u8 fill)
{
	void *memory;

	if (!size)
		return NULL;
	require(!posix_memalign(&memory, NPU_SCRATCH_ALIGN, size), "out of memory");
	return memset(memory, fill, size);
}

/* Moderate numbers in every float type, or for one seed in eight any bits. */
__attribute__((no_sanitize("coverage", "address", "undefined")))
static void randomize(u8 *data, u64 size, u64 seed)
{
	u64 state = seed;

	for (u64 i = 0; i < size; i++) {
		state = state * 6364136223846793005ULL + 1;
		data[i] = state >> 56;
		if (i % 2 && seed % 8)
			data[i] = (data[i] & 0x83) | 0x3c;
	}
}

static void execute(const struct npu_program *program, const struct run *run)
{
	static struct npu_sched_queue queue;
	struct npu_sched_job job = { .program = program, .slots = run->slots };
	struct npu_worker workers[WORKERS] = {};
	struct npu_sched sched;

	job.scratch = allocate(program->scratch_size, run->garbage);
	npu_sched_init(&sched, run->isa, run->threads);
	npu_sched_queue_init(&queue, NPU_QUEUE_NORMAL, 1, 1);
	npu_sched_submit(&sched, &queue, &job, 0);
	for (u32 turn = 0; npu_sched_claim(&sched, &workers[turn], 0);) {
		struct npu_worker *worker = &workers[turn];

		worker->scratch = run->worker_scratch[turn];
		if (run->backwards) {
			const struct npu_plan *plan = worker->plan;

			worker->task = plan->op->count_tasks(plan, worker->phase) - 1 - worker->task;
			turn = (turn + 1) % WORKERS;
		}
		npu_worker_run(worker);
		npu_sched_retire(&sched, worker, 0);
	}
	require(npu_sched_pop_ended(&sched) == &job && !job.result, "the job did not succeed");
	free(job.scratch);
}

/* Does another operand use a slot that one writes? */
static bool shares_output(const struct npu_program *program)
{
	const u8 *at = program->commands;
	u32 uses[FUZZ_SLOTS] = {};

	for (u32 i = 0; i < program->nr_commands; i++) {
		const struct npu_cmd_header *header = (const void *)at;
		struct npu_command_needs needs;
		struct npu_refusal why;

		require(!npu_command_check(header, &needs, &why), "a valid command was refused");
		for (u32 j = 0; j < needs.nr_accesses; j++) {
			u16 slot = needs.accesses[j].slot;

			if (uses[slot]++ && program->slots[slot].written)
				return true;
		}
		at += header->size;
	}
	return false;
}

/* The slot's type is not known, only its size. Every bf16 NaN is an f16 NaN too. */
static bool may_be_nan(const u8 *element, u32 size)
{
	u32 bits = 0;

	memcpy(&bits, element, npu_min(size, sizeof(bits)));
	return size == 2 ? (bits & 0x7fff) > 0x7c00 : size == 4 && (bits & 0x7fffffff) > 0x7f800000;
}

static void compare(const struct npu_slot_needs *needs, const u8 *a, const u8 *b)
{
	if (!needs->written || !memcmp(a, b, needs->bytes))
		return;
	for (u64 i = 0; i < needs->bytes; i += needs->align)
		require(!memcmp(a + i, b + i, needs->align) ||
			(may_be_nan(a + i, needs->align) && may_be_nan(b + i, needs->align)),
			"the two runs differ");
}

static void run_twice(const struct npu_program *program, u64 seed)
{
	u32 best = runs[1].isa;
	bool comparable;

	/* The portable code is only checked for safety, unless there is no other. */
	runs[0].isa = best == NPU_ISA_AVX512 ? NPU_ISA_AVX2 : best;
	if (seed >> 61 == 0)
		runs[0].isa = NPU_ISA_GENERIC;
	comparable = (runs[0].isa == best || runs[0].isa != NPU_ISA_GENERIC) &&
		     !shares_output(program);

	for (u32 i = 0; i < program->nr_slots; i++) {
		for (u32 r = 0; r < ARRAY_SIZE(runs); r++) {
			runs[r].slots[i] = allocate(program->slots[i].bytes, 0);
			randomize(runs[r].slots[i], program->slots[i].bytes, seed + 8ULL * i);
		}
	}
	execute(program, &runs[0]);
	execute(program, &runs[1]);
	for (u32 i = 0; i < program->nr_slots; i++) {
		if (comparable)
			compare(&program->slots[i], runs[0].slots[i], runs[1].slots[i]);
		free(runs[0].slots[i]);
		free(runs[1].slots[i]);
	}
}

static bool affordable(const struct npu_program *program)
{
	for (u32 i = 0; i < program->nr_slots; i++)
		if (program->slots[i].bytes > MAX_SLOT_BYTES)
			return false;
	return program->work <= MAX_WORK;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	char why[128];

	require(!npu_cpu_choose_isa(&runs[1].isa, why, sizeof(why)), why);
	for (u32 r = 0; r < ARRAY_SIZE(runs); r++)
		for (u32 i = 0; i < WORKERS; i++)
			runs[r].worker_scratch[i] = allocate(NPU_WORKER_SCRATCH, runs[r].garbage);
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *input, size_t size)
{
	struct npu_slot_needs slots[FUZZ_SLOTS];
	struct npu_program program = { .slots = slots };
	struct npu_refusal why;
	struct generator gen;
	void *commands;

	generate_commands(&gen, input, size);
	commands = memcpy(allocate(gen.size, 0), gen.commands, gen.size);
	program.commands = commands;
	program.size = gen.size;
	program.nr_slots = gen.nr_slots;
	if (npu_program_validate(&program, &why)) {
		require(why.op && why.operand && why.reason, "a refusal gave no reason");
	} else {
		require(program.scratch_size <= NPU_LIMIT_SCRATCH, "the scratch passes its limit");
		if (affordable(&program))
			run_twice(&program, rng_next(&gen.rng));
	}
	free(commands);
	return 0;
}
