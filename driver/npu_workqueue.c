// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The core's workqueues, which all devices share. Neither is freezable: fences depend on them. */

#include "npu_workqueue.h"

struct workqueue_struct *npu_dispatch_wq;
struct workqueue_struct *npu_reap_wq;

int npu_workqueues_create(void)
{
	npu_dispatch_wq = alloc_workqueue("npu-dispatch",
					  WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!npu_dispatch_wq)
		return -ENOMEM;
	npu_reap_wq = alloc_workqueue("npu-reap", WQ_UNBOUND, 0);
	if (!npu_reap_wq) {
		destroy_workqueue(npu_dispatch_wq);
		return -ENOMEM;
	}
	return 0;
}

void npu_workqueues_destroy(void)
{
	destroy_workqueue(npu_reap_wq);
	destroy_workqueue(npu_dispatch_wq);
}
