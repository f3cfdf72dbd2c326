// SPDX-License-Identifier: MIT
/* Initialization, the device and contexts. A context only says that a thread has the device. */

#include <stdatomic.h>
#include <unistd.h>

#include "plan.h"

/* A context has no state, so all handles lead to this byte. Its address is the default context. */
static char default_context;
static __thread aclrtContext current;
static __thread bool has_set_device;
/* Calls of aclrtSetDevice() that no aclrtResetDevice() has matched. */
static atomic_int users;
static atomic_bool initialized, finalized;

aclError aclInit(const char *config)
{
	if (config && *config && access(config, R_OK))
		return acl_status(__func__, front_fail(-EFAULT, "cannot read %s: %m", config));
	if (atomic_exchange(&initialized, true))
		return acl_status(__func__, front_fail(ACL_ERROR_REPEAT_INITIALIZE,
						       "it has been called before"));
	finalized = false;
	return ACL_SUCCESS;
}

aclError aclFinalize(void)
{
	if (atomic_exchange(&finalized, true))
		return acl_status(__func__, front_fail(ACL_ERROR_REPEAT_FINALIZE,
						       "it has been called before"));
	initialized = false;
	return ACL_SUCCESS;
}

aclnnStatus aclnnInit(const char *config)
{
	return ACLNN_SUCCESS;
}

aclnnStatus aclnnFinalize(void)
{
	return ACLNN_SUCCESS;
}

/* Programs look the name up in a fixed list. This chip is one that has the NZ matmul. */
const char *aclrtGetSocName(void)
{
	return "Ascend910B3";
}

static int check_context(const void *context)
{
	if (context == &default_context ? users > 0 : !!front_handle_find(FRONT_CONTEXT, context))
		return 0;
	return front_fail(ACL_ERROR_RT_CONTEXT_NULL,
			  "no live context: call aclrtSetDevice() on this thread first");
}

/*
 * A thread that has set the device can go on working after the last reset, although it is told that
 * it has no context if it asks. llama.cpp remembers that it has set the device, and relies on this.
 */
int acl_need_context(void)
{
	return has_set_device && current == &default_context ? 0 : check_context(current);
}

static int open_device(int32_t number)
{
	struct npu_device *device;

	if (number)
		return front_fail(ACL_ERROR_RT_INVALID_DEVICEID,
				  "there is no device %d, only device 0", number);
	return front_device(&device);
}

aclError aclrtGetDeviceCount(uint32_t *count)
{
	int ret = FRONT_NEED(count) ?: open_device(0);

	if (count)
		*count = !ret;
	return acl_status(__func__, ret);
}

aclError aclrtGetDevice(int32_t *device)
{
	int ret = FRONT_NEED(device) ?: check_context(current);

	if (!ret)
		*device = 0;
	return acl_status(__func__, ret);
}

aclError aclrtSetDevice(int32_t device)
{
	int ret = open_device(device);

	if (!ret) {
		users++;
		has_set_device = true;
		current = &default_context;
	}
	return acl_status(__func__, ret);
}

aclError aclrtResetDevice(int32_t device)
{
	int ret = open_device(device), left = users;

	/* Count one user less, but not below zero. Only the last one resets the device. */
	while (!ret && left && !atomic_compare_exchange_weak(&users, &left, left - 1))
		;
	if (ret || left > 1)
		return acl_status(__func__, ret);
	ret = front_device_reset();
	/* The recordings would keep a lost device open. */
	acl_cache_clear();
	return acl_status(__func__, ret);
}

aclError aclrtSynchronizeDevice(void)
{
	return acl_status(__func__, acl_need_context() ?: front_device_sync());
}

aclError aclrtDeviceCanAccessPeer(int32_t *canAccess, int32_t device, int32_t peer)
{
	int ret = FRONT_NEED(canAccess) ?: open_device(device) ?: open_device(peer);

	if (!ret)
		*canAccess = 0;
	return acl_status(__func__, ret);
}

aclError aclrtDeviceEnablePeerAccess(int32_t peer, uint32_t flags)
{
	return acl_status(__func__, open_device(peer) ?:
			  front_fail(-EOPNOTSUPP, "device 0 is not its own peer"));
}

aclError aclrtCreateContext(aclrtContext *context, int32_t device)
{
	int ret = FRONT_NEED(context) ?: open_device(device) ?:
		  front_handle_add(FRONT_CONTEXT, &default_context, context);

	if (!ret)
		current = *context;
	return acl_status(__func__, ret);
}

aclError aclrtDestroyContext(aclrtContext context)
{
	if (!front_handle_take(FRONT_CONTEXT, context))
		return acl_status(__func__,
				  front_fail(ACL_ERROR_RT_CONTEXT_NULL,
					     "it is no live context from aclrtCreateContext()"));
	if (current == context)
		current = &default_context;
	return ACL_SUCCESS;
}

aclError aclrtSetCurrentContext(aclrtContext context)
{
	int ret = check_context(context);

	if (!ret)
		current = context;
	return acl_status(__func__, ret);
}

aclError aclrtGetCurrentContext(aclrtContext *context)
{
	int ret = FRONT_NEED(context) ?: check_context(current);

	if (!ret)
		*context = current;
	return acl_status(__func__, ret);
}
