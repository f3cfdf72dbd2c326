// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A product of bf16 has the bits of plain chains of FMAs, whether or not the processor's bf16 dot
 * product computes it. Each case runs on the model in bf16_model.h, and on this processor's best
 * kernels, which use the real instruction if there is one.
 */

#include <string.h>

#include "kselftest_harness.h"

#include "common/random.h"
#include "engine/bf16_model.h"
#include "engine/engine.h"
#include "pool/cpu.h"

#define MAX_ELEMENTS	(48 * 1024)
#define BLOCK		256

enum { A, B, OUT, NR_SLOTS };

u64 model_dots;
static u16 factors[2][MAX_ELEMENTS];
static float out[MAX_ELEMENTS];

/* @form is NZ, NZ_T, dense rows or dense columns. */
static struct npu_cmd_matmul product(u64 m, u64 k, u64 n, u32 form)
{
	struct npu_cmd_matmul cmd = {
		.header = { NPU_OP_MATMUL, sizeof(cmd) },
		.a = { A, NPU_DTYPE_BF16, .rank = 2, .dims = { m, k }, .strides = { k + 1, 1 } },
		.b = { B, NPU_DTYPE_BF16, .rank = 2, .dims = { k, n } },
		.out = { OUT, NPU_DTYPE_F32, .rank = 2, .dims = { m, n }, .strides = { n, 1 } },
	};

	if (form < 2) {
		cmd.b.layout = NPU_LAYOUT_NZ + form;
	} else {
		cmd.b.strides[0] = form == 2 ? n : 1;
		cmd.b.strides[1] = form == 2 ? 1 : k;
	}
	/* All that is no element is NaN. */
	memset(factors, 0xff, sizeof(factors));
	return cmd;
}

static u16 *element(const struct npu_cmd_tensor *t, u64 row, u64 col)
{
	u16 *data = factors[t->slot];

	if (t->layout == NPU_LAYOUT_NZ)
		return data + col / 16 * npu_round_up(t->dims[0], 16) * 16 + row * 16 + col % 16;
	if (t->layout == NPU_LAYOUT_NZ_T)
		return data + row / 16 * npu_round_up(t->dims[1], 16) * 16 + col * 16 + row % 16;
	return data + row * t->strides[0] + col * t->strides[1];
}

/* Zeros, and numbers with an exponent from @low to @high. */
static void fill(struct rng *rng, const struct npu_cmd_tensor *t, int low, int high)
{
	for (u64 i = 0; i < t->dims[0] * t->dims[1]; i++) {
		u16 bits = (rng_next(rng) & 0x807f) | rng_range(rng, 127 + low, 127 + high) << 7;

		*element(t, i / t->dims[1], i % t->dims[1]) = i % 7 == 3 ? bits & 0x8000 : bits;
	}
}

static float value(const struct npu_cmd_tensor *t, u64 row, u64 col)
{
	union { u32 bits; float value; } wide = { (u32)*element(t, row, col) << 16 };

	return wide.value;
}

static float chain(const struct npu_cmd_matmul *cmd, u64 row, u64 col)
{
	float total = 0;

	for (u64 first = 0; first < cmd->a.dims[1]; first += BLOCK) {
		float sum = 0;

		for (u64 k = first; k < npu_min(first + BLOCK, cmd->a.dims[1]); k++)
			sum = fmaf(value(&cmd->a, row, k), value(&cmd->b, k, col), sum);
		total = first ? total + sum : sum;
	}
	return total;
}

static bool gives_the_chains(const struct npu_cmd_matmul *cmd, u32 isa, u32 features,
			     npu_task_fn *task)
{
	static u8 scratch[NPU_WORKER_SCRATCH] __attribute__((__aligned__(NPU_SCRATCH_ALIGN)));
	void *slots[NR_SLOTS] = { factors[A], factors[B], out };
	struct npu_plan plan = { npu_op_find(NPU_OP_MATMUL), cmd, slots, .isa = isa,
				 .features = features, .threads = 2 };
	struct npu_worker worker = { .scratch = memset(scratch, 0xff, sizeof(scratch)),
				     .plan = &plan };
	u64 n = cmd->out.dims[1];

	memset(out, 0x11, sizeof(out));
	plan.op->plan(&plan);
	for (; worker.task < plan.op->count_tasks(&plan, 0); worker.task++)
		(task ?: plan.op->run[isa])(&worker);
	for (u64 i = 0; i < cmd->out.dims[0] * n; i++) {
		float want = chain(cmd, i / n, i % n);

		if ((out[i] == want && !signbit(out[i]) == !signbit(want)) ||
		    (isnan(out[i]) && isnan(want)))
			continue;
		fprintf(stderr, "# element %llu is %a, not %a\n", i, out[i], want);
		return false;
	}
	return true;
}

static bool holds(const struct npu_cmd_matmul *cmd)
{
	char why[128];
	u32 isa;

	model_dots = 0;
	if (npu_cpu_choose_isa(&isa, why, sizeof(why)) ||
	    !gives_the_chains(cmd, NPU_ISA_AVX512, NPU_FEATURE_BF16_DOT, npu_gemm_task_model))
		return false;
	/* The portable path has no FMA. */
	return isa == NPU_ISA_GENERIC || gives_the_chains(cmd, isa, npu_cpu_features(isa), NULL);
}

static struct npu_cmd_matmul random_product(struct rng *rng, int round)
{
	u64 m = rng_range(rng, 9, 15), k = rng_range(rng, 1, round % 3 ? 70 : 540);

	return product(m, k, rng_range(rng, 1, 80), round % 4);
}

TEST(operands_down_to_the_bound_use_the_instruction)
{
	struct rng rng = { 1 };

	for (int round = 0; round < 48; round++) {
		struct npu_cmd_matmul cmd = random_product(&rng, round);

		fill(&rng, &cmd.a, -56, round % 5 ? 2 : -56);
		fill(&rng, &cmd.b, -56, round % 5 ? 2 : -56);
		ASSERT_TRUE(holds(&cmd)) TH_LOG("round %d", round);
		ASSERT_NE(0, model_dots) TH_LOG("round %d", round);
	}
}

TEST(smaller_operands_go_to_the_fmas)
{
	static const int exponents[][2] = {
		{ -57, -57 },  { -70, -56 },  { -56, -70 },
		{ -127, 100 }, { 100, -127 }, { -90, -90 },
	};
	struct rng rng = { 2 };

	for (int round = 0; round < 48; round++) {
		struct npu_cmd_matmul cmd = product(10, 1 + 2 * round, 19, round % 4);
		const int *exponent = exponents[round / 4 % ARRAY_SIZE(exponents)];

		fill(&rng, &cmd.a, exponent[0], exponent[0]);
		fill(&rng, &cmd.b, exponent[1], exponent[1]);
		ASSERT_TRUE(holds(&cmd)) TH_LOG("round %d", round);
		ASSERT_EQ(0, model_dots) TH_LOG("round %d", round);
	}
}

/* All else in its row or column is zero, so the one small operand decides the result. */
TEST(one_small_operand_is_found_anywhere)
{
	struct rng rng = { 3 };

	for (int round = 0; round < 48; round++) {
		struct npu_cmd_matmul cmd = random_product(&rng, round);
		const struct npu_cmd_tensor *small = round / 4 % 2 ? &cmd.a : &cmd.b;
		u64 row = rng_range(&rng, 0, small->dims[0] - 1);
		u64 col = rng_range(&rng, 0, small->dims[1] - 1);

		fill(&rng, &cmd.a, 0, 9);
		fill(&rng, &cmd.b, 0, 9);
		for (u64 k = 0; k < cmd.a.dims[1]; k++)
			*(small == &cmd.a ? element(small, row, k) : element(small, k, col)) = 0;
		*element(small, row, col) = 0x0041;
		ASSERT_TRUE(holds(&cmd)) TH_LOG("round %d", round);
	}
}

TEST(infinities_and_overflow_keep_their_bits)
{
	struct rng rng = { 4 };

	for (int round = 0; round < 8; round++) {
		struct npu_cmd_matmul cmd = product(13, 33, 40, round % 4);

		fill(&rng, &cmd.a, 0, round < 4 ? 3 : 66);
		fill(&rng, &cmd.b, 0, round < 4 ? 3 : 66);
		*element(&cmd.a, 2, 32) = 0x7f80;
		*element(&cmd.b, 32, 5) = 0xff80;
		ASSERT_TRUE(holds(&cmd)) TH_LOG("round %d", round);
		ASSERT_NE(0, model_dots);
	}
}

TEST_HARNESS_MAIN
