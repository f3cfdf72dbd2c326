// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The norm commands as the engine takes them: the refusals and shapes that libnpu never sends. */

#include <math.h>

#include "kselftest_harness.h"

#include "common/random.h"
#include "engine/sched/scheduler.h"

#define RANK	4
#define ALL	0xf

enum slot { X, DY, OUT, SCALE, BIAS, MEAN, INV_STD, DSCALE, DBIAS, NR_SLOTS };

static const u64 usual_dims[RANK] = { 2, 3, 4, 5 };

/* A dense tensor with @dims on @axes, and 1 elsewhere. */
static struct npu_cmd_tensor tensor(u16 slot, const u64 *dims, u32 axes)
{
	struct npu_cmd_tensor t = { .slot = slot, .dtype = NPU_DTYPE_F32, .rank = RANK };
	u64 stride = 1;

	for (u32 i = RANK; i--;) {
		t.dims[i] = axes >> i & 1 ? dims[i] : 1;
		t.strides[i] = stride;
		stride *= t.dims[i];
	}
	return t;
}

static struct npu_cmd_norm forward(const u64 *dims, u32 axes)
{
	return (struct npu_cmd_norm){
		.header = { NPU_OP_NORM, sizeof(struct npu_cmd_norm) },
		.axes = axes,
		.x = tensor(X, dims, ALL),
		.y = tensor(OUT, dims, ALL),
		.mean = tensor(MEAN, dims, ~axes),
		.inv_std = tensor(INV_STD, dims, ~axes),
	};
}

static struct npu_cmd_norm_backward backward(const u64 *dims, u32 axes, u32 parameters)
{
	return (struct npu_cmd_norm_backward){
		.header = { NPU_OP_NORM_BACKWARD, sizeof(struct npu_cmd_norm_backward) },
		.axes = axes,
		.x = tensor(X, dims, ALL),
		.dy = tensor(DY, dims, ALL),
		.dx = tensor(OUT, dims, ALL),
		.dscale = tensor(DSCALE, dims, parameters),
		.dbias = tensor(DBIAS, dims, parameters),
	};
}

/* The command is good, and after @change it is refused because of @name. */
#define EXPECT_BREAKS(good, change, error, culprit) \
	do { \
		struct npu_refusal why; \
		struct npu_command_needs needs; \
		typeof(good) cmd = good; \
		\
		ASSERT_EQ(0, npu_command_check(&cmd.header, npu_cmdset_built(), &needs, &why)); \
		change; \
		EXPECT_EQ(-(error), \
			  npu_command_check(&cmd.header, npu_cmdset_built(), &needs, &why)); \
		EXPECT_STREQ(culprit, why.field ? why.field->name : ""); \
	} while (0)

TEST(forward_refusals_name_the_operand)
{
	static const struct npu_cmd_tensor absent;
	struct npu_cmd_norm plain = forward(usual_dims, 0xd), given = plain, running = plain;

	EXPECT_BREAKS(plain, cmd.flags = 8, EINVAL, "flags");
	EXPECT_BREAKS(plain, cmd.flags = 3, EINVAL, "flags");
	EXPECT_BREAKS(plain, cmd.axes |= 0x10, EINVAL, "axes");
	plain.epsilon.kind = NPU_SCALAR_IMMEDIATE;
	EXPECT_BREAKS(plain, cmd.epsilon.value = 0x7f800000, EINVAL, "epsilon");
	EXPECT_BREAKS(plain, cmd.epsilon.value = 0x80000001, EINVAL, "epsilon");
	EXPECT_BREAKS(plain, cmd.factor.kind = 3, EINVAL, "factor");
	EXPECT_BREAKS(plain, cmd.x.dtype = NPU_DTYPE_I32, EOPNOTSUPP, "x");
	EXPECT_BREAKS(plain, cmd.y.dims[0] = 1, EINVAL, "y");
	EXPECT_BREAKS(plain, cmd.y.strides[0] = 0, EINVAL, "y");
	EXPECT_BREAKS(plain, cmd.mean.dims[1] = 1, EINVAL, "mean");
	EXPECT_BREAKS(plain, cmd.inv_std = cmd.y, EINVAL, "inv_std");
	EXPECT_BREAKS(plain, cmd.flags = NPU_CMD_NORM_RMS, EINVAL, "mean");
	EXPECT_BREAKS(plain, cmd.flags = NPU_CMD_NORM_GIVEN_RUNNING, EINVAL, "running_mean");

	given.flags = NPU_CMD_NORM_GIVEN_INV_STD;
	given.scale = given.mean;
	given.bias = given.mean;
	EXPECT_BREAKS(given, cmd.scale.dims[1] = 2, EINVAL, "scale");
	EXPECT_BREAKS(given, cmd.bias.dims[1] = 2, EINVAL, "bias");
	EXPECT_BREAKS(given, cmd.mean = absent, EINVAL, "mean");
	EXPECT_BREAKS(given, cmd.inv_std = absent, EINVAL, "inv_std");
	EXPECT_BREAKS(given, cmd.running_var = cmd.mean, EINVAL, "running_var");

	running.running_mean = running.mean;
	running.running_var = running.mean;
	running.running_mean_out = running.mean;
	running.running_var_out = running.mean;
	EXPECT_BREAKS(running, cmd.running_mean = absent, EINVAL, "running_mean");
	EXPECT_BREAKS(running, cmd.running_var_out = absent, EINVAL, "running_var_out");
	EXPECT_BREAKS(running, cmd.flags = NPU_CMD_NORM_GIVEN_RUNNING, EINVAL, "running_mean_out");
	EXPECT_BREAKS(running, (cmd.x = cmd.mean, cmd.y = cmd.mean), EINVAL, "running_var_out");
}

TEST(backward_refusals_name_the_operand)
{
	static const u64 huge_dims[RANK] = { 1, 1, (1 << 17) + 1, (1 << 16) + 1 };
	static const struct npu_cmd_tensor absent;
	struct npu_cmd_norm_backward plain = backward(usual_dims, 0x8, 0x8), saved = plain;
	struct npu_cmd_norm_backward huge = backward(huge_dims, 0x8, 0x8);

	EXPECT_BREAKS(plain, cmd.flags = NPU_CMD_NORM_GIVEN_INV_STD, EINVAL, "flags");
	EXPECT_BREAKS(plain, cmd.dy.dims[0] = 1, EINVAL, "dy");
	EXPECT_BREAKS(plain, cmd.dx = absent, EINVAL, "dx");
	EXPECT_BREAKS(plain, cmd.dscale.dims[3] = 4, EINVAL, "dscale");
	EXPECT_BREAKS(plain, cmd.dbias.dims[3] = 1, EINVAL, "dbias");

	saved.mean = tensor(MEAN, usual_dims, 0x7);
	saved.inv_std = saved.mean;
	EXPECT_BREAKS(saved, cmd.mean = absent, EINVAL, "mean");
	EXPECT_BREAKS(saved, cmd.inv_std = absent, EINVAL, "inv_std");
	EXPECT_BREAKS(saved, cmd.flags = NPU_CMD_NORM_RMS, EINVAL, "mean");

	huge.flags = NPU_CMD_NORM_RMS;
	huge.inv_std = tensor(INV_STD, huge_dims, 0x7);
	EXPECT_BREAKS(huge, cmd.inv_std = absent, E2BIG, "inv_std");
}

#define MOST (19 * 19 * 6 * 6)

static float memory[NR_SLOTS][MOST];

/* Run a command on scratch that is full of NaN. */
static int run(const struct npu_cmd_header *header)
{
	static u8 scratch[NPU_LIMIT_SCRATCH] __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));
	static u8 own[NPU_WORKER_SCRATCH] __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));
	struct npu_slot_needs needs[NR_SLOTS];
	struct npu_program program = { header, header->size, NR_SLOTS, needs };
	void *slots[NR_SLOTS];
	struct npu_sched_job job = { &program, slots, scratch };
	struct npu_worker worker = { .scratch = own };
	struct npu_sched_queue queue;
	struct npu_sched sched;
	struct npu_refusal why;
	int ret = npu_program_validate(&program, npu_cmdset_built(), &why);

	if (ret)
		return ret;
	for (u32 i = 0; i < NR_SLOTS; i++)
		slots[i] = memory[i];
	memset(scratch, 0xff, program.scratch_size);
	memset(own, 0xff, sizeof(own));
	npu_sched_init(&sched, NPU_ISA_GENERIC, 1);
	npu_sched_queue_init(&queue, NPU_QUEUE_NORMAL, 1, 1);
	npu_sched_submit(&sched, &queue, &job, 0);
	while (npu_sched_claim(&sched, &worker, 0)) {
		npu_worker_run(&worker);
		npu_sched_retire(&sched, &worker, 0);
	}
	return job.result;
}

/* The element of @t that lands on element @index of @x. */
static u64 place(const struct npu_cmd_tensor *t, const struct npu_cmd_tensor *x, u64 index)
{
	u64 at = 0;

	for (u32 i = RANK; i--; index /= x->dims[i])
		at += index % x->dims[i] % t->dims[i] * t->strides[i];
	return at;
}

static double value(const struct npu_cmd_tensor *t, const struct npu_cmd_tensor *x, u64 index)
{
	return memory[t->slot][place(t, x, index)];
}

/*
 * Each operand has its own axes. The statistics are taken from the forward command, as the other
 * tests vouch for them; what is checked here is which elements meet. A wrong one is off by about 1.
 */
TEST(parameters_may_have_any_axes)
{
	static double sums[2][MOST];
	struct rng rng = { 4 };

	for (u32 round = 0; round < 200; round++) {
		u32 axes = rng_range(&rng, 0, ALL), parameters = rng_range(&rng, 0, ALL);
		u64 dims[RANK], count = 1;
		struct npu_cmd_norm_backward back;
		struct npu_cmd_norm norm;

		for (u32 i = 0; i < RANK; i++) {
			dims[i] = rng_range(&rng, 1, (i + round) % 2 ? 19 : 6);
			count *= dims[i];
		}
		for (u32 slot = 0; slot < NR_SLOTS; slot++)
			for (u64 i = 0; i < count; i++)
				memory[slot][i] = (float)rng_uniform(&rng, -1, 1);
		norm = forward(dims, axes);
		norm.scale = tensor(SCALE, dims, rng_range(&rng, 0, ALL));
		norm.bias = tensor(BIAS, dims, rng_range(&rng, 0, ALL));
		back = backward(dims, axes, round % 4 ? parameters : ~axes);
		back.scale = norm.scale;
		if (round % 3) {
			back.mean = norm.mean;
			back.inv_std = norm.inv_std;
		}

		ASSERT_EQ(0, run(&norm.header));
		memset(sums, 0, sizeof(sums));
		for (u64 i = 0; i < count; i++) {
			double h = (memory[X][i] - value(&norm.mean, &norm.x, i)) *
				   value(&norm.inv_std, &norm.x, i);
			double y = h * value(&norm.scale, &norm.x, i) +
				   value(&norm.bias, &norm.x, i);

			ASSERT_TRUE(fabs(memory[OUT][i] - y) < 1e-4) TH_LOG("round %u", round);
			sums[0][place(&back.dbias, &norm.x, i)] += memory[DY][i];
			sums[1][place(&back.dscale, &norm.x, i)] += memory[DY][i] * h;
		}
		ASSERT_EQ(0, run(&back.header));
		for (u64 i = 0; i < count; i++) {
			u64 at = place(&back.dscale, &norm.x, i);

			ASSERT_TRUE(fabs(memory[DBIAS][at] - sums[0][at]) < 1e-3 &&
				    fabs(memory[DSCALE][at] - sums[1][at]) < 1e-3)
				TH_LOG("round %u", round);
		}
	}
}

TEST_HARNESS_MAIN
