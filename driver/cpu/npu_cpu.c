// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The in-kernel back end: the engine on kernel threads, behind a platform device. */

#include <linux/dma-fence.h>
#include <linux/dma-mapping.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "npu_backend.h"
#include "npu_cpu_arch.h"

#define NPU_CPU_MAX_DEVICES	16
#define NPU_CPU_MAX_THREADS	256
#define NPU_CPU_SCRATCH_ORDERS (const_ilog2(NPU_LIMIT_SCRATCH) - PAGE_SHIFT + 1)

static unsigned int devices = 1;
module_param(devices, uint, 0444);
MODULE_PARM_DESC(devices, "In-kernel devices, up to 16 (default: 1)");

static unsigned int threads;
module_param(threads, uint, 0444);
MODULE_PARM_DESC(threads, "Threads of each in-kernel device, up to 256 (default: one per CPU)");

struct npu_cpu_thread {
	struct npu_worker worker;
	struct npu_cpu *cpu;
	struct task_struct *task;
};

struct npu_cpu {
	struct npu_backend be;
	/* Guards the scheduler and the two fields after it. */
	spinlock_t lock;
	struct npu_sched sched;
	/* The earliest time that a sleeping thread has been told of. */
	u64 timer;
	/* Once set, the scheduler is left alone: the core frees its jobs. */
	bool stopped;
	wait_queue_head_t idle;
	struct npu_cpu_thread threads[];
};

struct npu_cpu_queue {
	struct npu_sched_queue sched;
	/* One for each power of two, since jobs in flight still use the smaller ones. */
	void *scratch[NPU_CPU_SCRATCH_ORDERS];
};

struct npu_cpu_job {
	struct npu_sched_job sched;
	struct npu_backend_job *base;
	void *slots[];
};

#define to_npu_cpu(ptr) container_of(ptr, struct npu_cpu, be)

static struct npu_backend_job *npu_cpu_job_base(struct npu_sched_job *job)
{
	return container_of(job, struct npu_cpu_job, sched)->base;
}

/* Act on what the calls to the scheduler have changed, and unlock. */
static void npu_cpu_unlock(struct npu_cpu *cpu)
	__releases(&cpu->lock)
{
	struct npu_sched_job *job;
	u32 wake = 0;

	if (!cpu->stopped) {
		u64 timer = npu_sched_next_timer(&cpu->sched);

		while ((job = npu_sched_pop_ended(&cpu->sched)))
			npu_backend_job_done(npu_cpu_job_base(job), job->result, job->command,
					     job->busy_ns);
		wake = npu_sched_ready(&cpu->sched, cpu->be.threads - cpu->sched.running);
		if (!wake && timer < cpu->timer)
			wake = 1;
		cpu->timer = timer;
	}
	spin_unlock(&cpu->lock);
	if (wake)
		wake_up_nr(&cpu->idle, wake);
}

/* Called with the lock held, so that no wake-up is missed, and returns without it. */
static void npu_cpu_sleep(struct npu_cpu *cpu)
	__releases(&cpu->lock)
{
	ktime_t until = min_t(u64, npu_sched_next_timer(&cpu->sched), KTIME_MAX);
	DEFINE_WAIT(wait);

	cpu->timer = npu_sched_next_timer(&cpu->sched);
	prepare_to_wait_exclusive(&cpu->idle, &wait, TASK_IDLE);
	npu_cpu_unlock(cpu);
	if (!kthread_should_stop())
		schedule_hrtimeout(until == KTIME_MAX ? NULL : &until, HRTIMER_MODE_ABS);
	finish_wait(&cpu->idle, &wait);
}

/* Run tasks, each in an FPU section of its own, until there are none or the CPU is wanted. */
static void npu_cpu_work(struct npu_cpu *cpu, struct npu_worker *worker)
{
	struct npu_sched *sched = &cpu->sched;
	u64 now;

	spin_lock(&cpu->lock);
	now = ktime_get_ns();
	while (npu_sched_claim(sched, worker, now)) {
		struct npu_sched_job *job = worker->queue->head;

		npu_cpu_unlock(cpu);
		npu_cpu_fpu_begin();
		npu_worker_run(worker);
		kernel_fpu_end();

		spin_lock(&cpu->lock);
		now = ktime_get_ns();
		npu_sched_retire(sched, worker, now);
		npu_backend_job_progress(npu_cpu_job_base(job), job->busy_ns);
		if (need_resched() || kthread_should_stop()) {
			npu_cpu_unlock(cpu);
			return;
		}
	}
	npu_cpu_sleep(cpu);
}

static int npu_cpu_thread(void *data)
{
	struct npu_cpu_thread *thread = data;

	while (!kthread_should_stop()) {
		bool cookie = dma_fence_begin_signalling();

		npu_cpu_work(thread->cpu, &thread->worker);
		dma_fence_end_signalling(cookie);
		cond_resched();
	}
	return 0;
}

static int npu_cpu_mem_register(struct npu_backend *be, struct npu_mem *mem)
{
	mem->priv = vmap(mem->pages, mem->nr_pages, VM_MAP,
			 mem->writable ? PAGE_KERNEL : PAGE_KERNEL_RO);
	return mem->priv ? 0 : -ENOMEM;
}

static void npu_cpu_mem_unregister(struct npu_backend *be, struct npu_mem *mem)
{
	vunmap(mem->priv);
}

/* The engine runs the core's copy. */
static int npu_cpu_cmdbuf_create(struct npu_backend *be, struct npu_backend_cmdbuf *cmdbuf)
{
	return 0;
}

static void npu_cpu_cmdbuf_destroy(struct npu_backend *be, struct npu_backend_cmdbuf *cmdbuf)
{
}

static int npu_cpu_queue_create(struct npu_backend *be, struct npu_backend_queue *base)
{
	struct npu_cpu_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!queue)
		return -ENOMEM;
	ret = npu_sched_queue_init(&queue->sched, base->priority, base->timeout_ms,
				   base->deadline_ms);
	if (ret)
		kfree(queue);
	else
		base->priv = queue;
	return ret;
}

static void npu_cpu_queue_destroy(struct npu_backend *be, struct npu_backend_queue *base)
{
	struct npu_cpu_queue *queue = base->priv;

	for (u32 i = 0; i < ARRAY_SIZE(queue->scratch); i++)
		kvfree(queue->scratch[i]);
	kfree(queue);
}

static void npu_cpu_queue_abort(struct npu_backend *be, struct npu_backend_queue *base,
				int error)
{
	struct npu_cpu *cpu = to_npu_cpu(be);
	struct npu_cpu_queue *queue = base->priv;

	spin_lock(&cpu->lock);
	if (!cpu->stopped)
		npu_sched_abort(&cpu->sched, &queue->sched, error, ktime_get_ns());
	npu_cpu_unlock(cpu);
}

static void npu_cpu_queue_reset(struct npu_backend *be, struct npu_backend_queue *base)
{
	struct npu_cpu_queue *queue = base->priv;

	guard(spinlock)(&to_npu_cpu(be)->lock);
	npu_sched_reset(&queue->sched);
}

static void *npu_cpu_queue_scratch(struct npu_cpu_queue *queue, u32 size)
{
	unsigned int order = get_order(size);

	if (WARN_ON_ONCE(order >= ARRAY_SIZE(queue->scratch)))
		return NULL;
	if (!queue->scratch[order])
		queue->scratch[order] = kvzalloc(PAGE_SIZE << order, NPU_GFP);
	return queue->scratch[order];
}

static int npu_cpu_job_prepare(struct npu_backend *be, struct npu_backend_job *base)
{
	const struct npu_program *program = base->cmdbuf ? &base->cmdbuf->program : NULL;
	struct npu_cpu_job *job;
	void *scratch = NULL;

	if (program && program->scratch_size) {
		scratch = npu_cpu_queue_scratch(base->queue->priv, program->scratch_size);
		if (!scratch)
			return -ENOMEM;
	}
	job = kvzalloc(struct_size(job, slots, base->nr_bindings), NPU_GFP);
	if (!job)
		return -ENOMEM;

	for (u32 i = 0; i < base->nr_bindings; i++) {
		struct npu_backend_binding *binding = &base->bindings[i];

		job->slots[i] = binding->mem ? binding->mem->priv + binding->offset : binding->data;
	}
	job->sched.program = program;
	job->sched.slots = job->slots;
	job->sched.scratch = scratch;
	job->sched.fault = base->fault;
	job->sched.fault_ms = base->fault_ms;
	job->base = base;
	base->priv = job;
	return 0;
}

static void npu_cpu_job_release(struct npu_backend *be, struct npu_backend_job *base)
{
	kvfree(base->priv);
}

static void npu_cpu_job_run(struct npu_backend *be, struct npu_backend_job *base)
{
	struct npu_cpu *cpu = to_npu_cpu(be);
	struct npu_cpu_queue *queue = base->queue->priv;
	struct npu_cpu_job *job = base->priv;

	job->sched.result = base->error;
	spin_lock(&cpu->lock);
	if (!cpu->stopped)
		npu_sched_submit(&cpu->sched, &queue->sched, &job->sched, ktime_get_ns());
	npu_cpu_unlock(cpu);
}

static void npu_cpu_release(struct npu_backend *be)
{
	kvfree(to_npu_cpu(be));
}

static const struct npu_backend_ops npu_cpu_ops = {
	.mem_register = npu_cpu_mem_register,
	.mem_unregister = npu_cpu_mem_unregister,
	.cmdbuf_create = npu_cpu_cmdbuf_create,
	.cmdbuf_destroy = npu_cpu_cmdbuf_destroy,
	.queue_create = npu_cpu_queue_create,
	.queue_destroy = npu_cpu_queue_destroy,
	.queue_abort = npu_cpu_queue_abort,
	.queue_reset = npu_cpu_queue_reset,
	.job_prepare = npu_cpu_job_prepare,
	.job_release = npu_cpu_job_release,
	.job_run = npu_cpu_job_run,
	.release = npu_cpu_release,
};

static int npu_cpu_start(struct npu_cpu *cpu)
{
	for (u32 i = 0; i < cpu->be.threads; i++) {
		struct npu_cpu_thread *thread = &cpu->threads[i];
		struct task_struct *task;

		thread->cpu = cpu;
		thread->worker.number = i;
		thread->worker.scratch = kvzalloc(NPU_WORKER_SCRATCH, GFP_KERNEL);
		if (!thread->worker.scratch)
			return -ENOMEM;
		task = kthread_run(npu_cpu_thread, thread, "%s/%u", dev_name(cpu->be.dev), i);
		if (IS_ERR(task))
			return PTR_ERR(task);
		thread->task = task;
	}
	return 0;
}

static void npu_cpu_stop(struct npu_cpu *cpu)
{
	for (u32 i = 0; i < cpu->be.threads; i++) {
		if (cpu->threads[i].task)
			kthread_stop(cpu->threads[i].task);
		kvfree(cpu->threads[i].worker.scratch);
	}
	guard(spinlock)(&cpu->lock);
	cpu->stopped = true;
}

static int npu_cpu_probe(struct platform_device *pdev)
{
	u32 count = threads ?: min_t(u32, num_online_cpus(), NPU_CPU_MAX_THREADS);
	struct npu_cpu *cpu;
	int ret;

	ret = dma_coerce_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	if (ret)
		return ret;
	dma_set_max_seg_size(&pdev->dev, UINT_MAX);

	cpu = kvzalloc(struct_size(cpu, threads, count), GFP_KERNEL);
	if (!cpu)
		return -ENOMEM;
	cpu->be = (struct npu_backend){
		.ops = &npu_cpu_ops,
		.dev = &pdev->dev,
		.dma_dev = &pdev->dev,
		.id = DRM_NPU_BACKEND_KERNEL,
		.isa = npu_cpu_isa(),
		.threads = count,
		.cmdset = npu_cmdset_built(),
		.memory = U64_MAX,
	};
	spin_lock_init(&cpu->lock);
	npu_sched_init(&cpu->sched, cpu->be.isa, count);
	cpu->sched.features = npu_cpu_features();
	cpu->timer = NPU_SCHED_NEVER;
	init_waitqueue_head(&cpu->idle);
	platform_set_drvdata(pdev, cpu);

	ret = npu_cpu_start(cpu);
	if (!ret)
		ret = npu_backend_register(&cpu->be);
	if (ret) {
		npu_cpu_stop(cpu);
		kvfree(cpu);
	}
	return ret;
}

static void npu_cpu_remove(struct platform_device *pdev)
{
	struct npu_cpu *cpu = platform_get_drvdata(pdev);

	npu_cpu_stop(cpu);
	npu_backend_unregister(&cpu->be);
}

/* The threads are not freezable, since other drivers may wait for our fences as they suspend. */
static int npu_cpu_suspend(struct device *dev)
{
	struct npu_cpu *cpu = dev_get_drvdata(dev);

	npu_backend_suspend(&cpu->be);
	return 0;
}

static int npu_cpu_resume(struct device *dev)
{
	struct npu_cpu *cpu = dev_get_drvdata(dev);

	npu_backend_resume(&cpu->be);
	return 0;
}

static DEFINE_SIMPLE_DEV_PM_OPS(npu_cpu_pm_ops, npu_cpu_suspend, npu_cpu_resume);

static struct platform_driver npu_cpu_driver = {
	.probe = npu_cpu_probe,
	.remove = npu_cpu_remove,
	.driver = {
		.name = DRM_NPU_DRIVER_NAME,
		.pm = pm_sleep_ptr(&npu_cpu_pm_ops),
	},
};

static struct platform_device *npu_cpu_devices[NPU_CPU_MAX_DEVICES];

void npu_cpu_exit(void)
{
	for (u32 i = 0; i < devices; i++)
		platform_device_unregister(npu_cpu_devices[i]);
	platform_driver_unregister(&npu_cpu_driver);
}

int __init npu_cpu_init(void)
{
	int ret;

	if (devices > NPU_CPU_MAX_DEVICES || threads > NPU_CPU_MAX_THREADS) {
		pr_err("npu: at most %u devices and %u threads are possible\n",
		       NPU_CPU_MAX_DEVICES, NPU_CPU_MAX_THREADS);
		return -EINVAL;
	}
	ret = platform_driver_register(&npu_cpu_driver);
	if (ret)
		return ret;

	for (u32 i = 0; i < devices; i++) {
		struct platform_device *pdev;

		pdev = platform_device_register_simple(DRM_NPU_DRIVER_NAME, i, NULL, 0);
		if (IS_ERR(pdev)) {
			npu_cpu_exit();
			return PTR_ERR(pdev);
		}
		npu_cpu_devices[i] = pdev;
	}
	return 0;
}
