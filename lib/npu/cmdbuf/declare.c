// SPDX-License-Identifier: MIT
/* Declaring a virtual tensor. It gets its place in the workspace at its first use, like any other. */

#include "cmdbuf.h"

static const char call[] = "cmdbuf_declare";

static int declare(struct npu_cmdbuf *cmdbuf, u64 id, const struct npu_cmd_tensor *shape, u64 bytes)
{
	struct npu_symbol *symbol;

	if (cmdbuf->finalized)
		return npu_fail(-EINVAL, "%s: cmdbuf is already finalized", call);
	if (npu_symbol_find(cmdbuf, false, id) != NPU_NONE)
		return npu_fail(-EINVAL, "%s: id %llu is already in use", call, id);
	if (!npu_symbol_reserve(cmdbuf, 1))
		return npu_fail_memory(call);
	symbol = &cmdbuf->symbols.items[npu_symbol_add(cmdbuf, NPU_STORAGE_VIRTUAL, id, NULL)];
	symbol->first = NPU_NONE;
	symbol->bytes = bytes;
	symbol->shape = cmdbuf->shapes.count++;
	cmdbuf->shapes.items[symbol->shape] = *shape;
	return 0;
}

int npu_cmdbuf_declare(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *user)
{
	struct npu_cmd_tensor shape;
	struct npu_tensor tensor;
	u64 bytes;
	int ret;

	ret = npu_device_check_handle(call, "cmdbuf", NPU_DEVICE_OF(cmdbuf)) ?:
	      npu_struct_read(call, "tensor", user, &tensor) ?:
	      npu_tensor_translate(call, "tensor", &tensor, &shape, &bytes);
	if (ret || cmdbuf->check_only)
		return ret;
	if (tensor.storage != NPU_STORAGE_VIRTUAL || (tensor.flags & NPU_TENSOR_VIEW) ||
	    tensor.offset)
		return npu_fail(-EINVAL, "%s: tensor must be virtual, be no view, and have offset 0",
				call);
	pthread_mutex_lock(&cmdbuf->lock);
	ret = declare(cmdbuf, tensor.id, &shape, bytes);
	pthread_mutex_unlock(&cmdbuf->lock);
	return ret;
}
