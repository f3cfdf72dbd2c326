// SPDX-License-Identifier: MIT

#include "cmdbuf.h"
#include "outline.h"
#include "trace_stamps.h"

#define FIRST_ROOM	2048
#define MAX_SPARE	(1U << 20)

/* Memory that was just used is mapped and cached, which fresh memory from malloc() often is not. */
static void take_spare(struct npu_cmdbuf *cmdbuf)
{
	struct npu_device *device = cmdbuf->device;

	pthread_mutex_lock(&device->lock);
	cmdbuf->commands.items = device->spare;
	cmdbuf->commands.room = device->spare_size;
	device->spare = NULL;
	device->spare_size = 0;
	pthread_mutex_unlock(&device->lock);
}

static void give_spare(struct npu_device *device, void *memory, size_t size)
{
	pthread_mutex_lock(&device->lock);
	if (size > device->spare_size && size <= MAX_SPARE) {
		void *smaller = device->spare;

		device->spare = memory;
		device->spare_size = size;
		memory = smaller;
	}
	pthread_mutex_unlock(&device->lock);
	free(memory);
}

/* A small command buffer must not sit on a large spare. */
static void trim(struct npu_cmdbuf *cmdbuf)
{
	size_t size = npu_max(cmdbuf->commands.count, 1);
	u8 *copy;

	if (cmdbuf->commands.room <= 4 * size + FIRST_ROOM)
		return;
	copy = malloc(size);
	if (!copy)
		return;
	memcpy(copy, cmdbuf->commands.items, cmdbuf->commands.count);
	give_spare(cmdbuf->device, cmdbuf->commands.items, cmdbuf->commands.room);
	cmdbuf->commands.items = copy;
	cmdbuf->commands.room = size;
}

int npu_cmdbuf_create(struct npu_device *device, uint32_t flags, struct npu_cmdbuf **out)
{
	static const char call[] = "cmdbuf_create";
	struct npu_cmdbuf *cmdbuf;
	int ret;

	if (!out)
		return npu_fail_null(call, "cmdbuf");
	*out = NULL;
	ret = npu_device_check(call, "device", device);
	if (ret)
		return ret;
	if (flags & ~NPU_CMDBUF_CHECK_ONLY)
		return npu_fail_flags(call, flags);
	cmdbuf = calloc(1, sizeof(*cmdbuf));
	if (!cmdbuf)
		return npu_fail_memory(call);
	cmdbuf->device = device;
	cmdbuf->refs = 1;
	cmdbuf->check_only = flags & NPU_CMDBUF_CHECK_ONLY;
	pthread_mutex_init(&cmdbuf->lock, NULL);
	npu_ref_get(&device->refs);

	if (!cmdbuf->check_only) {
		take_spare(cmdbuf);
		if (!npu_array_reserve(&cmdbuf->commands, FIRST_ROOM) ||
		    !npu_symbol_reserve(cmdbuf, NPU_FIRST_SLOT + 4)) {
			npu_cmdbuf_put(cmdbuf);
			return npu_fail_memory(call);
		}
		memset(cmdbuf->needs.items, 0, NPU_FIRST_SLOT * sizeof(*cmdbuf->needs.items));
		memset(cmdbuf->slots.items, 0, NPU_FIRST_SLOT * sizeof(*cmdbuf->slots.items));
		cmdbuf->needs.count = NPU_FIRST_SLOT;
		cmdbuf->slots.count = NPU_FIRST_SLOT;
	}
	*out = cmdbuf;
	return 0;
}

void npu_cmdbuf_put(struct npu_cmdbuf *cmdbuf)
{
	struct npu_device *device = NPU_DEVICE_OF(cmdbuf);

	if (!cmdbuf || !npu_ref_put(&cmdbuf->refs))
		return;
	if (cmdbuf->finalized)
		device->transport->cmdbuf_destroy(cmdbuf);
	npu_symbol_truncate(cmdbuf, 0);
	give_spare(device, cmdbuf->commands.items, cmdbuf->commands.room);
	free(cmdbuf->labels.items);
	free(cmdbuf->label_texts.items);
	free(cmdbuf->symbols.items);
	free(cmdbuf->buckets);
	free(cmdbuf->shapes.items);
	free(cmdbuf->slots.items);
	free(cmdbuf->needs.items);
	free(cmdbuf->fixups.items);
	free(cmdbuf->accesses.items);
	free(cmdbuf->pairs.items);
	free(cmdbuf->traced);
	free(cmdbuf->probed);
	free(cmdbuf->probes);
	npu_outline_put(cmdbuf->outline);
	pthread_mutex_destroy(&cmdbuf->lock);
	free(cmdbuf);
	npu_device_put(device);
}

void npu_cmdbuf_release(struct npu_cmdbuf *cmdbuf)
{
	if (cmdbuf && !npu_device_inherited(cmdbuf->device))
		npu_cmdbuf_put(cmdbuf);
}

static int hand_over(const char *call, struct npu_cmdbuf *cmdbuf)
{
	struct npu_device *device = cmdbuf->device;
	char reason[192] = "";
	int ret = device->transport->cmdbuf_create(cmdbuf, reason, sizeof(reason));

	/* Jobs in flight may be all that keeps released command buffers counted. */
	if (ret == -ENOSPC) {
		device->drain(device);
		ret = device->transport->cmdbuf_create(cmdbuf, reason, sizeof(reason));
	}
	if (ret == -ENOSPC)
		return npu_fail(ret,
				"%s: the device handle has its limit of %u command buffers, or of %llu bytes in them",
				call, device->info.max_cmdbufs, (u64)device->info.max_cmd_bytes);
	if (ret && *reason)
		return npu_fail(ret, "%s: the device refused %s", call, reason);
	return ret ? npu_device_fail(device, call, ret) : 0;
}

static int finalize(const char *call, struct npu_cmdbuf *cmdbuf)
{
	struct npu_program *program = &cmdbuf->program;
	int ret;

	if (cmdbuf->check_only)
		return npu_fail(-EINVAL, "%s: cmdbuf was created with NPU_CMDBUF_CHECK_ONLY", call);
	if (cmdbuf->finalized)
		return npu_fail(-EINVAL, "%s: cmdbuf is already finalized", call);
	if (!npu_workspace_place(cmdbuf))
		return npu_fail_memory(call);
	if (cmdbuf->needs.items[NPU_WORKSPACE_SLOT].bytes > NPU_LIMIT_EXTENT)
		return npu_fail(-E2BIG, "%s: the virtual tensors need more than 2^48 bytes", call);
	trim(cmdbuf);
	program->commands = cmdbuf->commands.items;
	program->size = cmdbuf->commands.count;
	program->nr_commands = cmdbuf->nr_commands;
	program->slots = cmdbuf->needs.items;
	program->nr_slots = cmdbuf->needs.count;
	/* An earlier finalize may have failed after it made one. */
	npu_outline_put(cmdbuf->outline);
	cmdbuf->outline = npu_outline_create(cmdbuf);
	if (!cmdbuf->outline || !npu_trace_add_stamps(cmdbuf))
		return npu_fail_memory(call);
	if (cmdbuf->device->hooks && !cmdbuf->device->hooks->cmdbuf_finalizing(cmdbuf))
		return npu_fail_memory(call);
	ret = hand_over(call, cmdbuf);
	if (!ret)
		cmdbuf->finalized = true;
	return ret;
}

int npu_cmdbuf_finalize(struct npu_cmdbuf *cmdbuf)
{
	static const char call[] = "cmdbuf_finalize";
	int ret = npu_device_check(call, "cmdbuf", NPU_DEVICE_OF(cmdbuf));

	if (ret)
		return ret;
	pthread_mutex_lock(&cmdbuf->lock);
	ret = finalize(call, cmdbuf);
	pthread_mutex_unlock(&cmdbuf->lock);
	return ret;
}

int npu_cmdbuf_workspace_size(struct npu_cmdbuf *cmdbuf, uint64_t *bytes)
{
	static const char call[] = "cmdbuf_workspace_size";
	int ret = npu_device_check_handle(call, "cmdbuf", NPU_DEVICE_OF(cmdbuf));

	if (ret)
		return ret;
	if (!bytes)
		return npu_fail_null(call, "bytes");
	if (!cmdbuf->finalized)
		return npu_fail(-EINVAL, "%s: cmdbuf is not finalized", call);
	*bytes = cmdbuf->needs.items[NPU_WORKSPACE_SLOT].bytes;
	return 0;
}
