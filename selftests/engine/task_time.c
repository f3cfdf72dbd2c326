// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A task takes about 100 microseconds at most, whatever the shape. The kernel runs tasks with
 * preemption off, and an abort or a job of higher priority waits for them, so this must hold for
 * every command. The commands come from awkward.c.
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

#include "awkward.h"
#include "pool/cpu.h"

#define LIMIT_IN_YARDSTICKS	10
#define ROUNDS			120
/* A page fault or an interrupt may spoil one measurement, but not all of these. */
#define ATTEMPTS		5
#define NR_OPCODES		64

static void *slots[NR_SLOTS];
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

/* The sample of a phase is its tasks 0, 1, 4, 16 and so on. */
static bool in_sample(u64 task)
{
	return !task || (!(task & (task - 1)) && __builtin_ctzll(task) % 2 == 0);
}

/* The plan is for one thread, which gets the largest tasks. Returns 0 or a negative errno. */
static int time_tasks(struct trial *t, u32 opcode, bool sample, struct timing *timing)
{
	static u8 scratch[NPU_LIMIT_SCRATCH] __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));
	static u8 own[NPU_WORKER_SCRATCH] __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));
	struct npu_cmd_header *header = (void *)t->command;
	struct npu_slot_needs needs[NR_SLOTS];
	struct npu_program program = { header, header->size, NR_SLOTS, needs };
	struct npu_sched_job job = { &program, slots, scratch };
	struct npu_worker worker = { .scratch = own };
	struct npu_sched_queue queue;
	struct npu_sched sched;
	struct npu_refusal why;
	int ret;

	header->opcode = opcode;
	*timing = (struct timing){};
	ret = npu_program_validate(&program, npu_cmdset_built(), &why);
	for (u32 slot = 0; !ret && slot < NR_SLOTS; slot++)
		ret = npu_program_check_binding(&program, slot, SLOT_BYTES, 0, slot != INPUT_SLOT);
	if (ret)
		return ret;
	npu_sched_init(&sched, isa, 1);
	npu_sched_queue_init(&queue, NPU_QUEUE_NORMAL, 1, 1);
	npu_sched_submit(&sched, &queue, &job, 0);
	while (npu_sched_claim(&sched, &worker, 0)) {
		if (!sample || in_sample(worker.task)) {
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

static u64 least_total_ns(struct trial *t, u32 opcode)
{
	u64 least = UINT64_MAX;
	struct timing timing;

	for (int i = 0; i < ATTEMPTS; i++) {
		if (time_tasks(t, opcode, false, &timing))
			abort();
		least = npu_min(least, timing.total_ns);
	}
	return least;
}

/* Half arithmetic and half single loads and stores, which sanitizers slow down differently. */
static u64 yardstick_ns(void)
{
	const struct shape square = { 2, { 144, 144 } }, wide = { 2, { 256, 256 } };
	struct trial t;
	struct npu_cmd_matmul *matmul = NEW_COMMAND(&t, matmul);
	struct npu_cmd_copy *copy;
	u64 ns;

	matmul->a = lay_out(INPUT_SLOT, NPU_DTYPE_F32, square, DENSE, false);
	matmul->b = matmul->a;
	matmul->out = lay_out(FIRST_OUTPUT_SLOT, NPU_DTYPE_F32, square, DENSE, false);
	ns = least_total_ns(&t, NPU_OP_MATMUL);

	copy = NEW_COMMAND(&t, copy);
	copy->src = lay_out(INPUT_SLOT, NPU_DTYPE_F32, wide, SCATTERED, false);
	copy->dst = lay_out(FIRST_OUTPUT_SLOT, NPU_DTYPE_F32, wide, SCATTERED, false);
	return ns + least_total_ns(&t, NPU_OP_COPY);
}

/* The inputs are random numbers of moderate size, whichever float type they are read as. */
static void map_slots(void)
{
	struct rng rng = { 1 };
	u64 *words;

	for (u32 slot = 0; slot < NR_SLOTS; slot++) {
		slots[slot] = mmap(NULL, SLOT_BYTES, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (slots[slot] == MAP_FAILED)
			abort();
	}
	words = slots[INPUT_SLOT];
	for (u64 i = 0; i < SLOT_BYTES / sizeof(*words); i++)
		words[i] = (rng_next(&rng) & 0x83ff83ff83ff83ff) | 0x3c003c003c003c00;
}

FIXTURE(tasks) {
	u64 yardstick_ns;
};

FIXTURE_SETUP(tasks)
{
	char why[256];

	ASSERT_EQ(0, npu_cpu_choose_isa(&isa, why, sizeof(why))) TH_LOG("%s", why);
	map_slots();
	self->yardstick_ns = yardstick_ns();
	TH_LOG("the yardstick is %llu us", self->yardstick_ns / 1000);
}

FIXTURE_TEARDOWN(tasks)
{
	for (u32 slot = 0; slot < NR_SLOTS; slot++)
		munmap(slots[slot], SLOT_BYTES);
}

/* The longest task of the best attempt, which ends early once it is within @limit_ns. */
static int longest_task(struct trial *t, u32 opcode, u64 limit_ns, u64 *ns)
{
	struct timing timing;

	*ns = UINT64_MAX;
	for (int i = 0; i < ATTEMPTS && *ns > limit_ns; i++) {
		int ret = time_tasks(t, opcode, true, &timing);

		if (ret)
			return ret;
		*ns = npu_min(*ns, timing.longest_ns);
	}
	return 0;
}

TEST_F_TIMEOUT(tasks, none_runs_far_past_the_bound, 900)
{
	const u64 limit_ns = LIMIT_IN_YARDSTICKS * self->yardstick_ns;

	for (u32 opcode = 0; opcode < NR_OPCODES; opcode++) {
		struct trial t = { .rng = { opcode } };
		u32 accepted = 0;

		if (!(npu_cmdset_built().opcodes >> opcode & 1))
			continue;
		for (u32 round = 0; round < ROUNDS; round++) {
			u64 ns;
			int ret;

			ASSERT_TRUE(make_awkward(&t, opcode, round))
				TH_LOG("opcode %u has no maker in awkward.c", opcode);
			ret = longest_task(&t, opcode, limit_ns, &ns);
			/* A command may decline a shape that it cannot cut up. */
			if (ret == -E2BIG)
				continue;
			ASSERT_EQ(0, ret) TH_LOG("opcode %u, round %u:%s", opcode, round, t.text);
			EXPECT_GE(limit_ns, ns)
				TH_LOG("opcode %u, round %u: a task took %llu us:%s", opcode, round,
				       ns / 1000, t.text);
			accepted++;
		}
		EXPECT_GE(accepted, ROUNDS * 3 / 4) TH_LOG("opcode %u", opcode);
	}
}

TEST_HARNESS_MAIN
