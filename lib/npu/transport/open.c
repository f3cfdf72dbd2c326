// SPDX-License-Identifier: MIT
/* Listing the devices, and opening one with the transport that its name calls for. */

#include "embedded.h"
#include "node.h"
#include "npu/core/fault.h"
#include "npu/core/number.h"
#include "npu/sanitize/sanitize.h"
#include "npu/stream/trace_job.h"
#include "npu/stream/wait.h"

#define EMBEDDED	"embedded"
#define NODE_PATH_SIZE	64

int npu_device_list(uint32_t index, char *name, size_t name_size)
{
	char path[NODE_PATH_SIZE];
	const char *found = path;
	u32 left = index;

	npu_defer_cancel();
	if (!name)
		return npu_fail_null("device_list", "name");
	if (!npu_node_find(&left, path, sizeof(path))) {
		if (left)
			return npu_fail(-ENOENT, "device_list: index is %u, but the last is %u",
					index, index - left);
		found = EMBEDDED;
	}
	if (strlen(found) >= name_size)
		return npu_fail(-EINVAL, "device_list: name_size is %zu, but \"%s\" needs %zu",
				name_size, found, strlen(found) + 1);
	memcpy(name, found, strlen(found) + 1);
	return 0;
}

static char *choose_name(const char *name)
{
	char path[NODE_PATH_SIZE];
	u32 first = 0;

	if (name)
		return strdup(name);
	name = secure_getenv("NPU_DEVICE");
	if (name && *name)
		return strdup(name);
	return strdup(npu_node_find(&first, path, sizeof(path)) ? path : EMBEDDED);
}

static int choose_timeout(u32 *timeout_ms)
{
	const char *text = secure_getenv("NPU_TIMEOUT_MS"), *at = text;
	u64 value;

	if (*timeout_ms || !text || !*text)
		return 0;
	if (!npu_parse_number(&at, UINT32_MAX, &value) || *at || !value)
		return npu_fail(-EINVAL,
				"device_open: NPU_TIMEOUT_MS is \"%s\", not a number from 1 to %u",
				text, UINT32_MAX);
	*timeout_ms = value;
	return 0;
}

static u32 shorten(u32 ms, u32 wanted)
{
	return wanted && wanted < ms ? wanted : ms;
}

static void close_device(struct npu_device *device)
{
	npu_trace_remove_device(device);
	device->transport->close(device);
}

static int open_device(struct npu_device *device, const struct npu_device_options *options)
{
	struct npu_device_info *info = &device->info;
	u32 timeout_ms = options->timeout_ms;
	int ret = choose_timeout(&timeout_ms);

	if (!ret)
		ret = npu_fault_load("device_open");
	if (!ret)
		ret = npu_sanitizer_attach(device);
	if (ret)
		return ret;
	device->name = choose_name(options->name);
	if (!device->name)
		return npu_fail_memory("device_open");
	device->transport = strcmp(device->name, EMBEDDED) ? &npu_node_transport :
							      &npu_embedded_transport;
	device->cmdset = npu_cmdset_built();
	ret = device->transport->open(device, options->threads);
	if (ret)
		return ret;

	info->name = device->name;
	info->timeout_ms = shorten(info->timeout_ms, timeout_ms);
	info->deadline_ms = shorten(info->deadline_ms, options->deadline_ms);
	info->max_slots -= NPU_FIRST_SLOT;
	device->memory_limit = options->memory_limit;
	if (device->memory_limit)
		info->memory_total = npu_min(info->memory_total, device->memory_limit);
	ret = npu_trace_add_device(device);
	if (ret)
		device->transport->close(device);
	return ret;
}

int npu_device_open(const struct npu_device_options *user, struct npu_device **out)
{
	struct npu_device_options options = {};
	struct npu_device *device;
	int ret;

	npu_defer_cancel();
	if (!out)
		return npu_fail_null("device_open", "device");
	*out = NULL;
	ret = user ? npu_struct_read("device_open", "options", user, &options) : 0;
	if (ret)
		return ret;
	device = npu_device_alloc();
	if (!device)
		return npu_fail_memory("device_open");
	device->drain = npu_device_drain;
	device->trim = npu_device_trim;
	device->close = close_device;

	ret = open_device(device, &options);
	if (ret)
		npu_device_free(device);
	else
		*out = device;
	return ret;
}
