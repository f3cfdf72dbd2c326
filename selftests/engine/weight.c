// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a thread without a task prefetches. */

#include "kselftest_harness.h"

#include "common/random.h"
#include "engine/fill_job.h"
#include "pool/pool.h"
#include "pool/weight.h"

#define NR_JOBS		2000
#define NR_SEATS	3

static u8 memory[1 << 20];

static struct npu_cmd_tensor matrix(u16 slot, u64 offset, u64 rows, u64 cols)
{
	return (struct npu_cmd_tensor){ .slot = slot, .dtype = NPU_DTYPE_F32, .rank = 2,
					.offset = offset, .dims = { rows, cols },
					.strides = { cols, 1 } };
}

static void job_ended(void *context, struct npu_sched *sched, struct npu_sched_job *job)
{
}

/* The weight that the pool notes for a job of @command, which waits behind another job. */
static struct npu_span weight_of(const struct npu_cmd_header *command)
{
	void *const slots[] = { memory, memory + 4096 };
	struct npu_slot_needs needs[2];
	struct npu_program program = { command, command->size, 2, needs };
	struct npu_sched_job first = { .blocked = true };
	struct npu_sched_job second = { .program = &program, .slots = slots };
	struct npu_sched_queue queue;
	struct npu_refusal refusal;
	struct npu_sched *sched;
	struct npu_pool *pool;
	char why[200];

	if (npu_program_validate(&program, npu_cmdset_built(), &refusal) ||
	    npu_sched_queue_init(&queue, NPU_QUEUE_NORMAL, 1000, 1000) ||
	    npu_pool_create(&(struct npu_pool_config){ 1, job_ended }, &pool, why, sizeof(why)))
		abort();
	sched = npu_pool_lock(pool);
	npu_pool_submit(pool, &queue, &first, 0);
	npu_pool_submit(pool, &queue, &second, 0);
	npu_sched_abort(sched, &queue, -ECANCELED, 0);
	npu_pool_unlock(pool);
	npu_pool_destroy(pool);
	return second.weight;
}

TEST(the_weight_of_a_product_is_its_b)
{
	for (u64 k = 0; k <= 7; k += 7) {
		const struct npu_cmd_matmul product = {
			.header = { NPU_OP_MATMUL, sizeof(product) },
			.a = matrix(0, 0, 1, k),
			.b = matrix(1, 64, k, 10),
			.out = matrix(0, 1024, 1, 10),
		};
		struct npu_span weight = weight_of(&product.header);

		EXPECT_EQ(k ? memory + 4096 + 64 : NULL, weight.data);
		EXPECT_EQ(sizeof(float) * k * 10, weight.size);
	}
}

TEST(the_weight_of_a_quantized_product_is_its_b)
{
	struct npu_cmd_quantized_matmul product = {
		.header = { NPU_OP_QUANTIZED_MATMUL, sizeof(product) },
		.bits = 8,
		.a = matrix(0, 0, 1, 32),
		.b = matrix(1, 64, 32, 10),
		.scale = matrix(0, 512, 1, 10),
		.out = matrix(0, 1024, 1, 10),
	};
	struct npu_span weight;

	product.b.dtype = NPU_DTYPE_I8;
	weight = weight_of(&product.header);
	EXPECT_EQ(memory + 4096 + 64, weight.data);
	EXPECT_EQ(32 * 10, weight.size);
}

TEST(other_jobs_have_no_weight)
{
	for (u32 nr_commands = 0; nr_commands < 2; nr_commands++) {
		struct fill_job *f = fill_job_new(nr_commands);

		EXPECT_EQ(0, npu_weight_find(&f->job).size);
		free(f);
	}
	EXPECT_EQ(0, npu_weight_find(&(struct npu_sched_job){}).size);
}

/* Does @list have the shares of @seat and of the next seat, of the first weights that wait? */
static bool lists_next_weights(const struct npu_weight_list *list,
			       const struct npu_sched_queue *queue, u32 seat)
{
	const struct npu_sched_job *job = queue->head ? queue->head->next : NULL;
	u32 count = 0;

	for (; job && count < ARRAY_SIZE(list->parts); job = job->next) {
		for (u32 i = 0; job->weight.size && i < 2; i++, count++) {
			const struct npu_span *part = &list->parts[count];
			u64 share = job->weight.size / NR_SEATS;

			if (count >= list->count || part->size != share ||
			    part->data != job->weight.data + (seat + i) % NR_SEATS * share)
				return false;
		}
	}
	return count == list->count;
}

static struct npu_sched_job *random_job(struct rng *rng)
{
	struct npu_sched_job *job = &fill_job_new(rng_range(rng, 0, 2))->job;

	if (!rng_range(rng, 0, 30))
		job->fault = NPU_FAULT_ERROR;
	if (rng_range(rng, 0, 1))
		job->weight = (struct npu_span){ memory + rng_range(rng, 0, sizeof(memory) / 2),
						 rng_range(rng, 1, 5000) };
	return job;
}

/* Jobs are freed as they end, so that a sanitizer sees one that stays listed. */
TEST(the_next_weights_are_chosen_however_the_jobs_before_them_end)
{
	struct npu_worker worker = { .scratch = aligned_alloc(NPU_SCRATCH_ALIGN,
							      NPU_WORKER_SCRATCH) };
	struct npu_sched_queue queue;
	struct npu_sched_job *job;
	struct rng rng = { 1 };
	struct npu_sched sched;
	u32 nr_parts = 0;

	npu_sched_init(&sched, NPU_ISA_GENERIC, NR_SEATS);
	ASSERT_EQ(0, npu_sched_queue_init(&queue, NPU_QUEUE_NORMAL, 1000, 1000));
	for (u32 submitted = 0; submitted < NR_JOBS || queue.head;) {
		u32 action = rng_range(&rng, 0, 99), seat = rng_range(&rng, 0, NR_SEATS - 1);
		struct npu_weight_list list;

		if (action < 55 && submitted++ < NR_JOBS) {
			npu_sched_submit(&sched, &queue, random_job(&rng), 0);
		} else if (action == 99) {
			npu_sched_abort(&sched, &queue, -ECANCELED, 0);
		} else if (npu_sched_claim(&sched, &worker, 0)) {
			npu_worker_run(&worker);
			npu_sched_retire(&sched, &worker, 0);
		}
		while ((job = npu_sched_pop_ended(&sched)))
			free(job);
		npu_sched_reset(&queue);

		npu_weight_choose(&list, &sched, seat);
		ASSERT_TRUE(lists_next_weights(&list, &queue, seat));
		while (npu_weight_prefetch(&list))
			continue;
		ASSERT_EQ(list.count, list.next);
		nr_parts += list.count;
	}
	EXPECT_GT(nr_parts, NR_JOBS);
	free(worker.scratch);
}

TEST_HARNESS_MAIN
