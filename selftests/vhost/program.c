// SPDX-License-Identifier: GPL-2.0 OR MIT
/* npu-vhost-user as a program: its arguments, its socket, and one guest after another. */

#include <dirent.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "kselftest_harness.h"
#include "server.h"

static bool exits_saying(int code, const char *text, const char *const *args)
{
	struct server server;

	server_spawn(&server, args);
	return reap(server.pid) == code && server_said(&server, text);
}

#define EXITS_SAYING(code, text, ...) \
	exits_saying(code, text, (const char *[]){ __VA_ARGS__, NULL })

TEST(capabilities_are_printed_whatever_else_is_given)
{
	EXPECT_TRUE(EXITS_SAYING(0, "{ \"type\": \"gpio\"", "--print-capabilities"));
	EXPECT_TRUE(EXITS_SAYING(0, "{ \"type\": \"gpio\"", "--nonsense", "--print-capabilities"));
}

TEST(mistakes_in_the_arguments_are_named)
{
	char long_path[200] = {};

	memset(long_path, 'x', sizeof(long_path) - 1);
	EXPECT_TRUE(EXITS_SAYING(2, "either --socket-path or --fd", "--threads", "1"));
	EXPECT_TRUE(EXITS_SAYING(2, "either --socket-path or --fd", "--fd=3", "--socket-path=x"));
	EXPECT_TRUE(EXITS_SAYING(2, "--threads takes a number from 1", "--fd=3", "--threads=0"));
	EXPECT_TRUE(EXITS_SAYING(2, "not \"3x\"", "--fd=3x"));
	EXPECT_TRUE(EXITS_SAYING(2, "unexpected argument \"extra\"", "--fd=3", "extra"));
	EXPECT_TRUE(EXITS_SAYING(1, "--fd 1 is not an open UNIX stream socket", "--fd=1"));
	EXPECT_TRUE(EXITS_SAYING(1, "bytes long", "--socket-path", long_path));
}

TEST(a_file_in_the_sockets_place_is_left_alone)
{
	struct server server;

	server_prepare(&server);
	close(creat(server.path, 0600));
	EXPECT_TRUE(EXITS_SAYING(1, "is no socket: choose another", "--socket-path", server.path));
	EXPECT_EQ(0, unlink(server.path));
	EXPECT_EQ(0, rmdir(server.folder));
}

static int bound_socket(struct server *server)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	server_prepare(server);
	memcpy(address.sun_path, server->path, sizeof(server->path));
	MUST(fd >= 0 && !bind(fd, (const void *)&address, sizeof(address)));
	return fd;
}

static void spawn_with_fd(struct server *server, int fd)
{
	char option[32];

	snprintf(option, sizeof(option), "--fd=%d", fd);
	server_spawn(server, (const char *[]){ option, NULL });
	close(fd);
}

TEST(a_stale_socket_is_replaced)
{
	struct server server;

	close(bound_socket(&server));
	server_spawn(&server, (const char *[]){ "--socket-path", server.path, NULL });
	EXPECT_TRUE(server_serves(&server));
	EXPECT_EQ(0, server_stop(&server));
}

TEST(an_inherited_listener_serves_many_guests)
{
	struct server server;
	int fd = bound_socket(&server);

	ASSERT_EQ(0, listen(fd, 1));
	spawn_with_fd(&server, fd);
	EXPECT_TRUE(server_serves(&server));
	EXPECT_TRUE(server_serves(&server));
	unlink(server.path);
	EXPECT_EQ(0, server_stop(&server));
}

TEST(an_inherited_connection_ends_the_program_when_it_closes)
{
	struct vmm vmm;
	struct server server;
	int fds[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	fcntl(fds[0], F_SETFD, FD_CLOEXEC);
	spawn_with_fd(&server, fds[1]);
	guest_boot(&vmm, fds[0]);
	EXPECT_TRUE(guest_works(&vmm));
	vmm_fini(&vmm);
	EXPECT_EQ(0, reap(server.pid));
}

FIXTURE(served)
{
	struct server server;
	struct vmm vmm;
};

FIXTURE_SETUP(served)
{
	server_start(&self->server);
	guest_boot(&self->vmm, server_connect(&self->server));
}

FIXTURE_TEARDOWN(served)
{
	EXPECT_EQ(0, server_stop(&self->server));
}

TEST_F(served, sigterm_ends_it_cleanly_in_the_middle_of_a_job)
{
	guest_hog(&self->vmm, 2);
	EXPECT_TRUE(guest_hog_writes(&self->vmm, PATIENCE_MS));
}

TEST_F(served, a_second_program_on_the_socket_is_refused_and_disturbs_nobody)
{
	EXPECT_TRUE(EXITS_SAYING(1, "is in use: stop the program that listens there",
				 "--socket-path", self->server.path));
	EXPECT_TRUE(guest_works(&self->vmm));
	vmm_fini(&self->vmm);
	EXPECT_TRUE(server_serves(&self->server));
}

TEST_F(served, a_second_guest_is_turned_away_with_the_cure)
{
	struct vmm second;

	vmm_init(&second, server_connect(&self->server));
	EXPECT_EQ(-1, message_receive(&second, 0, NULL, 0));
	EXPECT_TRUE(server_said(&self->server, "start one npu-vhost-user for each device"));
	EXPECT_TRUE(guest_works(&self->vmm));
}

TEST_F(served, guest_after_guest_leaves_nothing_behind)
{
	struct buffer scattered = body_buffer(DATA, PAGE);
	unsigned int holdings = server_holdings(&self->server);

	scattered.runs[scattered.args.nr_runs++] = (struct npu_virtio_run){ HIGH_RAM, PAGE };
	for (int i = 0; i < 20; i++) {
		struct submit hang = body_submit(FIRST, 2);

		hang.args.fault = NPU_FAULT_HANG;
		ASSERT_EQ(0, guest_buffer(&self->vmm, 2, scattered));
		guest_submit(&self->vmm, FIRST, hang);
		ring_drain(&self->vmm);
		vmm_fini(&self->vmm);
		guest_boot(&self->vmm, server_connect(&self->server));
		ASSERT_TRUE(guest_works(&self->vmm));
	}
	EXPECT_EQ(holdings, server_holdings(&self->server));
}

/* Times that any thread has been on a CPU, or -1 if one wants to be now. */
static int64_t turns(pid_t pid)
{
	struct dirent *entry;
	char text[4 * KIB];
	int64_t count = 0;
	DIR *dir;

	snprintf(text, sizeof(text), "/proc/%d/task", pid);
	dir = opendir(text);
	MUST(dir);
	while (count >= 0 && (entry = readdir(dir))) {
		long task = strtol(entry->d_name, NULL, 10);

		/* A sanitizer has a thread of its own. */
		if (read_text(text, sizeof(text), "/proc/%d/task/%ld/status", pid, task) <= 0 ||
		    (!strstr(text, "npu-worker") && task != pid))
			continue;
		count += (int64_t)(number_after(text, "\nvoluntary_ctxt_switches:") +
				   number_after(text, "nonvoluntary_ctxt_switches:"));
		if (!strstr(text, "(sleeping)"))
			count = -1;
	}
	closedir(dir);
	return count;
}

static bool sleeps(pid_t pid)
{
	int64_t before = turns(pid);

	usleep(1200 * 1000);
	return before > 0 && turns(pid) == before;
}

TEST_F(served, no_thread_wakes_while_the_guest_is_idle)
{
	ASSERT_TRUE(guest_works(&self->vmm));
	usleep(1100 * 1000);
	EXPECT_TRUE(EVENTUALLY(sleeps(self->server.pid)));
}

TEST_F(served, another_wire_version_is_refused_with_the_cure)
{
	struct npu_virtio_hello hello = { NPU_VIRTIO_VERSION + 1, 100 };

	EXPECT_EQ(EPROTONOSUPPORT,
		  request_call(&self->vmm, NPU_VIRTIO_HELLO, 0, &hello, sizeof(hello)));
	EXPECT_TRUE(server_said(&self->server, "use npu.ko and npu-vhost-user of one release"));
}

TEST_F(served, ram_that_shows_no_request_is_reported_as_unshared)
{
	vmm_fini(&self->vmm);
	vmm_init(&self->vmm, server_connect(&self->server));
	vmm_negotiate(&self->vmm);
	vmm_resume(&self->vmm, (uint16_t[]){ 0, 0 });
	EXPECT_TRUE(server_said(&self->server, "share=on"));
}

TEST_HARNESS_MAIN
