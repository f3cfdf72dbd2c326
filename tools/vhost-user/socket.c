// SPDX-License-Identifier: MIT
/* The listening socket. */

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "log.h"
#include "socket.h"

static int remove_stale(const struct sockaddr_un *address)
{
	const char *path = address->sun_path;
	struct stat status;
	bool stale;
	int probe;

	if (lstat(path, &status))
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return npu_vhost_fail(EEXIST,
				      "%s exists and is no socket: choose another --socket-path",
				      path);
	/*
	 * Probe with a datagram socket, so that a live listener sees no connection. The kernel then
	 * answers EPROTOTYPE if there is a listener, and ECONNREFUSED if there is none.
	 */
	probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	stale = probe >= 0 && connect(probe, (const void *)address, sizeof(*address)) &&
		errno == ECONNREFUSED;
	if (probe >= 0)
		close(probe);
	if (!stale)
		return npu_vhost_fail(EADDRINUSE,
				      "%s is in use: stop the program that listens there, %s",
				      path, "or choose another --socket-path");
	unlink(path);
	return 0;
}

int npu_vhost_socket_listen(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd, ret;

	if (!*path || strlen(path) >= sizeof(address.sun_path))
		return npu_vhost_fail(ENAMETOOLONG, "--socket-path must be 1 to %zu bytes long",
				      sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, strlen(path));
	ret = remove_stale(&address);
	if (ret)
		return ret;
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && !bind(fd, (const void *)&address, sizeof(address)) && !listen(fd, SOMAXCONN))
		return fd;
	ret = errno;
	if (fd >= 0)
		close(fd);
	return npu_vhost_fail(ret, "cannot listen on %s: %s", path, strerror(ret));
}
