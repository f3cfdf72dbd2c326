// SPDX-License-Identifier: MIT
/* npu-vhost-user: the NPU as a vhost-user back end. */

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "config.h"
#include "log.h"
#include "pool/pool.h"
#include "session.h"
#include "socket.h"

#define EXIT_USAGE		2
#define DEFAULT_MAP_COUNT	65530
/* Mappings left for the program itself: libraries, stacks, the heap and guest RAM. */
#define OWN_MAPPINGS		4096
/* Blocks up to the largest command buffer come from the heap, and so take no mapping. */
#define HEAP_BLOCK		(2 * NPU_LIMIT_CMDBUF_SIZE)

enum { FD_SIGNALS = NPU_SESSION_FDS, FD_LISTENER, NR_FDS };

struct vhost_options {
	const char *path;
	int fd;
	u32 threads;
	u32 max_runs;
};

static const char usage[] =
	"Usage: npu-vhost-user --socket-path PATH | --fd N [OPTION]...\n"
	"Serve the software NPU to one virtual machine after another.\n"
	"\n"
	"  --socket-path PATH    listen on this UNIX socket\n"
	"  --fd N                use this listening or connected socket\n"
	"  --threads N           compute on N threads (default: NPU_THREADS, or every CPU)\n"
	"  --max-mappings N      map at most N runs of guest pages\n"
	"                        (default: what vm.max_map_count allows)\n"
	"  --print-capabilities  describe the back end as JSON, and exit\n"
	"  --help, --version\n";

static u32 parse_number(const char *option, long least, long most)
{
	char *end;
	long value = strtol(optarg, &end, 10);

	if (end == optarg || *end || value < least || value > most) {
		npu_vhost_log("--%s takes a number from %ld to %ld, not \"%s\"", option, least,
			      most,
			      optarg);
		exit(EXIT_USAGE);
	}
	return value;
}

static u32 mappings_allowed(void)
{
	FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
	u64 count = DEFAULT_MAP_COUNT;
	char text[32];

	if (file && fgets(text, sizeof(text), file))
		count = strtoull(text, NULL, 10);
	if (file)
		fclose(file);
	/* More runs than one request can list would be of no use. */
	return npu_min(count - npu_min(count, OWN_MAPPINGS),
		       NPU_LIMIT_CMDBUF_SIZE / sizeof(struct npu_virtio_run));
}

static void parse_options(int argc, char **argv, struct vhost_options *options)
{
	static const struct option known[] = {
		{ "socket-path", required_argument, NULL, 's' },
		{ "fd", required_argument, NULL, 'f' },
		{ "threads", required_argument, NULL, 't' },
		{ "max-mappings", required_argument, NULL, 'm' },
		{ "print-capabilities", no_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{},
	};
	int option;

	/* The vhost-user conventions say that this option overrides all other arguments. */
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--print-capabilities")) {
			argv[1] = argv[i];
			break;
		}
	}
	*options = (struct vhost_options){ .fd = -1, .max_runs = mappings_allowed() };
	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1) {
		switch (option) {
		case 's':
			options->path = optarg;
			break;
		case 'f':
			options->fd = (int)parse_number("fd", 0, INT_MAX);
			break;
		case 't':
			options->threads = parse_number("threads", 1, NPU_POOL_MAX_THREADS);
			break;
		case 'm':
			options->max_runs = parse_number("max-mappings", 0, mappings_allowed());
			break;
		case 'c':
			puts("{ \"type\": \"gpio\", \"features\": [] }");
			exit(EXIT_SUCCESS);
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		case 'V':
			printf("npu-vhost-user %s (wire version %d)\n", PACKAGE_VERSION,
			       NPU_VIRTIO_VERSION);
			exit(EXIT_SUCCESS);
		default:
			npu_vhost_log("try --help");
			exit(EXIT_USAGE);
		}
	}
	if (optind < argc) {
		npu_vhost_log("unexpected argument \"%s\"; try --help", argv[optind]);
		exit(EXIT_USAGE);
	}
	if (options->path ? options->fd >= 0 : options->fd < 0) {
		npu_vhost_log("give either --socket-path or --fd; try --help");
		exit(EXIT_USAGE);
	}
}

static int socket_option(int fd, int name)
{
	socklen_t size = sizeof(int);
	int value;

	return getsockopt(fd, SOL_SOCKET, name, &value, &size) ? -1 : value;
}

static int open_socket(const struct vhost_options *options)
{
	if (options->path)
		return npu_vhost_socket_listen(options->path);
	if (socket_option(options->fd, SO_DOMAIN) != AF_UNIX ||
	    socket_option(options->fd, SO_TYPE) != SOCK_STREAM)
		return npu_vhost_fail(ENOTSOCK, "--fd %d is not an open UNIX stream socket",
				      options->fd);
	return options->fd;
}

static int open_signals(void)
{
	sigset_t signals;
	int fd;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	return fd < 0 ? npu_vhost_fail(EIO, "cannot wait for signals: %s", strerror(errno)) : fd;
}

static bool has_left(int socket)
{
	struct pollfd fd = { .fd = socket, .events = POLLRDHUP };

	return poll(&fd, 1, 0) == 1;
}

/* A second VMM is turned away at once: left in the backlog, it would hang without a word. */
static void admit(struct npu_vhost_session *session, int listener)
{
	int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (socket < 0)
		return;
	if (session->socket >= 0 && !has_left(session->socket)) {
		npu_vhost_log("the socket is in use by another guest: %s",
			      "start one npu-vhost-user for each device");
		close(socket);
		return;
	}
	npu_vhost_session_close(session);
	npu_vhost_session_open(session, socket);
}

/* Run until a signal comes or, without a listener, until the only VMM has gone. */
static int serve(struct npu_vhost_session *session, int signals, int listener)
{
	struct pollfd fds[NR_FDS] = {
		[FD_SIGNALS] = { .fd = signals, .events = POLLIN },
		[FD_LISTENER] = { .fd = listener, .events = POLLIN },
	};

	for (;;) {
		int ret;

		if (poll(fds, NR_FDS, npu_vhost_session_prepare(session, fds)) < 0) {
			if (errno == EINTR)
				continue;
			return npu_vhost_fail(EIO, "cannot poll: %s", strerror(errno));
		}
		if (fds[FD_SIGNALS].revents)
			return 0;
		ret = npu_vhost_session_dispatch(session, fds);
		if (ret && listener < 0)
			return ret == -ECONNRESET ? 0 : ret;
		if (fds[FD_LISTENER].revents)
			admit(session, listener);
	}
}

int main(int argc, char **argv)
{
	struct npu_vhost_session session;
	struct vhost_options options;
	int signals, socket, ret;

	parse_options(argc, argv, &options);
	if (getpagesize() != NPU_VIRTIO_PAGE_SIZE) {
		npu_vhost_log("this host's pages of %d bytes cannot map a guest's pages of %d",
			      getpagesize(), NPU_VIRTIO_PAGE_SIZE);
		return EXIT_FAILURE;
	}
	mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK);
	mallopt(M_TRIM_THRESHOLD, HEAP_BLOCK);
	signals = open_signals();
	if (signals < 0)
		return EXIT_FAILURE;
	socket = open_socket(&options);
	if (socket < 0)
		return EXIT_FAILURE;

	ret = npu_vhost_session_init(&session, options.threads, options.max_runs) ? 0 : -ENOMEM;
	if (!ret) {
		bool listening = socket_option(socket, SO_ACCEPTCONN) == 1;

		fcntl(socket, F_SETFL, O_NONBLOCK);
		if (!listening)
			npu_vhost_session_open(&session, socket);
		ret = serve(&session, signals, listening ? socket : -1);
		npu_vhost_session_fini(&session);
	}
	if (options.path)
		unlink(options.path);
	return ret ? EXIT_FAILURE : EXIT_SUCCESS;
}
