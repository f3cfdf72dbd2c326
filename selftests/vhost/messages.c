// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The vhost-user protocol, from a VMM that is right and from one that is not. */

#include <sys/socket.h>

#include "kselftest_harness.h"
#include "server.h"

FIXTURE(vhost)
{
	struct server server;
	struct vmm vmm;
};

FIXTURE_SETUP(vhost)
{
	server_start(&self->server);
	guest_boot(&self->vmm, server_connect(&self->server));
}

/* Whatever a VMM did, the next one is served. */
FIXTURE_TEARDOWN(vhost)
{
	vmm_fini(&self->vmm);
	EXPECT_TRUE(server_serves(&self->server));
	EXPECT_EQ(0, server_stop(&self->server));
}

static bool accepted(struct vmm *vmm, uint32_t request, const void *payload, uint32_t size,
		     const int *fds, size_t nr_fds)
{
	uint64_t status = 0;

	message_send(vmm, request, VHOST_USER_NEED_REPLY, payload, size, fds, nr_fds);
	MUST(message_receive(vmm, request, &status, sizeof(status)) == sizeof(status));
	return !status;
}

static bool number_accepted(struct vmm *vmm, uint32_t request, uint64_t number)
{
	return accepted(vmm, request, &number, sizeof(number), NULL, 0);
}

static bool table_accepted(struct vmm *vmm, const struct vhost_user_table *table, int fd)
{
	return accepted(vmm, VHOST_USER_SET_MEM_TABLE, table, sizeof(*table), (int[]){ fd, fd },
			table->nr_regions);
}

static bool hung_up(struct vmm *vmm)
{
	return message_receive(vmm, 0, NULL, 0) < 0;
}

TEST_F(vhost, features_queues_and_signature_are_reported)
{
	struct vhost_user_config config = { .size = 8 };
	struct vmm *vmm = &self->vmm;

	EXPECT_EQ(1ULL << 32 | 1ULL << 30, message_get(vmm, VHOST_USER_GET_FEATURES));
	EXPECT_EQ(0x209, message_get(vmm, VHOST_USER_GET_PROTOCOL_FEATURES));
	EXPECT_EQ(2, message_get(vmm, VHOST_USER_GET_QUEUE_NUM));
	message_send(vmm, VHOST_USER_GET_CONFIG, 0, &config, 12 + 8, NULL, 0);
	ASSERT_EQ(12 + 8, message_receive(vmm, VHOST_USER_GET_CONFIG, &config, sizeof(config)));
	EXPECT_EQ(0, memcmp(config.data, "\0\0\1\0VNPU", 8));
}

TEST_F(vhost, reading_beyond_the_configuration_gives_an_empty_reply)
{
	const uint32_t offsets[] = { 1, 8, UINT32_MAX - 3 };

	for (size_t i = 0; i < COUNT(offsets); i++) {
		struct vhost_user_config config = { .offset = offsets[i], .size = 8 };

		message_send(&self->vmm, VHOST_USER_GET_CONFIG, 0, &config, 12 + 8, NULL, 0);
		EXPECT_EQ(0, message_receive(&self->vmm, VHOST_USER_GET_CONFIG, NULL, 0));
	}
}

TEST_F(vhost, a_message_may_come_byte_by_byte_and_jobs_run_meanwhile)
{
	struct vhost_user_header header = { VHOST_USER_GET_QUEUE_NUM, VHOST_USER_VERSION, 0 };
	uint64_t count = 0;

	for (size_t i = 0; i < sizeof(header); i++) {
		ASSERT_TRUE(socket_send(self->vmm.socket, (char *)&header + i, 1, NULL, 0));
		ASSERT_TRUE(guest_works(&self->vmm));
	}
	message_receive(&self->vmm, header.request, &count, sizeof(count));
	EXPECT_EQ(2, count);
}

TEST_F(vhost, a_peer_that_stalls_inside_a_message_is_dropped)
{
	struct vhost_user_header header = { VHOST_USER_SET_FEATURES, VHOST_USER_VERSION, 8 };

	ASSERT_TRUE(socket_send(self->vmm.socket, &header, sizeof(header), NULL, 0));
	EXPECT_TRUE(hung_up(&self->vmm));
	EXPECT_TRUE(server_said(&self->server, "stalled inside a message"));
}

TEST_F(vhost, a_peer_that_reads_no_replies_is_dropped)
{
	struct vhost_user_header header = { VHOST_USER_GET_FEATURES, VHOST_USER_VERSION, 0 };

	while (socket_send(self->vmm.socket, &header, sizeof(header), NULL, 0))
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
		ASSERT_TRUE(socket_send(self->vmm.socket, headers + i, 12, NULL, 0));
		EXPECT_TRUE(hung_up(&self->vmm)) TH_LOG("header %zu", i);
		vmm_fini(&self->vmm);
		vmm_init(&self->vmm, server_connect(&self->server));
	}
}

TEST_F(vhost, unwanted_file_descriptors_are_closed)
{
	unsigned int holdings = server_holdings(&self->server);
	int fds[VHOST_USER_MAX_REGIONS + 1];

	for (size_t i = 0; i < COUNT(fds); i++)
		fds[i] = self->vmm.ram_fd;
	EXPECT_TRUE(accepted(&self->vmm, VHOST_USER_SET_OWNER, NULL, 0, fds, COUNT(fds) - 1));
	message_send(&self->vmm, VHOST_USER_SET_OWNER, 0, NULL, 0, fds, COUNT(fds));
	EXPECT_TRUE(hung_up(&self->vmm));
	vmm_fini(&self->vmm);
	guest_boot(&self->vmm, server_connect(&self->server));
	EXPECT_EQ(holdings, server_holdings(&self->server));
}

TEST_F(vhost, bad_settings_are_refused_and_change_nothing)
{
	struct vmm *vmm = &self->vmm;

	EXPECT_FALSE(number_accepted(vmm, VHOST_USER_SET_FEATURES, 1ULL << VIRTIO_F_RING_PACKED));
	EXPECT_FALSE(number_accepted(vmm, VHOST_USER_SET_PROTOCOL_FEATURES, 1U << 1));
	EXPECT_FALSE(number_accepted(vmm, VHOST_USER_SET_VRING_ENABLE, NPU_VIRTIO_NR_VQS));
	EXPECT_FALSE(number_accepted(vmm, VHOST_USER_SET_VRING_NUM, 256ULL << 32));
	EXPECT_FALSE(number_accepted(vmm, VHOST_USER_SET_VRING_BASE, 7ULL << 32));
	EXPECT_FALSE(number_accepted(vmm, VHOST_USER_SET_VRING_CALL, 0));
	EXPECT_FALSE(number_accepted(vmm, VHOST_USER_SET_VRING_KICK, VHOST_USER_VRING_NO_FD));
	EXPECT_TRUE(guest_works(vmm));
}

TEST_F(vhost, a_ring_must_have_a_proper_size_and_lie_in_ram)
{
	const uint64_t sizes[] = { 0, 3, 65536 };
	const uint64_t places[] = { 0, USER_BASE + 2, USER_BASE + LOW_SIZE - 16, UINT64_MAX - 15 };
	struct vmm *vmm = &self->vmm;
	uint16_t bases[NPU_VIRTIO_NR_VQS];
	uint64_t index = 0;

	vmm_stop(vmm, bases);
	for (size_t i = 0; i < COUNT(sizes); i++)
		EXPECT_FALSE(number_accepted(vmm, VHOST_USER_SET_VRING_NUM, sizes[i] << 32));
	for (size_t i = 0; i < COUNT(places); i++) {
		struct vhost_user_addr addr = vmm_ring_addr(0);

		addr.used = places[i];
		message_send(vmm, VHOST_USER_SET_VRING_ADDR, 0, &addr, sizeof(addr), NULL, 0);
		EXPECT_FALSE(accepted(vmm, VHOST_USER_SET_VRING_KICK, &index, sizeof(index),
				      &vmm->rings[0].kick, 1));
	}
	vmm_resume(vmm, bases);
	EXPECT_TRUE(guest_works(vmm));
}

TEST_F(vhost, a_kick_that_is_no_eventfd_ends_the_session)
{
	uint64_t index = 0;
	int fds[2];

	ASSERT_EQ(0, pipe2(fds, O_CLOEXEC));
	ASSERT_TRUE(accepted(&self->vmm, VHOST_USER_SET_VRING_KICK, &index, 8, &fds[0], 1));
	close(fds[1]);
	EXPECT_TRUE(hung_up(&self->vmm));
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
	struct vhost_user_table table = vmm_table();
	struct vmm *vmm = &self->vmm;

	EXPECT_FALSE(accepted(vmm, VHOST_USER_SET_MEM_TABLE, &table, sizeof(table),
			      &vmm->ram_fd, 1));
	EXPECT_FALSE(accepted(vmm, VHOST_USER_SET_MEM_TABLE, &table, 8 + 32,
			      (int[]){ vmm->ram_fd, vmm->ram_fd }, 2));
	EXPECT_FALSE(table_accepted(vmm, &table, vmm->rings[0].kick));
	EXPECT_FALSE(table_accepted(vmm, &table, open(self->server.folder, O_RDONLY)));
	for (size_t i = 0; i < COUNT(bad); i++) {
		table.regions[1] = bad[i];
		EXPECT_FALSE(table_accepted(vmm, &table, vmm->ram_fd)) TH_LOG("region %zu", i);
	}
	EXPECT_TRUE(server_said(&self->server, "runs past the end of its file"));
	table.nr_regions = 0;
	EXPECT_FALSE(table_accepted(vmm, &table, -1));
	EXPECT_TRUE(server_said(&self->server, "guest RAM is not shared: give QEMU -object"));
	EXPECT_TRUE(guest_works(vmm));
}

TEST_F(vhost, the_table_may_change_under_a_running_job)
{
	struct vhost_user_table table = vmm_table();
	struct vmm *vmm = &self->vmm;
	unsigned int holdings = server_holdings(&self->server);

	guest_hog(vmm, 2);
	for (uint32_t i = 0; i < 10; i++) {
		table.nr_regions = 1 + i % 2;
		ASSERT_TRUE(table_accepted(vmm, &table, vmm->ram_fd));
	}
	EXPECT_TRUE(guest_hog_writes(vmm, PATIENCE_MS));
	EXPECT_TRUE(guest_works(vmm));
	EXPECT_EQ(holdings, server_holdings(&self->server));
}

TEST_F(vhost, ram_truncated_under_a_job_ends_the_session)
{
	guest_hog(&self->vmm, 2);
	ASSERT_TRUE(guest_hog_writes(&self->vmm, PATIENCE_MS));
	ASSERT_EQ(0, ftruncate(self->vmm.ram_fd, DATA));
	EXPECT_TRUE(hung_up(&self->vmm));
	EXPECT_TRUE(server_said(&self->server, "its file was truncated"));
}

TEST_F(vhost, ram_truncated_under_the_rings_ends_the_session)
{
	ASSERT_EQ(0, ftruncate(self->vmm.ram_fd, 0));
	message_send(&self->vmm, VHOST_USER_SET_OWNER, 0, NULL, 0, NULL, 0);
	EXPECT_TRUE(hung_up(&self->vmm));
}

TEST_F(vhost, a_pause_stops_all_writes_and_loses_nothing)
{
	struct vmm *vmm = &self->vmm;
	uint16_t bases[NPU_VIRTIO_NR_VQS];

	guest_hog(vmm, 2);
	ASSERT_TRUE(guest_hog_writes(vmm, PATIENCE_MS));
	vmm_stop(vmm, bases);
	EXPECT_FALSE(guest_hog_writes(vmm, 100));
	vmm_resume(vmm, bases);
	EXPECT_TRUE(guest_hog_writes(vmm, PATIENCE_MS));
	EXPECT_TRUE(guest_works(vmm));
}

TEST_F(vhost, a_reset_forgets_the_guest_before_it_says_hello)
{
	struct vmm *vmm = &self->vmm;
	uint16_t bases[NPU_VIRTIO_NR_VQS];

	guest_hog(vmm, 2);
	ASSERT_TRUE(guest_hog_writes(vmm, PATIENCE_MS));
	vmm_stop(vmm, bases);
	vmm_start(vmm);
	EXPECT_FALSE(guest_hog_writes(vmm, 100));
	EXPECT_EQ(EPROTO, guest_queue(vmm, 3, body_queue()));
	vmm_hello(vmm, 20);
	EXPECT_EQ(ENOENT, request_call(vmm, NPU_VIRTIO_BUFFER_DESTROY, FIRST, NULL, 0));
}

TEST_F(vhost, a_write_to_the_configuration_is_acknowledged_and_dropped)
{
	struct vhost_user_config config = { .size = 8 };
	struct vmm *vmm = &self->vmm;

	EXPECT_TRUE(accepted(vmm, VHOST_USER_SET_CONFIG, &config, 12 + 8, NULL, 0));
	message_send(vmm, VHOST_USER_SET_CONFIG, 0, &config, 12 + 8, NULL, 0);
	message_send(vmm, VHOST_USER_GET_CONFIG, 0, &config, 12 + 8, NULL, 0);
	ASSERT_EQ(12 + 8, message_receive(vmm, VHOST_USER_GET_CONFIG, &config, sizeof(config)));
	EXPECT_EQ(0, memcmp(config.data, "\0\0\1\0VNPU", 8));
	EXPECT_TRUE(guest_works(vmm));
}

TEST_F(vhost, ring_features_that_were_not_offered_are_refused)
{
	const int bits[] = { VIRTIO_RING_F_EVENT_IDX, VIRTIO_RING_F_INDIRECT_DESC,
			     VIRTIO_F_ACCESS_PLATFORM };
	struct vmm *vmm = &self->vmm;
	uint64_t offered = message_get(vmm, VHOST_USER_GET_FEATURES);

	for (size_t i = 0; i < COUNT(bits); i++)
		EXPECT_FALSE(number_accepted(vmm, VHOST_USER_SET_FEATURES,
					     offered | 1ULL << bits[i]));
	EXPECT_TRUE(number_accepted(vmm, VHOST_USER_SET_FEATURES, offered));
	EXPECT_TRUE(guest_works(vmm));
}

static void enable_rings(struct vmm *vmm, bool enable)
{
	for (uint64_t i = 0; i < NPU_VIRTIO_NR_VQS; i++)
		MUST(number_accepted(vmm, VHOST_USER_SET_VRING_ENABLE,
				     i | (uint64_t)enable << 32));
}

/* This is how cloud-hypervisor pauses. */
TEST_F(vhost, disabling_the_rings_stops_all_writes_and_loses_nothing)
{
	struct vmm *vmm = &self->vmm;

	guest_hog(vmm, 2);
	ASSERT_TRUE(guest_hog_writes(vmm, PATIENCE_MS));
	enable_rings(vmm, false);
	EXPECT_FALSE(guest_hog_writes(vmm, 100));
	enable_rings(vmm, true);
	EXPECT_TRUE(guest_hog_writes(vmm, PATIENCE_MS));
	EXPECT_TRUE(guest_works(vmm));
}

/* This is how User-Mode Linux resets: it never sends GET_VRING_BASE. */
TEST_F(vhost, disabled_rings_may_be_set_up_anew_which_forgets_the_guest)
{
	struct vmm *vmm = &self->vmm;

	guest_hog(vmm, 2);
	ASSERT_TRUE(guest_hog_writes(vmm, PATIENCE_MS));
	enable_rings(vmm, false);
	vmm_start(vmm);
	EXPECT_EQ(EPROTO, guest_queue(vmm, 3, body_queue()));
	EXPECT_FALSE(guest_hog_writes(vmm, 100));
	vmm_hello(vmm, 20);
	EXPECT_EQ(0, guest_queue(vmm, FIRST, body_queue()));
}

/* cloud-hypervisor sends the available index as the base, at the start and after a pause. */
TEST_F(vhost, buffers_that_were_offered_before_the_start_are_not_skipped)
{
	struct vmm *vmm = &self->vmm;
	uint16_t bases[NPU_VIRTIO_NR_VQS];

	vmm_stop(vmm, bases);
	bases[EVENTS] = vmm->rings[EVENTS].offered;
	vmm_resume(vmm, bases);
	EXPECT_TRUE(guest_works(vmm));

	vmm_stop(vmm, bases);
	vmm_clear_rings(vmm);
	vmm_resume(vmm, (uint16_t[]){ 0, vmm->rings[EVENTS].offered });
	vmm_hello(vmm, 20);
	EXPECT_EQ(0, guest_queue(vmm, FIRST, body_queue()));
}

TEST_HARNESS_MAIN
