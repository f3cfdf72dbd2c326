// SPDX-License-Identifier: MIT
/* A device handle's lifetime, and the checks with which every call starts. */

#include "config.h"
#include "device.h"
#include "fork.h"
#include "user_struct.h"

bool npu_device_inherited(const struct npu_device *device)
{
	return device->fork_count != npu_fork_count();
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
	if (error == -EPERM)
		return npu_fail(error, "%s: %s: %s; a staged fault needs npu.ko's faults=Y",
				call, device->name, strerror(EPERM));
	if (error != -ENODEV)
		return npu_fail(error, "%s: %s: %s", call, device->name, strerror(-error));
	device->lost = true;
	return npu_fail(error, "%s: the device is lost; release its handles and open it again",
			call);
}

struct npu_device *npu_device_alloc(void)
{
	struct npu_device *device = calloc(1, sizeof(*device));

	if (!device)
		return NULL;
	device->refs = 1;
	device->fork_count = npu_fork_count();
	pthread_mutex_init(&device->reset_lock, NULL);
	pthread_mutex_init(&device->pending_lock, NULL);
	pthread_mutex_init(&device->lock, NULL);
	TAILQ_INIT(&device->pending_streams);
	TAILQ_INIT(&device->streams);
	return device;
}

void npu_device_free(struct npu_device *device)
{
	pthread_mutex_destroy(&device->reset_lock);
	pthread_mutex_destroy(&device->pending_lock);
	pthread_mutex_destroy(&device->lock);
	free(device->spare);
	free(device->name);
	free(device);
}

static void close_and_free(struct npu_device *device)
{
	npu_defer_cancel();
	device->close(device);
	npu_device_free(device);
}

void npu_device_put(struct npu_device *device)
{
	if (npu_ref_put(&device->refs))
		close_and_free(device);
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

	npu_defer_cancel();
	if (ret)
		return ret;
	ret = device->transport->memory_used(device, &used);
	if (ret)
		return npu_device_fail(device, call, ret);
	ours = device->info;
	ours.submit = device->submit;
	ours.memory_used = device->memory_limit ? device->memory_charged : used;
	return npu_struct_write(call, "info", info, &ours);
}

const char *npu_version(void)
{
	return PACKAGE_VERSION;
}
