// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A program may unload a front at any time and load it again. This one links neither. */

#include <acl/acl.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>

#include "kselftest_harness.h"

#define CALL(library, function, ...) ((typeof(&function))dlsym(library, #function))(__VA_ARGS__)
#define BYTES 100000

/* Leave a stream with work on it, and a message in this thread's state. */
static int use_acl(void *library)
{
	aclrtStream stream;
	void *memory;

	return CALL(library, aclrtSetDevice, 0) ?: CALL(library, aclrtCreateStream, &stream) ?:
	       CALL(library, aclrtMalloc, &memory, BYTES, 0) ?:
	       CALL(library, aclrtMemsetAsync, memory, BYTES, 1, BYTES, stream) ?:
	       !CALL(library, aclrtSetDevice, 1);
}

static int use_cuda(void *library)
{
	cudaStream_t stream;
	void *memory;

	return CALL(library, cudaStreamCreate, &stream) ||
	       CALL(library, cudaMalloc, &memory, BYTES) ||
	       CALL(library, cudaMemsetAsync, memory, 1, BYTES, stream) ||
	       !CALL(library, cudaSetDevice, 1);
}

/* What a test shares with its second thread. */
struct user {
	int (*use)(void *library);
	void *library;
	pthread_barrier_t step;
	int result;
};

FIXTURE(front) {
	struct user user;
};

FIXTURE_VARIANT(front) {
	const char *path;
	int (*use)(void *library);
};

FIXTURE_VARIANT_ADD(front, acl) { FRONTS_DIR "/acl/.libs/libnpu-acl.so", use_acl };
FIXTURE_VARIANT_ADD(front, cuda) { FRONTS_DIR "/cudnn/.libs/libnpu-cudnn.so", use_cuda };

FIXTURE_SETUP(front)
{
	self->user.use = variant->use;
	ASSERT_EQ(0, pthread_barrier_init(&self->user.step, NULL, 2));
}

FIXTURE_TEARDOWN(front)
{
	pthread_barrier_destroy(&self->user.step);
}

static size_t count_threads(void)
{
	glob_t found = {};
	size_t count;

	glob("/proc/self/task/*", GLOB_NOSORT, NULL, &found);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

TEST_F(front, loading_again_adds_no_threads)
{
	size_t threads = 0;

	setenv("NPU_THREADS", "2", 1);
	for (int i = 0; i < 20; i++) {
		void *library = dlopen(variant->path, RTLD_NOW);

		ASSERT_NE(NULL, library) TH_LOG("%s", dlerror());
		ASSERT_EQ(0, variant->use(library));
		ASSERT_EQ(0, dlclose(library));
		threads = threads ?: count_threads();
	}
	/* A pool may start its two threads late. */
	EXPECT_LE(count_threads(), threads + 2);
}

static void *use_and_outlive(void *argument)
{
	struct user *user = argument;

	user->result = user->use(user->library);
	pthread_barrier_wait(&user->step);
	pthread_barrier_wait(&user->step);
	return NULL;
}

TEST_F(front, a_thread_and_its_slow_job_outlive_the_library)
{
	pthread_t thread;

	setenv("NPU_FAULT", "delay:30@1", 1);
	self->user.library = dlopen(variant->path, RTLD_LAZY);
	ASSERT_NE(NULL, self->user.library) TH_LOG("%s", dlerror());
	ASSERT_EQ(0, pthread_create(&thread, NULL, use_and_outlive, &self->user));
	pthread_barrier_wait(&self->user.step);
	EXPECT_EQ(0, dlclose(self->user.library));
	usleep(100000);
	pthread_barrier_wait(&self->user.step);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_EQ(0, self->user.result);

	self->user.library = dlopen(variant->path, RTLD_LAZY);
	ASSERT_NE(NULL, self->user.library) TH_LOG("%s", dlerror());
	EXPECT_EQ(0, variant->use(self->user.library));
}

TEST_HARNESS_MAIN
