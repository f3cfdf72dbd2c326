// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Command buffers: copied, validated once, and immutable. */

#include <linux/slab.h>
#include <linux/uaccess.h>

#include "npu_cmdbuf.h"
#include "npu_device.h"
#include "npu_file.h"

static int npu_cmdbuf_charge(struct npu_file *nfile, u32 size)
{
	if (!npu_device_charge(nfile->ndev, &nfile->nr_cmdbufs, 1, NPU_LIMIT_CMDBUFS))
		return -ENOSPC;
	if (npu_device_charge(nfile->ndev, &nfile->cmd_bytes, size, NPU_LIMIT_CMD_BYTES))
		return 0;
	atomic64_dec(&nfile->nr_cmdbufs);
	return -ENOSPC;
}

static void npu_cmdbuf_free(struct npu_drm_cmdbuf *cmdbuf)
{
	struct npu_file *nfile = cmdbuf->nfile;

	atomic64_dec(&nfile->nr_cmdbufs);
	atomic64_sub(cmdbuf->base.program.size, &nfile->cmd_bytes);
	kvfree(cmdbuf->base.program.commands);
	kvfree(cmdbuf);
	npu_file_put(nfile);
}

static void npu_cmdbuf_release(struct kref *ref)
{
	struct npu_drm_cmdbuf *cmdbuf = container_of(ref, struct npu_drm_cmdbuf, ref);
	struct npu_backend *be = cmdbuf->nfile->ndev->be;

	be->ops->cmdbuf_destroy(be, &cmdbuf->base);
	npu_cmdbuf_free(cmdbuf);
}

void npu_cmdbuf_put(struct npu_drm_cmdbuf *cmdbuf)
{
	kref_put(&cmdbuf->ref, npu_cmdbuf_release);
}

struct npu_drm_cmdbuf *npu_cmdbuf_find(struct npu_file *nfile, u32 id)
{
	struct npu_drm_cmdbuf *cmdbuf;

	xa_lock(&nfile->cmdbufs);
	cmdbuf = xa_load(&nfile->cmdbufs, id);
	if (cmdbuf)
		kref_get(&cmdbuf->ref);
	xa_unlock(&nfile->cmdbufs);
	return cmdbuf;
}

static int npu_cmdbuf_validate(struct npu_file *nfile, struct npu_program *program,
			       struct drm_npu_cmdbuf_create *args)
{
	struct npu_refusal why;
	int ret = npu_program_validate(program, nfile->ndev->be->cmdset, &why);

	if (ret) {
		args->error_command = why.command;
		memset(args->reason, 0, sizeof(args->reason));
		npu_refusal_text(&why, NULL, args->reason, sizeof(args->reason));
	}
	return ret;
}

static int npu_cmdbuf_load(struct npu_drm_cmdbuf *cmdbuf, struct drm_npu_cmdbuf_create *args)
{
	void *commands = kvmalloc(args->size, NPU_GFP);
	int ret;

	if (!commands)
		return -ENOMEM;
	cmdbuf->base.program.commands = commands;
	if (copy_from_user(commands, u64_to_user_ptr(args->commands), args->size))
		return -EFAULT;
	ret = npu_cmdbuf_validate(cmdbuf->nfile, &cmdbuf->base.program, args);
	return ret ?: npu_device_construct(cmdbuf->nfile->ndev, cmdbuf_create, &cmdbuf->base);
}

int npu_cmdbuf_create_ioctl(struct npu_file *nfile, struct drm_npu_cmdbuf_create *args)
{
	struct npu_program program = { .size = args->size, .nr_slots = args->nr_slots };
	struct npu_drm_cmdbuf *cmdbuf;
	int ret;

	if (args->flags || args->pad)
		return -EINVAL;
	/*
	 * Let the validator refuse these sizes, so that the reason is in its words. It checks them
	 * before it reads any command.
	 */
	if (args->size > NPU_LIMIT_CMDBUF_SIZE || args->nr_slots > NPU_LIMIT_SLOTS)
		return npu_cmdbuf_validate(nfile, &program, args);

	cmdbuf = kvzalloc(struct_size(cmdbuf, slots, args->nr_slots), NPU_GFP);
	if (!cmdbuf)
		return -ENOMEM;
	ret = npu_cmdbuf_charge(nfile, args->size);
	if (ret) {
		kvfree(cmdbuf);
		return ret;
	}
	kref_init(&cmdbuf->ref);
	cmdbuf->nfile = npu_file_get(nfile);
	program.slots = cmdbuf->slots;
	cmdbuf->base.program = program;

	ret = npu_cmdbuf_load(cmdbuf, args);
	if (ret) {
		npu_cmdbuf_free(cmdbuf);
		return ret;
	}
	ret = xa_alloc_cyclic(&nfile->cmdbufs, &args->cmdbuf, cmdbuf, NPU_ID_LIMIT,
			      &nfile->next_cmdbuf_id, GFP_KERNEL_ACCOUNT);
	if (ret < 0) {
		npu_cmdbuf_put(cmdbuf);
		return ret;
	}
	return 0;
}

int npu_cmdbuf_destroy_ioctl(struct npu_file *nfile, struct drm_npu_cmdbuf_destroy *args)
{
	struct npu_drm_cmdbuf *cmdbuf;

	if (args->pad)
		return -EINVAL;
	cmdbuf = xa_erase(&nfile->cmdbufs, args->cmdbuf);
	if (!cmdbuf)
		return -ENOENT;
	npu_cmdbuf_put(cmdbuf);
	return 0;
}
