// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Living inside a program: cancellation, fork(), small stacks and few descriptors. */

#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/fork.h"
#include "common/small_stack.h"
#include "fixture.h"

/* Make the call unless an earlier one has failed, and keep the text of the first that fails. */
#define TRY(call) (failed = failed ?: (call) ? #call : NULL)

/* Go through a device's whole life. Returns NULL, or the text of the call that failed. */
static const char *use_everything(void)
{
	struct npu_tensor *x = F32(.storage = NPU_STORAGE_VIRTUAL, .id = 1, .rank = 2,
				   .dims = { 16, 16 });
	struct npu_tensor packed = *x, y = *x;
	struct npu_buffer *buffer = NULL, *imported = NULL;
	struct npu_stream *stream = NULL, *other = NULL;
	struct npu_cmdbuf *cmdbuf = NULL;
	struct npu_device *device = NULL;
	struct npu_event *event = NULL;
	const char *failed = NULL;
	float result = 0;
	char name[64];
	int fd = -1;

	TRY(npu_device_list(0, name, sizeof(name)));
	TRY(npu_device_open(NULL, &device));
	TRY(npu_stream_create(device, 0, &stream));
	TRY(npu_stream_create(device, 0, &other));
	TRY(npu_stream_get_fd(stream, &fd));
	TRY(npu_event_create(device, 0, &event));
	TRY(npu_buffer_create(device, 4096, NPU_BUFFER_SHAREABLE, &buffer));
	TRY(npu_buffer_export(buffer, &fd));
	TRY(npu_buffer_import(device, fd, &imported));
	/* close() would be a cancellation point. */
	syscall(SYS_close, fd);

	packed.id = 2;
	packed.dtype = NPU_F16;
	packed.layout = NPU_NZ;
	y.storage = NPU_STORAGE_BUFFER;
	y.buffer = buffer;
	TRY(npu_cmdbuf_create(device, 0, &cmdbuf));
	TRY(npu_cmdbuf_fill(cmdbuf, x, 1));
	TRY(npu_cmdbuf_copy(cmdbuf, x, &packed));
	TRY(npu_cmdbuf_matmul(cmdbuf, NEW(npu_matmul, NPU_GELU, x, &packed, &y)));
	TRY(npu_cmdbuf_norm(cmdbuf, NEW(npu_norm, NPU_NORM_RMS, .x = &y, .y = &y)));
	TRY(record_add(cmdbuf, x, &y, &y));
	TRY(npu_cmdbuf_softmax(cmdbuf, NEW(npu_softmax, -1, &y, &y)));
	TRY(npu_cmdbuf_norm(cmdbuf, NEW(npu_norm, NPU_NORM_RMS, .x = &y, .y = F32())) != -EINVAL);
	TRY(npu_cmdbuf_finalize(cmdbuf));
	/* The caller computes if it comes to wait before another thread has woken. */
	for (int i = 0; i < 20; i++)
		TRY(npu_stream_submit(stream, cmdbuf) || npu_stream_sync(stream));

	TRY(npu_fault_arm("delay:20@1"));
	TRY(npu_stream_upload(stream, buffer, 2048, &result, sizeof(result)));
	TRY(npu_event_record(event, stream));
	TRY(npu_stream_wait_event(other, event));
	TRY(npu_stream_download(other, &result, imported, 0, sizeof(result)));
	TRY(npu_event_wait(event, NPU_FOREVER));
	TRY(npu_device_sync(device));
	TRY(npu_stream_wait(stream, 0));
	TRY(result != 1.0F / 16);
	TRY(npu_fault_arm(STALL) || npu_stream_submit(stream, cmdbuf));
	TRY(npu_stream_abort(stream));
	TRY(npu_stream_reset(stream));

	npu_device_release(device);
	npu_stream_release(stream);
	npu_stream_release(other);
	npu_event_release(event);
	npu_buffer_release(imported);
	npu_buffer_release(buffer);
	npu_cmdbuf_release(cmdbuf);
	return failed;
}

static void *use_while_cancelled(void *failure)
{
	pthread_cancel(pthread_self());
	*(const char **)failure = use_everything();
	pthread_testcancel();
	return NULL;
}

TEST(a_cancellation_takes_effect_only_outside_the_library)
{
	const char *failure = "the thread was cancelled inside a call";
	pthread_t thread;
	void *result;

	ASSERT_EQ(0, pthread_create(&thread, NULL, use_while_cancelled, &failure));
	ASSERT_EQ(0, pthread_join(thread, &result));
	EXPECT_EQ(NULL, failure) TH_LOG("%s", failure);
	EXPECT_EQ(PTHREAD_CANCELED, result);
}

static void *use_in_thread(void *unused)
{
	return (void *)use_everything();
}

TEST(every_call_fits_a_stack_of_16_kib)
{
	void *failure;

	ASSERT_EQ(0, run_on_small_stack(use_in_thread, NULL, &failure));
	EXPECT_EQ(NULL, failure) TH_LOG("%s", (char *)failure);
}

static bool is_ours(const char *path)
{
	return strstr(path, "/dev/accel") || strstr(path, "npu-buffer") || strstr(path, "io_uring");
}

/* How many of this process's descriptors are ours, and of its mappings a node's or a ring's. */
static int count_our_files(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	DIR *fds = opendir("/proc/self/fd");
	struct dirent *entry;
	char line[512];
	int count = 0;

	while (fgets(line, sizeof(line), maps))
		count += is_ours(line) && !strstr(line, "npu-buffer");
	while ((entry = readdir(fds))) {
		memset(line, 0, sizeof(line));
		if (readlinkat(dirfd(fds), entry->d_name, line, sizeof(line) - 1) > 0)
			count += is_ours(line);
	}
	fclose(maps);
	closedir(fds);
	return count;
}

/* The embedded device's buffers are the process's own memory, which a child inherits as usual. */
TEST_F(lib, a_child_holds_nothing_of_its_parents_node)
{
	const bool embedded = !strcmp(self->info.backend, "embedded");
	struct npu_buffer *large, *shareable;
	char *data, *shared;
	int status;

	ASSERT_OK(npu_buffer_create(self->device, 1 << 20, 0, &large));
	ASSERT_OK(npu_buffer_create(self->device, 1, NPU_BUFFER_SHAREABLE, &shareable));
	ASSERT_OK(SET(self->stream, 0, 1) ?: npu_stream_sync(self->stream));
	data = npu_buffer_data(large);
	shared = npu_buffer_data(shareable);
	ASSERT_TRUE(embedded || count_our_files());
	if (!fork_when_threads_sleep()) {
		bool mapped = !msync(data, 1, MS_ASYNC);

		if (embedded)
			*shared = 1;
		_exit((mapped != embedded || npu_buffer_data(large)) + 2 * count_our_files());
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
	EXPECT_EQ(embedded, *shared);
	npu_buffer_release(large);
	npu_buffer_release(shareable);
}

TEST_F(lib, shareable_buffers_take_none_of_the_programs_descriptors)
{
	struct npu_buffer *buffers[200], *imported;
	int fd;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	for (int i = 0; i < 200; i++) {
		ASSERT_OK(npu_buffer_create(self->device, 4, NPU_BUFFER_SHAREABLE, &buffers[i]));
		*(int *)npu_buffer_data(buffers[i]) = i;
	}
	/* Each can be exported, and exported again after the first descriptor was closed. */
	for (int i = 0; i < 400; i++) {
		ASSERT_OK(npu_buffer_export(buffers[i % 200], &fd));
		ASSERT_OK(npu_buffer_import(self->device, fd, &imported));
		close(fd);
		EXPECT_EQ(i, *(int *)npu_buffer_data(imported));
		*(int *)npu_buffer_data(imported) += 200;
		npu_buffer_release(imported);
	}
	for (int i = 0; i < 200; i++)
		npu_buffer_release(buffers[i]);
}

TEST_HARNESS_MAIN
