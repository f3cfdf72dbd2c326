// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Objects in the device, and two kinds of them: buffers and command buffers.
 *
 * Only a buffer's creation waits for the device, which alone knows what it can map. For all else
 * the driver keeps within the device's budgets by itself, and so needs no answer.
 */

#include <linux/mm.h>
#include <linux/slab.h>

#include "npu_virtio_priv.h"

struct npu_virtio_vcmdbuf {
	struct npu_virtio_object object;
	struct npu_virtio_cmdbuf args;
};

/* Give a zeroed object its id; -ENOSPC if there is none left. */
int npu_virtio_object_init(struct npu_virtio_object *object, u16 type, struct ida *ids, u32 max_id)
{
	int id = ida_alloc_range(ids, 1, max_id, GFP_KERNEL);

	if (id < 0)
		return id;
	INIT_LIST_HEAD(&object->link);
	INIT_LIST_HEAD(&object->msg.link);
	object->msg.type = type;
	object->msg.id = id;
	return 0;
}

/* The device learns of the object at the next flush of the outbox. */
void npu_virtio_object_add(struct npu_virtio *nv, struct npu_virtio_object *object)
{
	lockdep_assert_held(&nv->lock);
	list_add_tail(&object->link, &nv->objects);
	npu_virtio_outbox_post(nv, &object->msg);
}

/* Free the object, now or when the request @type is out. Its body is not read again. */
void npu_virtio_object_destroy(struct npu_virtio *nv, struct npu_virtio_object *object, u16 type,
			       struct ida *ids)
{
	struct npu_virtio_msg *msg = &object->msg;
	u32 id = msg->id;

	scoped_guard(spinlock_irq, &nv->lock) {
		list_del(&object->link);
		if (list_empty(&msg->link)) {
			memset(msg->body, 0, sizeof(msg->body));
			msg->type = type;
			msg->orphan = true;
			npu_virtio_outbox_post(nv, msg);
		} else {
			/* The device has seen none of it, or a part that it will drop. */
			list_del(&msg->link);
			kfree(object);
		}
	}
	/* Whoever gets this id next comes later in the outbox. */
	ida_free(ids, id);
}

/* Count the physical runs, and describe them too unless @runs is NULL. */
static u32 npu_virtio_mem_runs(const struct npu_mem *mem, struct npu_virtio_run *runs)
{
	unsigned long first = 0;
	u32 count = 0;

	for (unsigned long i = 1; i <= mem->nr_pages; i++) {
		if (i < mem->nr_pages &&
		    page_to_pfn(mem->pages[i]) == page_to_pfn(mem->pages[i - 1]) + 1)
			continue;
		if (runs) {
			runs[count].address = cpu_to_le64(PFN_PHYS(page_to_pfn(mem->pages[first])));
			runs[count].size = cpu_to_le64(PFN_PHYS(i - first));
		}
		count++;
		first = i;
	}
	return count;
}

static int npu_virtio_buf_create(struct npu_virtio *nv, struct npu_virtio_buf *buf)
{
	struct npu_virtio_msg *msg = &buf->object.msg;
	int ret;

	ret = npu_virtio_object_init(&buf->object, NPU_VIRTIO_BUFFER_CREATE, &nv->buffer_ids,
				     le32_to_cpu(nv->info.max_buffers));
	if (ret)
		return ret;
	msg->flags = NPU_VIRTIO_F_REPLY;
	ret = npu_virtio_call_make(nv, msg);
	msg->flags = 0;
	if (ret) {
		ida_free(&nv->buffer_ids, msg->id);
		if (ret == -EFAULT)
			dev_err_ratelimited(&nv->vdev->dev,
					    "a buffer's memory is not shared with the device\n");
		return ret == -ENODEV ? ret : -ENOMEM;
	}
	guard(spinlock_irq)(&nv->lock);
	list_add_tail(&buf->object.link, &nv->objects);
	return 0;
}

int npu_virtio_mem_register(struct npu_backend *be, struct npu_mem *mem)
{
	struct npu_virtio *nv = to_npu_virtio(be);
	u32 count = npu_virtio_mem_runs(mem, NULL);
	struct npu_virtio_run *runs;
	struct npu_virtio_buf *buf;
	int ret = -ENOMEM;

	if (count > 1 && count > le32_to_cpu(nv->info.max_runs))
		return -ENOMEM;
	buf = kzalloc(sizeof(*buf), GFP_KERNEL_ACCOUNT);
	runs = kvmalloc_array(count, sizeof(*runs), NPU_GFP);
	if (buf && runs) {
		npu_virtio_mem_runs(mem, runs);
		buf->mem = mem;
		buf->args.stride = cpu_to_le32(sizeof(*runs));
		buf->args.nr_runs = cpu_to_le32(count);
		buf->object.msg.body[0] = (struct kvec){ &buf->args, sizeof(buf->args) };
		buf->object.msg.body[1] = (struct kvec){ runs, count * sizeof(*runs) };
		ret = npu_virtio_buf_create(nv, buf);
	}
	if (ret) {
		kvfree(runs);
		kfree(buf);
		return ret;
	}
	mem->priv = buf;
	return 0;
}

/* Keep the pages that a dead device may still write, until it is reset. */
static bool npu_virtio_buf_quarantine(struct npu_virtio *nv, struct npu_virtio_buf *buf)
{
	guard(spinlock_irq)(&nv->lock);
	if (!buf->quarantined || nv->state != NPU_VIRTIO_DEAD)
		return false;
	npu_mem_get(buf->mem);
	list_move(&buf->object.link, &nv->quarantine);
	return true;
}

/* The device touches a buffer only for a job, so its pages may go before it hears of this. */
void npu_virtio_mem_unregister(struct npu_backend *be, struct npu_mem *mem)
{
	struct npu_virtio *nv = to_npu_virtio(be);
	struct npu_virtio_buf *buf = mem->priv;
	void *runs = buf->object.msg.body[1].iov_base;

	if (!npu_virtio_buf_quarantine(nv, buf))
		npu_virtio_object_destroy(nv, &buf->object, NPU_VIRTIO_BUFFER_DESTROY,
					  &nv->buffer_ids);
	kvfree(runs);
}

/* Free the quarantined pages. The device has been reset, so the list cannot grow meanwhile. */
void npu_virtio_mem_end_quarantine(struct npu_virtio *nv)
{
	struct npu_virtio_buf *buf, *next;

	list_for_each_entry_safe(buf, next, &nv->quarantine, object.link) {
		npu_mem_put(buf->mem);
		npu_virtio_object_destroy(nv, &buf->object, NPU_VIRTIO_BUFFER_DESTROY,
					  &nv->buffer_ids);
	}
}

static u64 npu_virtio_cmdbuf_cost(const struct npu_program *program)
{
	return program->size + (u64)program->nr_slots * NPU_VIRTIO_SLOT_BYTES;
}

int npu_virtio_cmdbuf_create(struct npu_backend *be, struct npu_backend_cmdbuf *base)
{
	const struct npu_program *program = &base->program;
	u64 cost = npu_virtio_cmdbuf_cost(program);
	struct npu_virtio *nv = to_npu_virtio(be);
	struct npu_virtio_vcmdbuf *cmdbuf;
	int ret = -ENOSPC;

	cmdbuf = kzalloc(sizeof(*cmdbuf), GFP_KERNEL_ACCOUNT);
	if (!cmdbuf)
		return -ENOMEM;
	if (atomic64_add_return(cost, &nv->cmd_bytes) <= le64_to_cpu(nv->info.max_cmd_bytes))
		ret = npu_virtio_object_init(&cmdbuf->object, NPU_VIRTIO_CMDBUF_CREATE,
					     &nv->cmdbuf_ids, le32_to_cpu(nv->info.max_cmdbufs));
	if (ret) {
		atomic64_sub(cost, &nv->cmd_bytes);
		kfree(cmdbuf);
		return ret;
	}
	cmdbuf->args.nr_slots = cpu_to_le32(program->nr_slots);
	cmdbuf->object.msg.body[0] = (struct kvec){ &cmdbuf->args, sizeof(cmdbuf->args) };
	cmdbuf->object.msg.body[1] = (struct kvec){ (void *)program->commands, program->size };
	base->priv = &cmdbuf->object;

	guard(spinlock_irq)(&nv->lock);
	npu_virtio_object_add(nv, &cmdbuf->object);
	return 0;
}

void npu_virtio_cmdbuf_destroy(struct npu_backend *be, struct npu_backend_cmdbuf *base)
{
	struct npu_virtio *nv = to_npu_virtio(be);

	npu_virtio_object_destroy(nv, base->priv, NPU_VIRTIO_CMDBUF_DESTROY, &nv->cmdbuf_ids);
	atomic64_sub(npu_virtio_cmdbuf_cost(&base->program), &nv->cmd_bytes);
}
