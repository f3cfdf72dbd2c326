// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Validate a command buffer, then execute it twice, on slots and a scratch of exactly the sizes
 * that the validator asked for. The runs differ in instruction set, thread count, order of tasks
 * and what the scratch held, and must agree unless operands share memory.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/kernels/element.h"
#include "execute.h"
#include "pool/cpu.h"

#define MAX_SLOT_BYTES	(1U << 20)
#define MAX_WORK	(1U << 20)
#define WORKERS		2

struct run {
	u32 isa;
	u32 threads;
	bool backwards;
	u8 garbage;
	void *slots[GENERATED_SLOTS];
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

__attribute__((no_sanitize("address", "undefined")))
void fill_slot(const struct generator *gen, u32 slot, u8 *data, u64 size, u64 seed)
{
	const u64 extent = seed % 8 ? gen->extents[slot] : 0;
	const u32 step = extent ? npu_element_size(gen->types[slot]) : sizeof(u64);
	struct rng rng = { seed + slot };

	for (u64 i = 0; i < size; i += step) {
		u64 bits = rng_next(&rng);

		if (extent)
			bits = bits % (2 * extent) - extent;
		else if (seed % 8)
			bits = (bits & 0x83ff83ff83ff83ff) | 0x3c003c003c003c00;
		memcpy(data + i, &bits, npu_min(size - i, step));
	}
}

/* Returns whether the job succeeded. */
static bool execute(const struct npu_program *program, const struct run *run)
{
	static struct npu_sched_queue queue;
	struct npu_sched_job job = { .program = program, .slots = run->slots };
	struct npu_worker workers[WORKERS] = {};
	struct npu_sched sched;

	job.scratch = allocate(program->scratch_size, run->garbage);
	npu_sched_init(&sched, run->isa, run->threads);
	sched.features = npu_cpu_features(run->isa);
	npu_sched_queue_init(&queue, NPU_QUEUE_NORMAL, 1, 1);
	npu_sched_submit(&sched, &queue, &job, 0);
	for (u32 turn = 0; npu_sched_claim(&sched, &workers[turn], 0);) {
		struct npu_worker *worker = &workers[turn];

		worker->scratch = run->worker_scratch[turn];
		if (run->backwards) {
			const struct npu_plan *plan = worker->plan;

			worker->task =
				plan->op->count_tasks(plan, worker->phase) - 1 - worker->task;
			turn = (turn + 1) % WORKERS;
		}
		npu_worker_run(worker);
		npu_sched_retire(&sched, worker, 0);
	}
	require(npu_sched_pop_ended(&sched) == &job, "the job did not end");
	require(!job.result || (job.result == -EIO && queue.plan.op->failure),
		"the job failed, though its command has no reason to");
	free(job.scratch);
	return !job.result;
}

/* Does another operand use a slot that one writes? */
static bool shares_output(const struct npu_program *program)
{
	const u8 *at = program->commands;
	u32 uses[GENERATED_SLOTS] = {};

	for (u32 i = 0; i < program->nr_commands; i++) {
		const struct npu_cmd_header *header = (const void *)at;
		struct npu_command_needs needs;
		struct npu_refusal why;

		require(!npu_command_check(header, npu_cmdset_built(), &needs, &why),
			"a valid command was refused");
		for (u32 j = 0; j < needs.nr_accesses; j++) {
			u16 slot = needs.accesses[j].slot;

			if (uses[slot]++ && program->slots[slot].written)
				return true;
		}
		at += header->size;
	}
	return false;
}

/* The type of the one operand that writes @slot. */
static u32 written_type(const struct npu_program *program, u32 slot)
{
	for (const u8 *at = program->commands;; at += ((const struct npu_cmd_header *)at)->size) {
		const struct npu_op *op = npu_op_find(((const struct npu_cmd_header *)at)->opcode);

		for (u32 i = 0; i < op->nr_fields; i++) {
			const struct npu_cmd_tensor *t = npu_field_at(at, op->fields[i].offset);

			if (npu_field_written(&op->fields[i], at) && t->slot == slot &&
			    npu_operand_present(t) && npu_operand_elements(t))
				return t->dtype;
		}
	}
}

static bool is_nan(const u8 *element, struct npu_order order)
{
	return order.infinity &&
	       (npu_bits_load(element, order.size) & ~order.sign) > order.infinity;
}

/* Only the payloads of NaNs may differ. */
static void compare(const struct npu_program *program, u32 slot, const u8 *a, const u8 *b)
{
	const struct npu_slot_needs *needs = &program->slots[slot];
	struct npu_order order;

	if (!needs->written || !memcmp(a, b, needs->bytes))
		return;
	order = npu_order_of(written_type(program, slot));
	for (u64 i = 0; i < needs->bytes; i += order.size)
		require(!memcmp(a + i, b + i, order.size) ||
			(is_nan(a + i, order) && is_nan(b + i, order)), "the two runs differ");
}

/* Returns whether the job succeeded. */
static bool run_twice(const struct npu_program *program, const struct generator *gen, u64 seed)
{
	u32 best = runs[1].isa;
	bool comparable, succeeded, agree;

	/* The portable code is only checked for safety, unless there is no other. */
	runs[0].isa = best == NPU_ISA_AVX512 ? NPU_ISA_AVX2 : best;
	if (seed >> 61 == 0)
		runs[0].isa = NPU_ISA_GENERIC;
	comparable = (runs[0].isa == best || runs[0].isa != NPU_ISA_GENERIC) &&
		     !shares_output(program);

	for (u32 i = 0; i < program->nr_slots; i++) {
		for (u32 r = 0; r < ARRAY_SIZE(runs); r++) {
			runs[r].slots[i] = allocate(program->slots[i].bytes, 0);
			fill_slot(gen, i, runs[r].slots[i], program->slots[i].bytes, seed);
		}
	}
	succeeded = execute(program, &runs[0]);
	agree = execute(program, &runs[1]) == succeeded;
	require(agree || !comparable, "only one of the two runs failed");
	for (u32 i = 0; i < program->nr_slots; i++) {
		if (comparable && succeeded)
			compare(program, i, runs[0].slots[i], runs[1].slots[i]);
		free(runs[0].slots[i]);
		free(runs[1].slots[i]);
	}
	return succeeded;
}

static bool affordable(const struct npu_program *program)
{
	for (u32 i = 0; i < program->nr_slots; i++)
		if (program->slots[i].bytes > MAX_SLOT_BYTES)
			return false;
	return program->work <= MAX_WORK;
}

static __attribute__((constructor)) void prepare_runs(void)
{
	char why[128];

	require(!npu_cpu_choose_isa(&runs[1].isa, why, sizeof(why)), why);
	for (u32 r = 0; r < ARRAY_SIZE(runs); r++)
		for (u32 i = 0; i < WORKERS; i++)
			runs[r].worker_scratch[i] = allocate(NPU_WORKER_SCRATCH, runs[r].garbage);
}

u32 try_commands(const u8 *input, size_t size)
{
	struct npu_slot_needs slots[GENERATED_SLOTS];
	struct npu_program program = { .slots = slots };
	struct npu_refusal why;
	struct generator gen;
	char text[256];
	void *commands;
	u32 opcode = 0;

	generate_commands(&gen, input, size);
	commands = memcpy(allocate(gen.size, 0), gen.commands, gen.size);
	program.commands = commands;
	program.size = gen.size;
	program.nr_slots = gen.nr_slots;
	if (npu_program_validate(&program, npu_cmdset_built(), &why)) {
		npu_refusal_text(&why, NULL, text, sizeof(text));
		require(!strchr(text, '{') && !strchr(text, '}'), text);
	} else {
		require(program.scratch_size <= NPU_LIMIT_SCRATCH, "the scratch passes its limit");
		if (affordable(&program) && run_twice(&program, &gen, rng_next(&gen.rng)))
			opcode = ((struct npu_cmd_header *)commands)->opcode;
	}
	free(commands);
	return opcode;
}
