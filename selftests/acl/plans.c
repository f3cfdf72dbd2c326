// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Calls that share a recording, or must not; and tensor lists. */

#include <pthread.h>

#include "grid.h"

TEST(calls_that_differ_in_one_argument_do_not_share_a_recording)
{
	struct grid *x = GRID(NPU_F32, 3, 3), *y = grid_like(NPU_F32, x), *other;

	for (int round = 0; round < 2; round++) {
		for (int factor = 2; factor < 4; factor++) {
			RUN(Muls, of(x), scalar(factor), of(y));
			EXPECT_GRID(y, 0, factor * AT(x, i, j));
			RUN(Tril, of(x), factor - 3, of(y));
			EXPECT_GRID(y, 0, j - i <= factor - 3 ? AT(x, i, j) : 0);
			RUN(Roll, of(x), INTS(factor), INTS(0), of(y));
			EXPECT_GRID(y, 0, AT(x, (i + 3 - factor) % 3, j));
		}
		RUN(Clamp, of(x), scalar(1), NULL, of(y));
		EXPECT_GRID(y, 0, fmax(AT(x, i, j), 1));
		RUN(Clamp, of(x), NULL, scalar(1), of(y));
		EXPECT_GRID(y, 0, fmin(AT(x, i, j), 1));
	}
	/* The same memory with other strides, and then with another type. */
	other = memcpy(malloc(sizeof(*x)), x, sizeof(*x));
	other->strides[0] = x->strides[1];
	other->strides[1] = x->strides[0];
	RUN(InplaceCopy, of(y), of(x));
	RUN(InplaceCopy, of(y), of(other));
	EXPECT_GRID(y, 0, AT(x, j, i));
	other->dtype = NPU_I32;
	RUN(InplaceCopy, of(y), of(other));
	EXPECT_GRID(y, 0, AT(other, i, j));
}

TEST(a_shared_recording_still_checks_the_addresses)
{
	char *room = allocate(32);

	MUST(PLAN(InplaceZero, label(ACL_FLOAT, "8", ND, NULL, room)));
	EXPECT_STATUS(INVALID, "self overruns",
		      PLAN(InplaceZero, label(ACL_FLOAT, "8", ND, NULL, room + 4)));
}

TEST(a_launch_with_overlapping_tensors_names_them)
{
	char *room = allocate(36);

	MUST(PLAN(Neg, label(ACL_FLOAT, "8", ND, NULL, room),
		  label(ACL_FLOAT, "8", ND, NULL, room + 4)));
	EXPECT_STATUS(INVALID, "(id 0); id 0 is self, id 1 is out", LAUNCH(Neg, NULL));
}

/* Plan more different calls than are kept. */
static void *plan_many(void *x)
{
	aclOpExecutor *planned;
	uint64_t bytes;

	for (int i = 0; i < 700; i++)
		MUST(aclnnInplaceMulsGetWorkspaceSize(x, scalar(i), &bytes, &planned) ?:
		     aclDestroyAclOpExecutor(planned));
	return NULL;
}

TEST(an_executor_outlives_the_calls_of_other_threads_and_a_reset)
{
	struct grid *x = GRID(NPU_F32, 5);
	aclTensor *self = of(x);
	pthread_t thread;

	MUST(PLAN(InplaceMuls, self, scalar(2)) ?: pthread_create(&thread, NULL, plan_many, self));
	plan_many(self);
	MUST(pthread_join(thread, NULL) ?: aclrtResetDevice(0) ?: LAUNCH(InplaceMuls, NULL));
	EXPECT_GRID(x, 0, 2 * AT(x, i));
}

TEST(a_call_from_before_the_device_was_lost_works_on_its_replacement)
{
	char *room;

	setenv("NPU_FAULT", "lost@1", 1);
	room = allocate(4);
	RUN(InplaceZero, label(ACL_FLOAT, "1", ND, NULL, room));
	EXPECT_STATUS(ACL_ERROR_RT_AICORE_EXCEPTION, "lost", aclrtSynchronizeDevice());
	MUST(aclrtFree(room - 24) ?: aclrtResetDevice(0));
	RUN(InplaceZero, label(ACL_FLOAT, "1", ND, NULL, allocate(4)));
	EXPECT_EQ(0, aclrtSynchronizeDevice());
}

TEST(each_member_of_a_long_list_has_an_index_and_outlives_the_list)
{
	struct grid *x = GRID(NPU_F32, 1), *last = GRID(NPU_F32, 1), *y = GRID(NPU_F32, 50);
	aclTensor *out = label(ACL_FLOAT, "50", ND, NULL, NULL);
	const aclTensor *members[50];
	aclTensorList *list;

	for (int i = 0; i < 50; i++)
		members[i] = of(x);
	list = aclCreateTensorList(members, 50);
	y->strides[0] = 1;
	MUST(PLAN(Cat, list, 0, out) ?:
	     AclSetTensorAddr(executor, 49, (aclTensor *)members[49], last->device) ?:
	     AclSetTensorAddr(executor, 50, out, y->device) ?: aclDestroyTensorList(list) ?:
	     LAUNCH(Cat, NULL));
	EXPECT_GRID(y, 0, i == 49 ? AT(last, 0) : AT(x, 0));
	EXPECT_STATUS(1, "tensors[1] is NULL", !LIST(out, NULL));
	EXPECT_EQ(0, aclDestroyTensorList(NULL));
}

TEST_HARNESS_MAIN
