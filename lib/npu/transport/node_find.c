// SPDX-License-Identifier: MIT
/* Finding the driver's nodes. drmGetDevice2() fails on accel nodes, so their folder is scanned. */

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>
#include <xf86drm.h>

#include "node.h"

#define NODE_FOLDER	"/dev/accel"

/* In the order of preference. Without KVM, the kernel's threads are hundreds of times slower. */
enum node_kind {
	NODE_VHOST_USER,
	NODE_OTHER,
	NODE_FOREIGN,
};

bool npu_node_is_ours(int fd)
{
	drmVersionPtr version = drmGetVersion(fd);
	bool ours = version && version->name && !strcmp(version->name, DRM_NPU_DRIVER_NAME);

	drmFreeVersion(version);
	return ours;
}

/* A node of ours that cannot be opened must be reported, and another driver's must not. */
static enum node_kind kind_by_sysfs(const char *name)
{
	char link[128], module[256];
	ssize_t length;

	snprintf(link, sizeof(link), "/sys/class/accel/%.32s/device/driver/module", name);
	length = readlink(link, module, sizeof(module) - 1);
	if (length < 0)
		return NODE_OTHER;
	module[length] = '\0';
	return strcmp(basename(module), DRM_NPU_DRIVER_NAME) ? NODE_FOREIGN : NODE_OTHER;
}

static enum node_kind kind_of(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	struct drm_npu_query query = {};
	enum node_kind kind = NODE_OTHER;

	if (fd < 0)
		return kind_by_sysfs(basename(path));
	if (!npu_node_is_ours(fd))
		kind = NODE_FOREIGN;
	else if (!drmIoctl(fd, DRM_IOCTL_NPU_QUERY, &query) &&
		 query.backend == DRM_NPU_BACKEND_VIRTIO)
		kind = NODE_VHOST_USER;
	close(fd);
	return kind;
}

static int is_node(const struct dirent *entry)
{
	return !fnmatch("accel[0-9]*", entry->d_name, 0);
}

bool npu_node_find(u32 *index, char *path, size_t path_size)
{
	struct dirent **entries;
	int count = scandir(NODE_FOLDER, &entries, is_node, versionsort);
	bool found = false;

	if (count < 0)
		return false;
	for (enum node_kind kind = 0; kind < NODE_FOREIGN; kind++) {
		for (int i = 0; i < count && !found; i++) {
			snprintf(path, path_size, NODE_FOLDER "/%s", entries[i]->d_name);
			if (kind_of(path) != kind)
				continue;
			if (*index)
				--*index;
			else
				found = true;
		}
	}
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return found;
}
