// SPDX-License-Identifier: GPL-2.0 OR MIT
/* dlclose() of libnpu. This program calls it only through dlsym(), and so is not linked to it. */

#include "kselftest_harness.h"

#include <dlfcn.h>
#include <npu.h>

#define LIBRARY "libnpu.so.0"
#define CALL(library, name, ...) ((__typeof__(&(name)))dlsym(library, #name))(__VA_ARGS__)

static void *load(void)
{
	return dlopen(LIBRARY, RTLD_NOW);
}

static bool can_fork(void)
{
	int status = -1;

	if (!fork())
		_exit(0);
	wait(&status);
	return !status;
}

TEST(a_job_that_runs_after_dlclose_ends_well)
{
	struct npu_device *device;
	struct npu_stream *stream;
	struct npu_cmdbuf *cmdbuf;
	void *library;

	ASSERT_EQ(NULL, dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD));
	library = load();
	ASSERT_NE(NULL, library) TH_LOG("%s", dlerror());
	ASSERT_EQ(0, CALL(library, npu_device_open, NULL, &device));
	ASSERT_EQ(0, CALL(library, npu_stream_create, device, 0, &stream));
	ASSERT_EQ(0, CALL(library, npu_cmdbuf_create, device, 0, &cmdbuf));
	ASSERT_EQ(0, CALL(library, npu_cmdbuf_finalize, cmdbuf));
	ASSERT_EQ(0, CALL(library, npu_fault_arm, "delay:20@1"));
	ASSERT_EQ(0, CALL(library, npu_stream_submit, stream, cmdbuf));
	ASSERT_EQ(0, dlclose(library));
	usleep(100 * 1000);
	EXPECT_TRUE(can_fork());

	library = load();
	EXPECT_EQ(0, CALL(library, npu_stream_sync, stream));
	CALL(library, npu_cmdbuf_release, cmdbuf);
	CALL(library, npu_stream_release, stream);
	CALL(library, npu_device_release, device);
	ASSERT_EQ(0, dlclose(library));
	EXPECT_TRUE(can_fork());
}

TEST_HARNESS_MAIN
