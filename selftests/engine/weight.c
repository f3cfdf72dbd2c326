// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a thread without a task prefetches. */

#include "kselftest_harness.h"

#include "common/random.h"
#include "engine/fill_job.h"
#include "pool/weight.h"

#define NR_JOBS 2000

static u8 memory[1 << 20];

static struct npu_cmd_tensor matrix(u16 slot, u64 offset, u64 rows, u64 cols)
{
	return (struct npu_cmd_tensor){ .slot = slot, .dtype = NPU_DTYPE_F32, .rank = 2,
					.offset = offset, .dims = { rows, cols },
					.strides = { cols, 1 } };
}

static struct npu_span weight_of_product(u64 k)
{
	const struct npu_cmd_matmul product = {
		.header = { NPU_OP_MATMUL, sizeof(product) },
		.a = matrix(0, 0, 1, k),
		.b = matrix(1, 64, k, 10),
		.out = matrix(0, 1024, 1, 10),
	};
	struct npu_slot_needs needs[2];
	struct npu_program program = { &product, sizeof(product), 2, needs };
	void *const slots[] = { memory, memory + 4096 };
	struct npu_refusal why;

	if (npu_program_validate(&program, npu_cmdset_built(), &why))
		abort();
	return npu_weight_find(&(struct npu_sched_job){ .program = &program, .slots = slots });
}

TEST(the_weight_of_a_product_is_its_b)
{
	struct npu_span weight = weight_of_product(7);

	EXPECT_EQ(memory + 4096 + 64, weight.data);
	EXPECT_EQ(sizeof(float) * 7 * 10, weight.size);
	EXPECT_EQ(0, weight_of_product(0).size);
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

/* Are the parts of @list inside the first weights behind the head of @queue, and all there? */
static bool lists_next_weights(const struct npu_weight_list *list,
			       const struct npu_sched_queue *queue)
{
	const struct npu_sched_job *job = queue->head ? queue->head->next : NULL;
	u32 count = 0;

	for (; job && count < ARRAY_SIZE(list->parts); job = job->next) {
		for (u32 i = 0; job->weight.size && i < 2; i++, count++) {
			const struct npu_span *part = &list->parts[count];

			if (count >= list->count || part->data < job->weight.data ||
			    part->data + part->size > job->weight.data + job->weight.size)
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

	npu_sched_init(&sched, NPU_ISA_GENERIC, 3);
	ASSERT_EQ(0, npu_sched_queue_init(&queue, NPU_QUEUE_NORMAL, 1000, 1000));
	for (u32 submitted = 0; submitted < NR_JOBS || queue.head;) {
		u32 action = rng_range(&rng, 0, 99);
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

		npu_weight_choose(&list, &sched, rng_range(&rng, 0, 2));
		ASSERT_TRUE(lists_next_weights(&list, &queue));
		while (npu_weight_prefetch(&list))
			continue;
		ASSERT_EQ(list.count, list.next);
		nr_parts += list.count;
	}
	EXPECT_GT(nr_parts, NR_JOBS);
	free(worker.scratch);
}

TEST_HARNESS_MAIN
