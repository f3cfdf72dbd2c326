// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Copies and fills block when the vendors' do, in both fronts. */

#include "api.h"

#define BYTES 64

enum place { PAGEABLE, PINNED, DEVICE, NR_PLACES };

/* Each test runs in a process of its own, which sets these up. */
static const struct api *api;
static void *the_stream;
static char *sources[NR_PLACES], *targets[NR_PLACES], *origin;
static char pageable[2][BYTES];

FIXTURE(front) {
};

FIXTURE_VARIANT(front) {
	const struct api *api;
};

FIXTURE_VARIANT_ADD(front, acl) { &acl };
FIXTURE_VARIANT_ADD(front, cuda) { &cuda };

FIXTURE_SETUP(front)
{
	api = variant->api;
	sources[PAGEABLE] = pageable[0];
	targets[PAGEABLE] = pageable[1];
	ASSERT_EQ(0, api->set_device(0));
	ASSERT_EQ(0, api->create_stream(&the_stream));
	ASSERT_EQ(0, api->allocate_pinned((void **)&sources[PINNED], BYTES));
	ASSERT_EQ(0, api->allocate_pinned((void **)&targets[PINNED], BYTES));
	ASSERT_EQ(0, api->allocate((void **)&sources[DEVICE], BYTES));
	ASSERT_EQ(0, api->allocate((void **)&targets[DEVICE], BYTES));
	ASSERT_EQ(0, api->allocate((void **)&origin, BYTES));
	memset(targets[PINNED], 0, BYTES);
}

FIXTURE_TEARDOWN(front)
{
}

static bool is_all(const char *bytes, char value)
{
	return bytes[0] == value && !memcmp(bytes, bytes + 1, BYTES - 1);
}

/* Queue slow work that fills @dst with @value. */
static int produce_slowly(char *dst, char value, void *stream)
{
	return npu_fault_arm("delay:10@1") ?:
	       api->fill(origin, value, BYTES, true, stream) ?:
	       api->copy(dst, origin, BYTES, BY_POINTERS, true, stream);
}

static void check_copy(struct __test_metadata *_metadata, enum place from, enum place to,
		       int kind, bool async, void *stream)
{
	bool queued = to == DEVICE || (async && to == PINNED && from == DEVICE);
	char *result = targets[to];
	static char value;

	value = (char)(value % 100 + 1);
	ASSERT_EQ(0, produce_slowly(sources[from], value, stream));
	ASSERT_EQ(0, api->copy(result, sources[from], BYTES, kind, async, stream));
	/* Pageable memory may be reused as soon as the call returns. */
	memset(sources[PAGEABLE], 0, BYTES);
	if (queued)
		ASSERT_EQ(0, api->sync());
	if (to == DEVICE) {
		result = targets[PAGEABLE];
		ASSERT_EQ(0, api->copy(result, targets[to], BYTES, FROM_DEVICE, false, NULL));
	}
	EXPECT_TRUE(is_all(result, value))
		TH_LOG("from %d to %d, kind %d, async %d, stream %p", from, to, kind, async,
		       stream);
}

TEST_F(front, every_copy_sees_earlier_work_and_arrives_when_promised)
{
	for (enum place from = PAGEABLE; from < NR_PLACES; from++) {
		for (enum place to = PAGEABLE; to < NR_PLACES; to++) {
			int kind = (to == DEVICE) * TO_DEVICE + (from == DEVICE) * FROM_DEVICE;

			check_copy(_metadata, from, to, kind, false, the_stream);
			check_copy(_metadata, from, to, kind, true, the_stream);
			check_copy(_metadata, from, to, kind, true, NULL);
			check_copy(_metadata, from, to, BY_POINTERS, true, the_stream);
		}
	}
}

TEST_F(front, a_copy_to_pageable_memory_reports_a_failure_and_one_to_pinned_does_not_wait)
{
	char *device = sources[DEVICE];

	ASSERT_EQ(0, npu_fault_arm("delay:200@1,error@2"));
	ASSERT_EQ(0, api->fill(device, 1, BYTES, true, the_stream));
	ASSERT_EQ(0, api->fill(device, 2, BYTES, true, the_stream));
	EXPECT_EQ(0, api->copy(targets[PINNED] + 1, device, 8, FROM_DEVICE, true, the_stream));
	EXPECT_NE(0, api->copy(targets[PAGEABLE], device, 8, FROM_DEVICE, true, the_stream));
}

TEST_F(front, a_fill_of_pinned_memory_comes_after_earlier_copies_to_it)
{
	char *pinned = targets[PINNED];

	for (int async = 0; async < 2; async++) {
		ASSERT_EQ(0, produce_slowly(pinned, 1, the_stream));
		ASSERT_EQ(0, api->fill(pinned, 2 + async, BYTES, async, the_stream));
		ASSERT_EQ(0, api->sync());
		EXPECT_TRUE(is_all(pinned, 2 + async));
	}
}

TEST_F(front, a_fill_of_pageable_memory_is_refused)
{
	EXPECT_EQ(api->invalid, api->fill(targets[PAGEABLE], 1, BYTES, false, NULL));
	EXPECT_TRUE(is_all(targets[PAGEABLE], 0));
}

TEST_F(front, pinned_memory_is_not_overrun)
{
	char *pinned = targets[PINNED] + 1, *device = targets[DEVICE];

	EXPECT_EQ(api->invalid, api->copy(pinned, device, BYTES, FROM_DEVICE, false, NULL));
	EXPECT_EQ(api->invalid, api->copy(device, pinned, BYTES, TO_DEVICE, false, NULL));
	EXPECT_EQ(api->invalid, api->fill(pinned, 0, BYTES, false, NULL));
	EXPECT_EQ(0, api->fill(pinned, 0, BYTES - 1, false, NULL));
}

TEST_F(front, only_a_live_pinned_allocation_is_freed)
{
	EXPECT_EQ(api->invalid, api->free_pinned(targets[PAGEABLE]));
	EXPECT_EQ(api->invalid, api->free_pinned(targets[PINNED] + 1));
	EXPECT_EQ(0, api->free_pinned(targets[PINNED]));
	EXPECT_EQ(api->invalid, api->free_pinned(targets[PINNED]));
}

TEST_HARNESS_MAIN
