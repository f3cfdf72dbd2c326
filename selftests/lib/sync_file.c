// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Events as sync_files. The embedded device has none, and there each test checks the refusal. */

#include <linux/sync_file.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "fixture.h"

/* On the embedded device, check that both calls are refused, and return true. */
static bool refuses_as_embedded(struct __test_metadata *_metadata, FIXTURE_DATA(lib) * self)
{
	int fd;

	if (strcmp(self->info.backend, "embedded") != 0)
		return false;
	EXPECT_REFUSED(EOPNOTSUPP, "embedded", npu_event_export_sync_file(self->event, &fd));
	EXPECT_EQ(-1, fd);
	EXPECT_REFUSED(EOPNOTSUPP, "embedded", npu_stream_wait_sync_file(self->stream, 0));
	return true;
}

/* 0 while it is pending, 1 after success, or a negative errno. */
static int status_of(int fd)
{
	struct sync_file_info info = {};

	return ioctl(fd, SYNC_IOC_FILE_INFO, &info) ? -EBADF : info.status;
}

static int status_of_export(struct npu_event *event)
{
	int fd, status;

	if (npu_event_export_sync_file(event, &fd))
		return -EBADF;
	status = status_of(fd);
	close(fd);
	return status;
}

/* The stalled streams use up the looks that a wait gives to other streams anyway. */
TEST_F(lib, a_wait_delivers_the_downloads_before_a_sync_file)
{
	struct npu_stream *stalled[16];
	float copy = 0, unused[16];
	int fd;

	if (refuses_as_embedded(_metadata, self))
		return;
	self->data[0] = 5;
	for (int i = 0; i < ARRAY_SIZE(stalled); i++) {
		ASSERT_OK(npu_stream_create(self->device, 0, &stalled[i]));
		ASSERT_OK(npu_fault_arm(STALL));
		ASSERT_OK(npu_stream_download(stalled[i], &unused[i], self->buffer, 0, 4));
	}
	ASSERT_OK(npu_stream_download(self->other, &copy, self->buffer, 0, 4));
	ASSERT_OK(npu_event_record(self->event, self->other));
	ASSERT_OK(npu_event_export_sync_file(self->event, &fd));
	ASSERT_OK(npu_stream_wait_sync_file(self->stream, fd));
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(5, (int)copy);
	for (int i = 0; i < ARRAY_SIZE(stalled); i++) {
		ASSERT_OK(npu_stream_abort(stalled[i]));
		npu_stream_release(stalled[i]);
	}
	close(fd);
}

TEST_F(lib, a_sync_file_shows_the_result_also_after_a_reset_or_release)
{
	int pending;

	if (refuses_as_embedded(_metadata, self))
		return;
	EXPECT_EQ(1, status_of_export(self->event));
	ASSERT_OK(npu_fault_arm(STALL));
	ASSERT_OK(SET(self->other, 0, 1));
	ASSERT_OK(npu_event_record(self->event, self->other));
	ASSERT_OK(npu_event_export_sync_file(self->event, &pending));
	EXPECT_EQ(0, status_of(pending));

	ASSERT_OK(npu_stream_abort(self->other));
	ASSERT_OK(npu_stream_reset(self->other));
	EXPECT_EQ(-ECANCELED, status_of(pending));
	EXPECT_EQ(-ECANCELED, status_of_export(self->event));
	close(pending);

	ASSERT_OK(npu_event_record(self->event, self->other));
	npu_stream_release(self->other);
	self->other = NULL;
	EXPECT_EQ(1, status_of_export(self->event));
}

TEST_F(lib, later_jobs_do_not_hold_up_an_earlier_event)
{
	int fd;

	if (refuses_as_embedded(_metadata, self))
		return;
	ASSERT_OK(SET(self->other, 0, 1));
	ASSERT_OK(npu_event_record(self->event, self->other));
	ASSERT_OK(npu_fault_arm(STALL));
	ASSERT_OK(SET(self->other, 0, 2));
	ASSERT_OK(npu_event_export_sync_file(self->event, &fd));
	ASSERT_OK(npu_stream_wait_sync_file(self->stream, fd));
	close(fd);
	ASSERT_OK(npu_stream_sync(self->stream));
	EXPECT_EQ(1, (int)self->data[0]);
	ASSERT_OK(npu_stream_abort(self->other));
}

TEST_F(lib, only_a_sync_file_can_be_waited_for)
{
	int fd;

	EXPECT_REFUSED(EINVAL, "fd", npu_event_export_sync_file(self->event, NULL));
	EXPECT_REFUSED(EINVAL, "event", npu_event_export_sync_file(NULL, &fd));
	EXPECT_REFUSED(EINVAL, "stream", npu_stream_wait_sync_file(NULL, 0));
	if (refuses_as_embedded(_metadata, self))
		return;
	EXPECT_REFUSED(EINVAL, "not a sync_file", npu_stream_wait_sync_file(self->stream, -1));
	EXPECT_REFUSED(EINVAL, "not a sync_file", npu_stream_wait_sync_file(self->stream, 1));
	ASSERT_OK(npu_stream_sync(self->stream));
}

/* Send the descriptor *@fd over a socket or, if it is negative, receive one. */
static int pass_descriptor(int peer, int *fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(*fd))] = {};
	char byte = 0;
	struct iovec data = { &byte, 1 };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1, .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *header = (struct cmsghdr *)control;

	if (*fd < 0) {
		if (recvmsg(peer, &message, 0) != 1)
			return -1;
		memcpy(fd, CMSG_DATA(header), sizeof(*fd));
		return 0;
	}
	*header = (struct cmsghdr){ CMSG_LEN(sizeof(*fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), fd, sizeof(*fd));
	return sendmsg(peer, &message, 0) == 1 ? 0 : -1;
}

/* In a process of its own: write 7 to the shared buffer after a delay, and send the event. */
static int produce(int peer, int dmabuf)
{
	struct npu_device *device;
	struct npu_stream *stream;
	struct npu_buffer *buffer;
	struct npu_event *event;
	int fd, ret = npu_device_open(NULL, &device);

	ret = ret ?: npu_stream_create(device, 0, &stream);
	ret = ret ?: npu_buffer_import(device, dmabuf, &buffer);
	ret = ret ?: npu_event_create(device, NPU_EVENT_NO_TIMING, &event);
	ret = ret ?: npu_fault_arm("delay:500@1");
	ret = ret ?: submit_fill(device, stream, F32(.buffer = buffer), 7);
	ret = ret ?: npu_event_record(event, stream);
	ret = ret ?: npu_event_export_sync_file(event, &fd);
	ret = ret ?: pass_descriptor(peer, &fd);
	return ret ?: npu_stream_sync(stream);
}

TEST_F(lib, a_stream_waits_for_the_event_of_another_process)
{
	int peers[2], dmabuf, status, fd = -1;
	struct npu_buffer *shared;
	pid_t producer;

	if (refuses_as_embedded(_metadata, self))
		return;
	ASSERT_OK(npu_buffer_create(self->device, sizeof(float), NPU_BUFFER_SHAREABLE, &shared));
	ASSERT_OK(npu_buffer_export(shared, &dmabuf));
	ASSERT_OK(record_add(self->cmdbuf, F32(.buffer = shared), F32(.buffer = shared),
			     F32(.buffer = self->buffer)));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, peers));
	producer = fork();
	if (!producer)
		_exit(!!produce(peers[1], dmabuf));
	close(peers[1]);

	ASSERT_EQ(0, pass_descriptor(peers[0], &fd));
	ASSERT_OK(npu_stream_wait_sync_file(self->stream, fd));
	close(fd);
	ASSERT_OK(run(self->stream, self->cmdbuf));
	EXPECT_EQ(14, (int)self->data[0]);
	ASSERT_EQ(producer, waitpid(producer, &status, 0));
	EXPECT_EQ(0, status);
	npu_buffer_release(shared);
}

TEST_HARNESS_MAIN
