// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A task takes about 100 microseconds at most, whatever the shape. The kernel runs tasks with
 * preemption off, and an abort or a job of higher priority waits for them, so this must hold for
 * every command. The commands come from generate.c, on the awkward shapes below.
 *
 * Tasks are timed in the thread's CPU time, so load does not count. The limit is not in seconds,
 * because processors differ and sanitizers slow the engine down many times over. It is a multiple
 * of a yardstick: the time that this build takes for a fixed amount of easy work, which is about
 * 200 microseconds in an optimized build and does not depend on how that work is cut into tasks.
 *
 * The shapes are large, so that a task that grows with them is far over the limit. To stay quick,
 * only a sample of each phase's tasks is run, and the others are retired as if they had been. The
 * results are therefore meaningless, and are not looked at.
 */

#include <sys/mman.h>
#include <time.h>

#include "kselftest_harness.h"

#include "execute.h"
#include "pool/cpu.h"

#define LIMIT_IN_YARDSTICKS	10
#define ROUNDS			120
/* A page fault or an interrupt may spoil one measurement, but not all of these. */
#define ATTEMPTS		5
#define SLOT_BYTES		(96ULL << 20)
#define MAX_OUTPUTS		5

/* Each has about four million elements. */
static const struct shape shapes[] = {
	{ 2, { 1, 4194301 } },
	{ 2, { 4194301, 1 } },
	{ 2, { 2, 2097143 } },
	{ 2, { 2097143, 2 } },
	{ 2, { 17, 246723 } },
	{ 2, { 246723, 17 } },
	{ 2, { 2048, 2048 } },
	{ 3, { 1048573, 2, 2 } },
	{ 3, { 3, 466033, 3 } },
	{ 3, { 161, 161, 161 } },
	{ 8, { 6, 7, 6, 7, 7, 7, 7, 7 } },
	{ 8, { 2, 2, 2, 32749, 2, 2, 2, 2 } },
};

/*
 * All the inputs share one piece of memory, except for indices. In some rounds that is the piece of
 * NaNs, which take the slow paths. Each output has its own.
 */
enum { NUMBERS, NANS, INDICES, OUTPUTS, NR_PIECES = OUTPUTS + MAX_OUTPUTS };

static u32 inputs = NUMBERS;
static u8 *pieces[NR_PIECES];
static u32 isa;

struct timing {
	u64 longest_ns;
	u64 total_ns;
};

static u64 thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* The sample of a phase is its tasks 0, 1, 4, 16 and so on. Phases are sampled in runs of 16. */
static bool in_sample(u64 task)
{
	return !task || (!(task & (task - 1)) && __builtin_ctzll(task) % 2 == 0);
}

/* Returns -E2BIG if an operand does not fit. */
static int bind_slots(const struct generator *gen, const struct npu_program *program, void **slots)
{
	for (u32 slot = 0, output = OUTPUTS; slot < program->nr_slots; slot++) {
		const struct npu_slot_needs *needs = &program->slots[slot];

		if (needs->bytes > SLOT_BYTES)
			return -E2BIG;
		slots[slot] = pieces[needs->written	? output++ :
				     gen->extents[slot] ? INDICES :
							  inputs];
		if (gen->extents[slot])
			fill_slot(gen, slot, slots[slot], needs->bytes, 1);
	}
	return 0;
}

/* The plan is for one thread, which gets the largest tasks. Returns 0 or a negative errno. */
static int time_tasks(const struct generator *gen, bool sample, struct timing *timing)
{
	static u8 scratch[NPU_LIMIT_SCRATCH] __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));
	static u8 own[NPU_WORKER_SCRATCH] __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));
	struct npu_slot_needs needs[GENERATED_SLOTS];
	void *slots[GENERATED_SLOTS];
	struct npu_program program = { gen->commands, gen->size, gen->nr_slots, needs };
	struct npu_sched_job job = { &program, slots, scratch };
	struct npu_worker worker = { .scratch = own };
	struct npu_sched_queue queue;
	struct npu_sched sched;
	struct npu_refusal why;
	int ret;

	*timing = (struct timing){};
	ret = npu_program_validate(&program, npu_cmdset_built(), &why) ?:
	      bind_slots(gen, &program, slots);
	if (ret)
		return ret;
	/* The tasks of a sample read what the skipped ones would have written there. */
	memset(scratch, 0, sizeof(scratch));
	npu_sched_init(&sched, isa, 1);
	sched.features = npu_cpu_features(isa);
	npu_sched_queue_init(&queue, NPU_QUEUE_NORMAL, 1, 1);
	npu_sched_submit(&sched, &queue, &job, 0);
	while (npu_sched_claim(&sched, &worker, 0)) {
		if (!sample || (in_sample(worker.task) && in_sample(worker.phase / 16))) {
			u64 start = thread_cpu_ns(), spent;

			npu_worker_run(&worker);
			spent = thread_cpu_ns() - start;
			timing->total_ns += spent;
			timing->longest_ns = npu_max(timing->longest_ns, spent);
		}
		npu_sched_retire(&sched, &worker, 0);
	}
	return job.result;
}

static u64 least_total_ns(const void *command)
{
	struct generator gen = { .nr_slots = 2, .size = ((struct npu_cmd_header *)command)->size };
	u64 least = UINT64_MAX;
	struct timing timing;

	memcpy(gen.commands, command, gen.size);
	for (int i = 0; i < ATTEMPTS; i++) {
		if (time_tasks(&gen, false, &timing))
			abort();
		least = npu_min(least, timing.total_ns);
	}
	return least;
}

static struct npu_cmd_tensor square(u16 slot, u64 edge, u64 pitch, u64 step)
{
	return (struct npu_cmd_tensor){ slot, NPU_DTYPE_F32, .rank = 2, .dims = { edge, edge },
					.strides = { pitch, step } };
}

/* Half arithmetic and half single loads and stores, which sanitizers slow down differently. */
static u64 yardstick_ns(void)
{
	const struct npu_cmd_matmul matmul = {
		.header = { NPU_OP_MATMUL, sizeof(matmul) },
		.a = square(0, 144, 144, 1),
		.b = square(0, 144, 144, 1),
		.out = square(1, 144, 144, 1),
	};
	const struct npu_cmd_copy copy = {
		.header = { NPU_OP_COPY, sizeof(copy) },
		.src = square(0, 256, 513, 2),
		.dst = square(1, 256, 513, 2),
	};

	return least_total_ns(&matmul) + least_total_ns(&copy);
}

static void map_pieces(void)
{
	for (u32 i = 0; i < NR_PIECES; i++) {
		pieces[i] = mmap(NULL, SLOT_BYTES, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (pieces[i] == MAP_FAILED)
			abort();
	}
	fill_slot(&(struct generator){}, 0, pieces[NUMBERS], SLOT_BYTES, 1);
	memset(pieces[NANS], 0xff, SLOT_BYTES);
}

FIXTURE(tasks) {
	u64 yardstick_ns;
};

FIXTURE_SETUP(tasks)
{
	char why[256];

	ASSERT_EQ(0, npu_cpu_choose_isa(&isa, why, sizeof(why))) TH_LOG("%s", why);
	map_pieces();
	self->yardstick_ns = yardstick_ns();
	TH_LOG("the yardstick is %llu us", self->yardstick_ns / 1000);
}

FIXTURE_TEARDOWN(tasks)
{
	for (u32 i = 0; i < NR_PIECES; i++)
		munmap(pieces[i], SLOT_BYTES);
}

/* The longest task of the best attempt, which ends early once it is within @limit_ns. */
static int longest_task(const struct generator *gen, u64 limit_ns, u64 *ns)
{
	struct timing timing;

	*ns = UINT64_MAX;
	for (int i = 0; i < ATTEMPTS && *ns > limit_ns; i++) {
		int ret = time_tasks(gen, true, &timing);

		if (ret)
			return ret;
		*ns = npu_min(*ns, timing.longest_ns);
	}
	return 0;
}

static void print_command(const struct npu_op *op, const void *command)
{
	for (const struct npu_field *field = op->fields; field < op->fields + op->nr_fields;
	     field++) {
		const struct npu_cmd_tensor *t = npu_field_at(command, field->offset);

		if (field->size == sizeof(u32))
			printf("#   %s %llu\n", field->name, npu_field_number(field, command));
		if (field->kind != NPU_FIELD_TENSOR || !npu_operand_present(t))
			continue;
		printf("#   %s %s, layout %u, dims/strides", field->name,
		       npu_element_find(t->dtype)->name, t->layout);
		for (u32 i = 0; i < t->rank; i++)
			printf(" %llu/%llu", t->dims[i], npu_operand_stride(t, i));
		printf("\n");
	}
	fflush(stdout);
}

TEST_F_TIMEOUT(tasks, none_runs_far_past_the_bound, 900)
{
	const u64 limit_ns = LIMIT_IN_YARDSTICKS * self->yardstick_ns;

	for (u32 opcode = 0; opcode < NPU_OPCODE_LIMIT; opcode++) {
		const struct npu_op *op = npu_op_find(opcode);
		u32 accepted = 0;

		for (u32 round = 0; op && round < ROUNDS; round++) {
			struct generator gen = { .rng = { opcode * ROUNDS + round },
						 .shape = &shapes[round % ARRAY_SIZE(shapes)] };
			int ret = -E2BIG;
			u64 ns;

			inputs = round % 5 ? NUMBERS : NANS;
			if (generate_command(&gen, opcode))
				ret = longest_task(&gen, limit_ns, &ns);
			/* A command may decline a shape that it cannot cut up. */
			if (ret == -E2BIG)
				continue;
			ASSERT_EQ(0, ret) print_command(op, gen.commands);
			EXPECT_GE(limit_ns, ns) {
				TH_LOG("%s, round %u: a task took %llu us", op->name, round, ns / 1000);
				print_command(op, gen.commands);
			}
			accepted++;
		}
		EXPECT_TRUE(!op || accepted >= ROUNDS * 3 / 4) TH_LOG("%s: %u", op->name, accepted);
	}
}

TEST_HARNESS_MAIN
