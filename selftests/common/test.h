/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Assertions on libnpu's results and the rig's fixture, for Kselftest's harness. */
#ifndef SELFTESTS_TEST_H
#define SELFTESTS_TEST_H

#include "kselftest_harness.h"

#include "common/rig.h"

#define ASSERT_OK(call) ASSERT_EQ(0, call) TH_LOG("%s", npu_error_message())

/* The call gives -@error, with @text in its message. */
#define EXPECT_REFUSED(error, text, call) \
	do { \
		EXPECT_EQ(-(error), call) TH_LOG("%s", npu_error_message()); \
		EXPECT_NE(NULL, strstr(npu_error_message(), text)) \
			TH_LOG("\"%s\" lacks \"%s\"", npu_error_message(), text); \
	} while (0)

/* A seed that gives each test of a fixture other numbers. */
#define SEED_FROM_NAME seed_from_name(_metadata->name)

static inline uint64_t seed_from_name(const char *name)
{
	uint64_t seed = 0;

	for (const char *c = name; *c; c++)
		seed = seed * 31 + *c;
	return seed;
}

/*
 * Define a fixture that gives each test a new self->rig, and prints the digest afterwards. The
 * first line only shows checkpatch that this macro holds declarations, and no statements.
 */
#define RIG_FIXTURE(fixture, seed) \
	struct rig; \
	FIXTURE(fixture) { \
		struct rig rig; \
	}; \
	FIXTURE_SETUP(fixture) \
	{ \
		rig_open(&self->rig, seed); \
	} \
	FIXTURE_TEARDOWN(fixture) \
	{ \
		rig_print_digest(&self->rig, _metadata->name); \
		rig_close(&self->rig); \
	}

#endif
