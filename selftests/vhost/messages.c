// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The vhost-user protocol, from a front end that is right and from one that is not. */

#include <sys/socket.h>

#include "kselftest_harness.h"
#include "server.h"

FIXTURE(vhost)
{
	struct server server;
	struct frontend front;
};

FIXTURE_SETUP(vhost)
{
	server_start(&self->server);
	guest_boot(&self->front, server_connect(&self->server));
}

/* Whatever a front end did, the next one is served. */
FIXTURE_TEARDOWN(vhost)
{
	frontend_fini(&self->front);
	EXPECT_TRUE(server_serves(&self->server));
	EXPECT_EQ(0, server_stop(&self->server));
}

static bool accepted(struct frontend *front, uint32_t request, const void *payload, uint32_t size,
		     const int *fds, size_t nr_fds)
{
	uint64_t status = 0;

	message_send(front, request, VHOST_USER_NEED_REPLY, payload, size, fds, nr_fds);
	MUST(message_receive(front, request, &status, sizeof(status)) == sizeof(status));
	return !status;
}

static bool number_accepted(struct frontend *front, uint32_t request, uint64_t number)
{
	return accepted(front, request, &number, sizeof(number), NULL, 0);
}

static bool table_accepted(struct frontend *front, const struct vhost_user_table *table, int fd)
{
	return accepted(front, VHOST_USER_SET_MEM_TABLE, table, sizeof(*table), (int[]){ fd, fd },
			table->nr_regions);
}

static bool hung_up(struct frontend *front)
{
	return message_receive(front, 0, NULL, 0) < 0;
}

TEST_F(vhost, features_queues_and_signature_are_reported)
{
	struct vhost_user_config config = { .size = 8 };
	struct frontend *front = &self->front;

	EXPECT_EQ(1ULL << 32 | 1ULL << 30, message_get(front, VHOST_USER_GET_FEATURES));
	EXPECT_EQ(0x209, message_get(front, VHOST_USER_GET_PROTOCOL_FEATURES));
	EXPECT_EQ(2, message_get(front, VHOST_USER_GET_QUEUE_NUM));
	message_send(front, VHOST_USER_GET_CONFIG, 0, &config, 12 + 8, NULL, 0);
	ASSERT_EQ(12 + 8, message_receive(front, VHOST_USER_GET_CONFIG, &config, sizeof(config)));
	EXPECT_EQ(0, memcmp(config.data, "\0\0\1\0VNPU", 8));
}

TEST_F(vhost, reading_beyond_the_configuration_gives_an_empty_reply)
{
	const uint32_t offsets[] = { 1, 8, UINT32_MAX - 3 };

	for (size_t i = 0; i < COUNT(offsets); i++) {
		struct vhost_user_config config = { .offset = offsets[i], .size = 8 };

		message_send(&self->front, VHOST_USER_GET_CONFIG, 0, &config, 12 + 8, NULL, 0);
		EXPECT_EQ(0, message_receive(&self->front, VHOST_USER_GET_CONFIG, NULL, 0));
	}
}

TEST_F(vhost, a_message_may_come_byte_by_byte_and_jobs_run_meanwhile)
{
	struct vhost_user_header header = { VHOST_USER_GET_QUEUE_NUM, VHOST_USER_VERSION, 0 };
	uint64_t count = 0;

	for (size_t i = 0; i < sizeof(header); i++) {
		ASSERT_TRUE(socket_send(self->front.socket, (char *)&header + i, 1, NULL, 0));
		ASSERT_TRUE(guest_works(&self->front));
	}
	message_receive(&self->front, header.request, &count, sizeof(count));
	EXPECT_EQ(2, count);
}

TEST_F(vhost, a_peer_that_stalls_inside_a_message_is_dropped)
{
	struct vhost_user_header header = { VHOST_USER_SET_FEATURES, VHOST_USER_VERSION, 8 };

	ASSERT_TRUE(socket_send(self->front.socket, &header, sizeof(header), NULL, 0));
	EXPECT_TRUE(hung_up(&self->front));
	EXPECT_TRUE(server_said(&self->server, "stalled inside a message"));
}

TEST_F(vhost, a_peer_that_reads_no_replies_is_dropped)
{
	struct vhost_user_header header = { VHOST_USER_GET_FEATURES, VHOST_USER_VERSION, 0 };

	while (socket_send(self->front.socket, &header, sizeof(header), NULL, 0))
		;
	EXPECT_TRUE(server_said(&self->server, "does not take its replies"));
}

TEST_F(vhost, a_bad_header_ends_the_session)
{
	const struct vhost_user_header headers[] = {
		{ VHOST_USER_GET_FEATURES, 2, 0 },
		{ VHOST_USER_SET_MEM_TABLE, VHOST_USER_VERSION, UINT32_MAX },
		{ VHOST_USER_SET_FEATURES, VHOST_USER_VERSION, 0 },
		{ 0, VHOST_USER_VERSION, 0 },
		{ 1000, VHOST_USER_VERSION, 0 },
	};

	for (size_t i = 0; i < COUNT(headers); i++) {
		ASSERT_TRUE(socket_send(self->front.socket, headers + i, 12, NULL, 0));
		EXPECT_TRUE(hung_up(&self->front)) TH_LOG("header %zu", i);
		frontend_fini(&self->front);
		frontend_init(&self->front, server_connect(&self->server));
	}
}

TEST_F(vhost, unwanted_file_descriptors_are_closed)
{
	unsigned int holdings = server_holdings(&self->server);
	int fds[VHOST_USER_MAX_REGIONS + 1];

	for (size_t i = 0; i < COUNT(fds); i++)
		fds[i] = self->front.ram_fd;
	EXPECT_TRUE(accepted(&self->front, VHOST_USER_SET_OWNER, NULL, 0, fds, COUNT(fds) - 1));
	message_send(&self->front, VHOST_USER_SET_OWNER, 0, NULL, 0, fds, COUNT(fds));
	EXPECT_TRUE(hung_up(&self->front));
	frontend_fini(&self->front);
	guest_boot(&self->front, server_connect(&self->server));
	EXPECT_EQ(holdings, server_holdings(&self->server));
}

TEST_F(vhost, bad_settings_are_refused_and_change_nothing)
{
	struct frontend *front = &self->front;

	EXPECT_FALSE(number_accepted(front, VHOST_USER_SET_FEATURES, 1ULL << VIRTIO_F_RING_PACKED));
	EXPECT_FALSE(number_accepted(front, VHOST_USER_SET_PROTOCOL_FEATURES, 1U << 1));
	EXPECT_FALSE(number_accepted(front, VHOST_USER_SET_VRING_ENABLE, NPU_VIRTIO_NR_VQS));
	EXPECT_FALSE(number_accepted(front, VHOST_USER_SET_VRING_NUM, 256ULL << 32));
	EXPECT_FALSE(number_accepted(front, VHOST_USER_SET_VRING_BASE, 7ULL << 32));
	EXPECT_FALSE(number_accepted(front, VHOST_USER_SET_VRING_CALL, 0));
	EXPECT_FALSE(number_accepted(front, VHOST_USER_SET_VRING_KICK, VHOST_USER_VRING_NO_FD));
	EXPECT_TRUE(guest_works(front));
}

TEST_F(vhost, a_ring_must_have_a_proper_size_and_lie_in_ram)
{
	const uint64_t sizes[] = { 0, 3, 65536 };
	const uint64_t places[] = { 0, USER_BASE + 2, USER_BASE + LOW_SIZE - 16, UINT64_MAX - 15 };
	struct frontend *front = &self->front;
	uint16_t bases[NPU_VIRTIO_NR_VQS];
	uint64_t index = 0;

	frontend_stop(front, bases);
	for (size_t i = 0; i < COUNT(sizes); i++)
		EXPECT_FALSE(number_accepted(front, VHOST_USER_SET_VRING_NUM, sizes[i] << 32));
	for (size_t i = 0; i < COUNT(places); i++) {
		struct vhost_user_addr addr = frontend_ring_addr(0);

		addr.used = places[i];
		message_send(front, VHOST_USER_SET_VRING_ADDR, 0, &addr, sizeof(addr), NULL, 0);
		EXPECT_FALSE(accepted(front, VHOST_USER_SET_VRING_KICK, &index, sizeof(index),
				      &front->rings[0].kick, 1));
	}
	frontend_resume(front, bases);
	EXPECT_TRUE(guest_works(front));
}

TEST_F(vhost, a_kick_that_is_no_eventfd_ends_the_session)
{
	uint64_t index = 0;
	int fds[2];

	ASSERT_EQ(0, pipe2(fds, O_CLOEXEC));
	ASSERT_TRUE(accepted(&self->front, VHOST_USER_SET_VRING_KICK, &index, 8, &fds[0], 1));
	close(fds[1]);
	EXPECT_TRUE(hung_up(&self->front));
}

TEST_F(vhost, a_bad_memory_table_is_refused_and_the_old_one_stays)
{
	const struct vhost_user_region bad[] = {
		{ HIGH_RAM, 0, USER_BASE + LOW_SIZE, LOW_SIZE },
		{ HIGH_RAM, LOW_SIZE + PAGE, USER_BASE + LOW_SIZE, LOW_SIZE },
		{ HIGH_RAM, PAGE, USER_BASE + LOW_SIZE, -(uint64_t)PAGE },
		{ HIGH_RAM, PAGE, USER_BASE + LOW_SIZE, 1 },
		{ HIGH_RAM, PAGE, UINT64_MAX, LOW_SIZE },
		{ -(uint64_t)PAGE, LOW_SIZE, USER_BASE + LOW_SIZE, LOW_SIZE },
		{ LOW_SIZE - PAGE, LOW_SIZE, USER_BASE + LOW_SIZE, LOW_SIZE },
	};
	struct vhost_user_table table = frontend_table();
	struct frontend *front = &self->front;

	EXPECT_FALSE(accepted(front, VHOST_USER_SET_MEM_TABLE, &table, sizeof(table),
			      &front->ram_fd, 1));
	EXPECT_FALSE(accepted(front, VHOST_USER_SET_MEM_TABLE, &table, 8 + 32,
			      (int[]){ front->ram_fd, front->ram_fd }, 2));
	EXPECT_FALSE(table_accepted(front, &table, front->rings[0].kick));
	EXPECT_FALSE(table_accepted(front, &table, open(self->server.folder, O_RDONLY)));
	for (size_t i = 0; i < COUNT(bad); i++) {
		table.regions[1] = bad[i];
		EXPECT_FALSE(table_accepted(front, &table, front->ram_fd)) TH_LOG("region %zu", i);
	}
	EXPECT_TRUE(server_said(&self->server, "runs past the end of its file"));
	table.nr_regions = 0;
	EXPECT_FALSE(table_accepted(front, &table, -1));
	EXPECT_TRUE(server_said(&self->server, "guest RAM is not shared: give QEMU -object"));
	EXPECT_TRUE(guest_works(front));
}

TEST_F(vhost, the_table_may_change_under_a_running_job)
{
	struct vhost_user_table table = frontend_table();
	struct frontend *front = &self->front;
	unsigned int holdings = server_holdings(&self->server);

	guest_hog(front, 2);
	for (uint32_t i = 0; i < 10; i++) {
		table.nr_regions = 1 + i % 2;
		ASSERT_TRUE(table_accepted(front, &table, front->ram_fd));
	}
	EXPECT_TRUE(guest_hog_writes(front, PATIENCE_MS));
	EXPECT_TRUE(guest_works(front));
	EXPECT_EQ(holdings, server_holdings(&self->server));
}

TEST_F(vhost, ram_truncated_under_a_job_ends_the_session)
{
	guest_hog(&self->front, 2);
	ASSERT_TRUE(guest_hog_writes(&self->front, PATIENCE_MS));
	ASSERT_EQ(0, ftruncate(self->front.ram_fd, DATA));
	EXPECT_TRUE(hung_up(&self->front));
	EXPECT_TRUE(server_said(&self->server, "its file was truncated"));
}

TEST_F(vhost, ram_truncated_under_the_rings_ends_the_session)
{
	ASSERT_EQ(0, ftruncate(self->front.ram_fd, 0));
	message_send(&self->front, VHOST_USER_SET_OWNER, 0, NULL, 0, NULL, 0);
	EXPECT_TRUE(hung_up(&self->front));
}

TEST_F(vhost, a_pause_stops_all_writes_and_loses_nothing)
{
	struct frontend *front = &self->front;
	uint16_t bases[NPU_VIRTIO_NR_VQS];

	guest_hog(front, 2);
	ASSERT_TRUE(guest_hog_writes(front, PATIENCE_MS));
	frontend_stop(front, bases);
	EXPECT_FALSE(guest_hog_writes(front, 100));
	frontend_resume(front, bases);
	EXPECT_TRUE(guest_hog_writes(front, PATIENCE_MS));
	EXPECT_TRUE(guest_works(front));
}

TEST_F(vhost, a_reset_forgets_the_guest_before_it_says_hello)
{
	struct frontend *front = &self->front;
	uint16_t bases[NPU_VIRTIO_NR_VQS];

	guest_hog(front, 2);
	ASSERT_TRUE(guest_hog_writes(front, PATIENCE_MS));
	frontend_stop(front, bases);
	frontend_start(front);
	EXPECT_FALSE(guest_hog_writes(front, 100));
	EXPECT_EQ(EPROTO, guest_queue(front, 3, body_queue()));
	frontend_hello(front, 20);
	EXPECT_EQ(ENOENT, request_call(front, NPU_VIRTIO_BUFFER_DESTROY, FIRST, NULL, 0));
}

TEST_HARNESS_MAIN
