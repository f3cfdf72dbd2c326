// SPDX-License-Identifier: MIT

#include <stdio.h>

#include "npu/cmdbuf/cmdbuf.h"
#include "fault.h"
#include "npu/stream/stream.h"
#include "npu/stream/trace.h"

#define EMBEDDED	"embedded"
#define NODE_PATH_SIZE	64

/* Written only in a new child, which has one thread. */
static u32 fork_count;

static void count_fork(void)
{
	fork_count++;
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, count_fork);
}

bool npu_device_inherited(const struct npu_device *device)
{
	return device->fork_count != fork_count;
}

int npu_device_check_handle(const char *call, const char *name, const struct npu_device *device)
{
	if (!device)
		return npu_fail_null(call, name);
	if (npu_device_inherited(device))
		return npu_fail(-EBADF, "%s: %s was inherited through fork(); open the device anew",
				call, name);
	return 0;
}

int npu_device_check(const char *call, const char *name, struct npu_device *device)
{
	int ret = npu_device_check_handle(call, name, device);

	return !ret && device->lost ? npu_device_fail(device, call, -ENODEV) : ret;
}

int npu_device_fail(struct npu_device *device, const char *call, int error)
{
	if (error != -ENODEV)
		return npu_fail(error, "%s: %s: %s", call, device->name, strerror(-error));
	device->lost = true;
	return npu_fail(error, "%s: the device is lost; release its handles and open it again",
			call);
}

int npu_device_list(uint32_t index, char *name, size_t name_size)
{
	char path[NODE_PATH_SIZE];
	const char *found = path;
	u32 left = index;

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

static void free_device(struct npu_device *device)
{
	pthread_mutex_destroy(&device->reset_lock);
	pthread_mutex_destroy(&device->pending_lock);
	pthread_mutex_destroy(&device->lock);
	free(device->spare);
	free(device->name);
	free(device);
}

static int open_device(struct npu_device *device, const struct npu_device_options *options)
{
	struct npu_device_info *info = &device->info;
	u32 timeout_ms = options->timeout_ms;
	int ret = choose_timeout(&timeout_ms);

	if (!ret)
		ret = npu_fault_load("device_open");
	if (ret)
		return ret;
	device->name = choose_name(options->name);
	if (!device->name)
		return npu_fail_memory("device_open");
	device->transport = strcmp(device->name, EMBEDDED) ? &npu_node_transport :
							      &npu_embedded_transport;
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

int npu_device_open(const struct npu_device_options *options, struct npu_device **out)
{
	static const struct npu_device_options defaults = { .size = sizeof(defaults) };
	struct npu_device *device;
	int ret;

	if (!out)
		return npu_fail_null("device_open", "device");
	*out = NULL;
	if (!options)
		options = &defaults;
	ret = npu_struct_check("device_open", "options", options, sizeof(*options));
	if (ret)
		return ret;
	device = calloc(1, sizeof(*device));
	if (!device)
		return npu_fail_memory("device_open");
	device->refs = 1;
	device->fork_count = fork_count;
	pthread_mutex_init(&device->reset_lock, NULL);
	pthread_mutex_init(&device->pending_lock, NULL);
	pthread_mutex_init(&device->lock, NULL);
	TAILQ_INIT(&device->pending);
	TAILQ_INIT(&device->streams);

	ret = open_device(device, options);
	if (ret)
		free_device(device);
	else
		*out = device;
	return ret;
}

void npu_device_put(struct npu_device *device)
{
	if (!npu_ref_put(&device->refs))
		return;
	npu_trace_remove_device(device);
	device->transport->close(device);
	free_device(device);
}

void npu_device_release(struct npu_device *device)
{
	if (device && !npu_device_inherited(device))
		npu_device_put(device);
}

int npu_device_get_info(struct npu_device *device, struct npu_device_info *info)
{
	static const char call[] = "device_get_info";
	struct npu_device_info ours;
	int ret = npu_device_check(call, "device", device);
	u64 used;

	if (ret)
		return ret;
	ret = device->transport->memory_used(device, &used);
	if (ret)
		return npu_device_fail(device, call, ret);
	ours = device->info;
	ours.submit = device->submit;
	ours.memory_used = device->memory_limit ? device->memory_charged : used;
	return npu_struct_write(call, "info", info, &ours, sizeof(ours));
}

/* Wait for the present end of every stream. With @call, report the first failure. */
static int wait_for_streams(struct npu_device *device, const char *call)
{
	struct npu_stream *stream;
	struct npu_point *points;
	u32 count = 0;
	int ret = 0;

	pthread_mutex_lock(&device->lock);
	points = calloc(device->nr_streams + 1, sizeof(*points));
	for (stream = TAILQ_FIRST(&device->streams); stream && points;
	     stream = TAILQ_NEXT(stream, link))
		npu_point_get_locked(&points[count++], stream);
	pthread_mutex_unlock(&device->lock);
	if (!points)
		return call ? npu_fail_memory(call) : -ENOMEM;

	for (u32 i = 0; i < count; i++) {
		if (call && !ret)
			ret = npu_point_wait(call, &points[i], NPU_FOREVER);
		else
			npu_stream_reach(points[i].stream, points[i].seq, NPU_SCHED_NEVER);
		npu_point_put(&points[i]);
	}
	npu_pending_settle(device);
	free(points);
	return ret;
}

void npu_device_drain(struct npu_device *device)
{
	wait_for_streams(device, NULL);
}

int npu_device_sync(struct npu_device *device)
{
	int ret = npu_device_check_handle("device_sync", "device", device);

	if (!ret)
		ret = wait_for_streams(device, "device_sync");
	return ret ? ret : npu_device_check("device_sync", "device", device);
}
