/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Assertions on libnpu's results, for Kselftest's harness. */
#ifndef SELFTESTS_TEST_H
#define SELFTESTS_TEST_H

#include "kselftest_harness.h"

#include "common/tensor.h"

#define ASSERT_OK(call) ASSERT_EQ(0, call) TH_LOG("%s", npu_error_message())

/* The call gives -@error, with @text in its message. */
#define EXPECT_REFUSED(error, text, call) \
	do { \
		EXPECT_EQ(-(error), call) TH_LOG("%s", npu_error_message()); \
		EXPECT_NE(NULL, strstr(npu_error_message(), text)) \
			TH_LOG("\"%s\" lacks \"%s\"", npu_error_message(), text); \
	} while (0)

#endif
