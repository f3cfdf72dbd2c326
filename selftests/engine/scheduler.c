// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The scheduler on a clock that the test moves, so that every outcome is exact. */

#include "kselftest_harness.h"

#include <time.h>

#include "common/random.h"
#include "engine/fill_job.h"

#define MS		1000000ULL
#define TASK_NS		100000ULL
#define TIMEOUT_MS	50
#define DEADLINE_MS	2000

FIXTURE(sched) {
	struct npu_sched sched;
	struct npu_sched_queue queues[3];
	struct npu_worker worker;
	u64 now;
	u32 nr_ended;
};

static void collect(FIXTURE_DATA(sched) * self)
{
	struct npu_sched_job *job;

	while ((job = npu_sched_pop_ended(&self->sched)))
		((struct fill_job *)job)->place = ++self->nr_ended;
}

static struct fill_job *submit(FIXTURE_DATA(sched) * self, u32 queue, struct fill_job *f)
{
	npu_sched_submit(&self->sched, &self->queues[queue], &f->job, self->now);
	collect(self);
	return f;
}

static struct fill_job *faulty(u32 fault, u32 ms)
{
	struct fill_job *f = fill_job_new(3);

	f->job.fault = fault;
	f->job.fault_ms = ms;
	return f;
}

/* Returns how many tasks ran. */
static u32 run(FIXTURE_DATA(sched) * self, u32 most)
{
	u32 count = 0;

	for (; count < most && npu_sched_claim(&self->sched, &self->worker, self->now); count++) {
		npu_worker_run(&self->worker);
		self->now += TASK_NS;
		npu_sched_retire(&self->sched, &self->worker, self->now);
	}
	collect(self);
	return count;
}

FIXTURE_SETUP(sched)
{
	npu_sched_init(&self->sched, NPU_ISA_GENERIC, 1);
	for (u32 i = 0; i < 3; i++)
		ASSERT_EQ(0, npu_sched_queue_init(&self->queues[i], 0, TIMEOUT_MS, DEADLINE_MS));
	self->worker.scratch = aligned_alloc(NPU_SCRATCH_ALIGN, NPU_WORKER_SCRATCH);
}

FIXTURE_TEARDOWN(sched)
{
}

TEST_F(sched, an_empty_job_ends_without_a_worker_but_keeps_its_turn)
{
	struct fill_job *first = submit(self, 0, fill_job_new(0));
	struct fill_job *real = submit(self, 0, fill_job_new(2));
	struct fill_job *last = submit(self, 0, fill_job_new(0));

	EXPECT_EQ(1, first->place);
	EXPECT_EQ(0, last->place);
	EXPECT_EQ(2, run(self, 9));
	EXPECT_EQ(2, real->place);
	EXPECT_EQ(2 * TASK_NS, real->job.busy_ns);
	EXPECT_EQ(3, last->place);
}

TEST_F(sched, a_failure_poisons_only_its_queue_until_a_reset)
{
	struct fill_job *bad = submit(self, 0, faulty(NPU_FAULT_ERROR, 0));
	struct fill_job *later = submit(self, 0, fill_job_new(1));
	struct fill_job *other = submit(self, 1, fill_job_new(1));

	EXPECT_EQ(-EBUSY, npu_sched_reset(&self->queues[1]));
	EXPECT_EQ(1, run(self, 9));
	EXPECT_EQ(-EIO, bad->job.result);
	EXPECT_EQ(-ECANCELED, later->job.result);
	EXPECT_EQ(0, bad->done + later->done);
	EXPECT_EQ(1, other->done);
	ASSERT_EQ(0, npu_sched_reset(&self->queues[0]));
	later = submit(self, 0, fill_job_new(1));
	run(self, 9);
	EXPECT_EQ(1, later->done);
}

TEST_F(sched, a_task_fails_its_job_at_its_own_command)
{
	struct fill_job *f = submit(self, 0, fill_job_new(5));
	struct fill_job *later = submit(self, 0, fill_job_new(1));
	struct fill_job *other;

	run(self, 2);
	ASSERT_TRUE(npu_sched_claim(&self->sched, &self->worker, self->now));
	npu_task_fail(&self->worker);
	npu_sched_retire(&self->sched, &self->worker, self->now);
	other = submit(self, 1, fill_job_new(2));
	EXPECT_EQ(2, run(self, 9));
	EXPECT_EQ(-EIO, f->job.result);
	EXPECT_EQ(2, f->job.command);
	EXPECT_EQ(2, f->done);
	EXPECT_EQ(-ECANCELED, later->job.result);
	EXPECT_EQ(0, other->job.result);
}

TEST_F(sched, an_aborted_job_stays_until_its_task_is_retired)
{
	struct fill_job *f = submit(self, 0, fill_job_new(5));

	run(self, 2);
	ASSERT_TRUE(npu_sched_claim(&self->sched, &self->worker, self->now));
	npu_sched_abort(&self->sched, &self->queues[0], -ECANCELED, self->now);
	collect(self);
	EXPECT_EQ(0, f->place);
	npu_sched_retire(&self->sched, &self->worker, self->now);
	EXPECT_EQ(0, run(self, 9));
	EXPECT_EQ(1, f->place);
	EXPECT_EQ(-ECANCELED, f->job.result);
	EXPECT_EQ(2, f->job.command);
}

TEST_F(sched, a_hang_ends_exactly_at_the_time_out)
{
	struct fill_job *f = submit(self, 0, faulty(NPU_FAULT_HANG, 0));

	EXPECT_EQ(TIMEOUT_MS * MS, npu_sched_next_timer(&self->sched));
	self->now = TIMEOUT_MS * MS - 1;
	run(self, 9);
	EXPECT_EQ(0, f->place);
	self->now++;
	run(self, 9);
	EXPECT_EQ(-ETIMEDOUT, f->job.result);
	EXPECT_EQ(NPU_SCHED_NEVER, npu_sched_next_timer(&self->sched));
}

TEST_F(sched, a_slow_job_outlives_the_time_out_but_not_the_deadline)
{
	struct fill_job *slow = submit(self, 0, fill_job_new(DEADLINE_MS * MS / TASK_NS - 1));
	struct fill_job *endless = submit(self, 0, fill_job_new(DEADLINE_MS * MS / TASK_NS + 9));

	run(self, ~0U);
	EXPECT_EQ(0, slow->job.result);
	EXPECT_EQ(-ETIMEDOUT, endless->job.result);
	EXPECT_EQ(DEADLINE_MS * MS / TASK_NS, endless->done);
}

TEST_F(sched, a_delay_is_no_hang_but_obeys_the_deadline)
{
	struct fill_job *late = submit(self, 0, faulty(NPU_FAULT_DELAY, 10 * TIMEOUT_MS));
	struct fill_job *never = submit(self, 1, faulty(NPU_FAULT_DELAY, ~0U));

	EXPECT_EQ(0, run(self, 9));
	self->now = npu_sched_next_timer(&self->sched);
	EXPECT_EQ(10 * TIMEOUT_MS * MS, self->now);
	EXPECT_EQ(3, run(self, 9));
	EXPECT_EQ(0, late->job.result);
	self->now = npu_sched_next_timer(&self->sched);
	EXPECT_EQ(DEADLINE_MS * MS, self->now);
	run(self, 9);
	EXPECT_EQ(-ETIMEDOUT, never->job.result);
}

TEST_F(sched, a_blocked_job_stops_its_queue_and_takes_the_error_that_unblocks_it)
{
	struct fill_job *blocked = fill_job_new(1), *behind;

	blocked->job.blocked = true;
	submit(self, 0, blocked);
	behind = submit(self, 0, fill_job_new(1));
	EXPECT_EQ(0, run(self, 9));
	npu_sched_unblock(&self->sched, &blocked->job, -ECANCELED, self->now);
	EXPECT_EQ(0, run(self, 9));
	EXPECT_EQ(-ECANCELED, blocked->job.result);
	EXPECT_EQ(2, behind->place);
}

TEST_F(sched, a_pause_keeps_the_jobs)
{
	struct fill_job *f = submit(self, 0, fill_job_new(4));

	run(self, 1);
	npu_sched_pause(&self->sched, true, self->now);
	EXPECT_EQ(0, npu_sched_ready(&self->sched, 1));
	EXPECT_EQ(0, run(self, 9));
	npu_sched_pause(&self->sched, false, self->now);
	EXPECT_EQ(3, run(self, 9));
	EXPECT_EQ(4, f->done);
}

TEST_F(sched, a_pause_counts_towards_no_deadline_or_delay)
{
	const u64 pause = 2 * MS * DEADLINE_MS;
	struct fill_job *running = submit(self, 0, fill_job_new(4));
	struct fill_job *delayed = submit(self, 1, faulty(NPU_FAULT_DELAY, 5));
	u64 timer;

	run(self, 1);
	timer = npu_sched_next_timer(&self->sched);
	npu_sched_pause(&self->sched, true, self->now);
	self->now += pause;
	EXPECT_EQ(NPU_SCHED_NEVER, npu_sched_next_timer(&self->sched));
	EXPECT_EQ(0, run(self, 9));
	npu_sched_pause(&self->sched, false, self->now);
	EXPECT_EQ(3, run(self, 9));
	EXPECT_EQ(timer + pause, npu_sched_next_timer(&self->sched));
	self->now = timer + pause;
	EXPECT_EQ(3, run(self, 9));
	EXPECT_EQ(0, running->job.result);
	EXPECT_EQ(0, delayed->job.result);
}

TEST_F(sched, no_task_starts_past_the_lease)
{
	submit(self, 0, fill_job_new(4));
	npu_sched_lease(&self->sched, self->now + 1);
	EXPECT_EQ(1, run(self, 9));
	EXPECT_EQ(0, npu_sched_ready(&self->sched, 1));
	npu_sched_lease(&self->sched, NPU_SCHED_NEVER);
	EXPECT_EQ(3, run(self, 9));
}

TEST_F(sched, a_small_job_waits_a_slice_for_a_huge_one)
{
	struct fill_job *small;

	submit(self, 0, fill_job_new(10000));
	run(self, 5000);
	small = submit(self, 1, fill_job_new(1));
	run(self, MS / TASK_NS);
	EXPECT_EQ(1, small->place);
}

TEST_F(sched, a_flow_of_new_queues_leaves_an_old_one_its_share)
{
	struct fill_job *huge = submit(self, 0, fill_job_new(4000));

	for (u32 task = 0; task < 3000; task++) {
		for (u32 i = 1; i < 3; i++) {
			if (self->queues[i].head)
				continue;
			ASSERT_EQ(0, npu_sched_queue_init(&self->queues[i], 0, 1, DEADLINE_MS));
			submit(self, i, fill_job_new(1));
		}
		run(self, 1);
	}
	EXPECT_LE(900, huge->done);
	EXPECT_GE(1100, huge->done);
}

TEST_F(sched, the_deadline_does_not_wait_for_a_jobs_turn)
{
	struct fill_job *low;

	ASSERT_EQ(0, npu_sched_queue_init(&self->queues[0], NPU_QUEUE_HIGH, 1, DEADLINE_MS));
	ASSERT_EQ(0, npu_sched_queue_init(&self->queues[1], NPU_QUEUE_LOW, 1, 1));
	submit(self, 0, fill_job_new(100));
	low = submit(self, 1, fill_job_new(100));
	run(self, MS / TASK_NS + 1);
	EXPECT_EQ(-ETIMEDOUT, low->job.result);
}

TEST_F(sched, a_long_narrow_phase_earns_no_credit)
{
	struct fill_job *narrow = submit(self, 0, fill_job_new(5000)), *small;
	struct npu_worker other = {};
	u64 start;

	/* One worker holds the narrow job's only task, while another serves a busy queue. */
	ASSERT_TRUE(npu_sched_claim(&self->sched, &other, self->now));
	submit(self, 1, fill_job_new(9000));
	run(self, 4000);
	npu_sched_retire(&self->sched, &other, self->now);
	small = submit(self, 2, fill_job_new(1));
	for (start = self->now; !small->place;)
		run(self, 1);
	EXPECT_GE(2 * MS, self->now - start);
	EXPECT_EQ(0, narrow->place);
}

TEST_F(sched, busy_queues_share_by_weight_and_idling_earns_nothing)
{
	static const u32 priorities[] = { NPU_QUEUE_LOW, NPU_QUEUE_NORMAL, NPU_QUEUE_HIGH };
	static const long shares[] = { 200, 800, 3200 };
	struct fill_job *jobs[3];

	for (u32 i = 0; i < 3; i++)
		ASSERT_EQ(0, npu_sched_queue_init(&self->queues[i], priorities[i], 1, DEADLINE_MS));
	submit(self, 0, fill_job_new(3000));
	run(self, ~0U);
	for (u32 i = 0; i < 3; i++)
		jobs[i] = submit(self, i, fill_job_new(4200));
	run(self, 4200);
	for (u32 i = 0; i < 3; i++)
		EXPECT_GE(shares[i] / 20, labs((long)jobs[i]->done - shares[i]));
}

TEST_F(sched, every_job_ends_once_and_in_order_whatever_happens)
{
	struct fill_job *jobs[3000];
	struct rng rng = { 1 };
	u32 last[3] = {};

	for (u32 i = 0; i < ARRAY_SIZE(jobs); i++) {
		struct npu_sched_queue *queue = &self->queues[rng_range(&rng, 0, 2)];
		u32 dice = rng_range(&rng, 0, 99);

		jobs[i] = dice < 4 ? faulty(dice + 1, dice == 3) : fill_job_new(dice % 4);
		jobs[i]->job.blocked = dice > 90;
		submit(self, i % 3, jobs[i]);
		if (i >= 7)
			npu_sched_unblock(&self->sched, &jobs[i - 7]->job, 0, self->now);
		if (dice == 50)
			npu_sched_abort(&self->sched, queue, -ECANCELED, self->now);
		npu_sched_reset(queue);
		self->now += rng_range(&rng, 0, 9) * MS;
		run(self, rng_range(&rng, 0, 6));
	}
	for (u32 i = 0; i < 3; i++)
		npu_sched_abort(&self->sched, &self->queues[i], -ECANCELED, self->now);
	collect(self);
	ASSERT_EQ(ARRAY_SIZE(jobs), self->nr_ended);
	EXPECT_EQ(NULL, self->sched.active);
	for (u32 i = 0; i < ARRAY_SIZE(jobs); i++) {
		ASSERT_LT(last[i % 3], jobs[i]->place);
		last[i % 3] = jobs[i]->place;
		ASSERT_TRUE(jobs[i]->job.result || jobs[i]->done == jobs[i]->program.nr_commands);
	}
}

/* Give each of @count new queues a job of @tasks tasks, which is delayed by up to @delay_ms. */
static struct npu_sched_queue *start_crowd(FIXTURE_DATA(sched) * self, u32 count, u32 tasks,
					   u32 delay_ms, struct fill_job **jobs)
{
	struct npu_sched_queue *queues = calloc(count, sizeof(*queues));

	for (u32 i = 0; i < count; i++) {
		jobs[i] = fill_job_new(tasks);
		jobs[i]->job.fault = delay_ms ? NPU_FAULT_DELAY : 0;
		jobs[i]->job.fault_ms = delay_ms ? 1 + i * 7919 % delay_ms : 0;
		npu_sched_queue_init(&queues[i], 0, TIMEOUT_MS, 100000);
		npu_sched_submit(&self->sched, &queues[i], &jobs[i]->job, self->now);
	}
	return queues;
}

TEST_F(sched, a_crowd_of_queues_shares_evenly_and_honours_aborts_and_deadlines)
{
	struct fill_job *jobs[100], *hurried;
	struct npu_sched_queue *queues = start_crowd(self, 100, 100, 0, jobs);

	ASSERT_EQ(0, npu_sched_queue_init(&self->queues[0], NPU_QUEUE_LOW, TIMEOUT_MS, 30));
	hurried = submit(self, 0, fill_job_new(1000));
	EXPECT_EQ(302, run(self, 302));
	EXPECT_EQ(-ETIMEDOUT, hurried->job.result);
	EXPECT_EQ(100, npu_sched_ready(&self->sched, 1000));
	EXPECT_EQ(4700, run(self, 4700));
	for (u32 i = 0; i < 100; i++)
		EXPECT_TRUE(jobs[i]->done >= 45 && jobs[i]->done <= 55);
	for (u32 i = 0; i < 100; i += 2)
		npu_sched_abort(&self->sched, &queues[i], -ECANCELED, self->now);
	EXPECT_EQ(50, npu_sched_ready(&self->sched, 1000));
	run(self, 10000);
	for (u32 i = 0; i < 100; i++)
		EXPECT_TRUE(jobs[i]->place && (jobs[i]->done == 100) == i % 2);
	free(queues);
}

/* The CPU time of 16,384 tasks that are spread over @count queues, which first sleep. */
static u64 crowd_cpu_ns(FIXTURE_DATA(sched) * self, u32 count)
{
	static struct fill_job *jobs[8192];
	struct npu_sched_queue *queues = start_crowd(self, count, 16384 / count, 100, jobs);
	struct timespec start, end;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (u32 left = 16384; left; left -= run(self, left))
		self->now += MS;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	free(queues);
	return (end.tv_sec - start.tv_sec) * 1000 * MS + end.tv_nsec - start.tv_nsec;
}

/* A walk over all the queues would make it several hundred times as costly. */
TEST_F(sched, a_task_costs_little_more_among_thousands_of_queues)
{
	u64 few = crowd_cpu_ns(self, 16), many = crowd_cpu_ns(self, 8192);

	TH_LOG("%llu ns among few queues, %llu ns among many", few, many);
	EXPECT_GT(40 * few, many);
}

TEST_HARNESS_MAIN
