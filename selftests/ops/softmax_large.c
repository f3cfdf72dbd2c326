// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Shapes whose partial sums do not all fit in the job's scratch. */

#include "common/test.h"
#include "ops/softmax_case.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

TEST_F(op, softmax_of_a_huge_row_stays_accurate)
{
	struct rig *rig = &self->rig;
	struct npu_tensor *x = rig_tensor(rig, NPU_F32, RIG_DENSE, DIMS(4300001));

	/* The maximum comes last, so all that was summed before is scaled down. */
	tensor_set(rig_randomize(rig, x, -1, 1), 4300000, 3);
	EXPECT_TRUE(softmaxes(rig, (struct npu_softmax){ .x = x, .out = x }));
}

TEST_F(op, softmax_of_many_long_rows_goes_batch_by_batch)
{
	EXPECT_TRUE(softmaxes_noise(&self->rig, 0, DIMS(257, 8300)));
}

TEST_HARNESS_MAIN
