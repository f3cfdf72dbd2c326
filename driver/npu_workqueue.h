/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_WORKQUEUE_H
#define NPU_WORKQUEUE_H

#include <linux/workqueue.h>

/* Its work is on the fence signalling path, so it may neither allocate nor wait for a job. */
extern struct workqueue_struct *npu_dispatch_wq;
/* Its work frees things, and may wait for anything. */
extern struct workqueue_struct *npu_reap_wq;

int npu_workqueues_create(void);
void npu_workqueues_destroy(void);

#endif
