// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Copies and fills block when the vendors' do, in both fronts. */

#include "api.h"

#define BYTES 64

enum place { PAGEABLE, PINNED, DEVICE, NR_PLACES };

FIXTURE(front) {
	const struct api *api;
	void *stream;
	/* Two areas in each place, and one more on the device. */
	char *from[NR_PLACES], *to[NR_PLACES], *origin;
	char pageable[2][BYTES];
};

FIXTURE_VARIANT(front) {
	const struct api *api;
};

FIXTURE_VARIANT_ADD(front, acl) { &acl };
FIXTURE_VARIANT_ADD(front, cuda) { &cuda };

FIXTURE_SETUP(front)
{
	const struct api *api = variant->api;

	self->api = api;
	self->from[PAGEABLE] = self->pageable[0];
	self->to[PAGEABLE] = self->pageable[1];
	ASSERT_EQ(0, api->set_device(0));
	ASSERT_EQ(0, api->create_stream(&self->stream));
	ASSERT_EQ(0, api->allocate_pinned((void **)&self->from[PINNED], BYTES));
	ASSERT_EQ(0, api->allocate_pinned((void **)&self->to[PINNED], BYTES));
	ASSERT_EQ(0, api->allocate((void **)&self->from[DEVICE], BYTES));
	ASSERT_EQ(0, api->allocate((void **)&self->to[DEVICE], BYTES));
	ASSERT_EQ(0, api->allocate((void **)&self->origin, BYTES));
	memset(self->to[PINNED], 0, BYTES);
}

FIXTURE_TEARDOWN(front)
{
}

static bool is_all(const char *bytes, char value)
{
	return bytes[0] == value && !memcmp(bytes, bytes + 1, BYTES - 1);
}

/* Queue slow work that fills @dst with @value. */
static int produce_slowly(FIXTURE_DATA(front) *self, char *dst, char value, void *stream)
{
	return npu_fault_arm("delay:10@1") ?:
	       self->api->fill(self->origin, value, BYTES, true, stream) ?:
	       self->api->copy(dst, self->origin, BYTES, BY_POINTERS, true, stream);
}

static void check_copy(struct __test_metadata *_metadata, FIXTURE_DATA(front) *self,
		       enum place from, enum place to, int kind, bool async, void *stream)
{
	bool queued = to == DEVICE || (async && to == PINNED && from == DEVICE);
	const struct api *api = self->api;
	char *result = self->to[to];
	static char value;

	value = (char)(value % 100 + 1);
	ASSERT_EQ(0, produce_slowly(self, self->from[from], value, stream));
	ASSERT_EQ(0, api->copy(result, self->from[from], BYTES, kind, async, stream));
	/* Pageable memory may be reused as soon as the call returns. */
	memset(self->from[PAGEABLE], 0, BYTES);
	if (queued)
		ASSERT_EQ(0, api->sync());
	if (to == DEVICE) {
		result = self->to[PAGEABLE];
		ASSERT_EQ(0, api->copy(result, self->to[to], BYTES, FROM_DEVICE, false, NULL));
	}
	EXPECT_TRUE(is_all(result, value))
		TH_LOG("from %d to %d, kind %d, async %d, stream %p", from, to, kind, async, stream);
}

TEST_F(front, every_copy_sees_earlier_work_and_arrives_when_promised)
{
	for (enum place from = PAGEABLE; from < NR_PLACES; from++) {
		for (enum place to = PAGEABLE; to < NR_PLACES; to++) {
			int kind = (to == DEVICE) * TO_DEVICE + (from == DEVICE) * FROM_DEVICE;

			check_copy(_metadata, self, from, to, kind, false, self->stream);
			check_copy(_metadata, self, from, to, kind, true, self->stream);
			check_copy(_metadata, self, from, to, kind, true, NULL);
			check_copy(_metadata, self, from, to, BY_POINTERS, true, self->stream);
		}
	}
}

TEST_F(front, a_copy_to_pageable_memory_reports_a_failure_and_one_to_pinned_does_not_wait)
{
	const struct api *api = self->api;
	char *device = self->from[DEVICE];

	ASSERT_EQ(0, npu_fault_arm("delay:200@1,error@2"));
	ASSERT_EQ(0, api->fill(device, 1, BYTES, true, self->stream));
	ASSERT_EQ(0, api->fill(device, 2, BYTES, true, self->stream));
	EXPECT_EQ(0, api->copy(self->to[PINNED] + 1, device, 8, FROM_DEVICE, true, self->stream));
	EXPECT_NE(0, api->copy(self->to[PAGEABLE], device, 8, FROM_DEVICE, true, self->stream));
}

TEST_F(front, a_fill_of_pinned_memory_comes_after_earlier_copies_to_it)
{
	char *pinned = self->to[PINNED];

	for (int async = 0; async < 2; async++) {
		ASSERT_EQ(0, produce_slowly(self, pinned, 1, self->stream));
		ASSERT_EQ(0, self->api->fill(pinned, 2 + async, BYTES, async, self->stream));
		ASSERT_EQ(0, self->api->sync());
		EXPECT_TRUE(is_all(pinned, 2 + async));
	}
}

TEST_F(front, a_fill_of_pageable_memory_is_refused)
{
	EXPECT_EQ(self->api->invalid, self->api->fill(self->to[PAGEABLE], 1, BYTES, false, NULL));
	EXPECT_TRUE(is_all(self->to[PAGEABLE], 0));
}

TEST_F(front, pinned_memory_is_not_overrun)
{
	const struct api *api = self->api;
	char *pinned = self->to[PINNED] + 1, *device = self->to[DEVICE];

	EXPECT_EQ(api->invalid, api->copy(pinned, device, BYTES, FROM_DEVICE, false, NULL));
	EXPECT_EQ(api->invalid, api->copy(device, pinned, BYTES, TO_DEVICE, false, NULL));
	EXPECT_EQ(api->invalid, api->fill(pinned, 0, BYTES, false, NULL));
	EXPECT_EQ(0, api->fill(pinned, 0, BYTES - 1, false, NULL));
}

TEST_F(front, only_a_live_pinned_allocation_is_freed)
{
	const struct api *api = self->api;

	EXPECT_EQ(api->invalid, api->free_pinned(self->to[PAGEABLE]));
	EXPECT_EQ(api->invalid, api->free_pinned(self->to[PINNED] + 1));
	EXPECT_EQ(0, api->free_pinned(self->to[PINNED]));
	EXPECT_EQ(api->invalid, api->free_pinned(self->to[PINNED]));
}

TEST_HARNESS_MAIN
