/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_FENCE_H
#define NPU_FENCE_H

#include <linux/dma-fence.h>

struct dma_fence *npu_fence_create(u64 context, u64 seq);
void npu_fence_export(struct dma_fence *fence);
bool npu_fence_exported(struct dma_fence *fence);
struct dma_fence *npu_fence_create_signalled(int result);
int npu_fence_to_sync_file(struct dma_fence *fence);
void npu_fence_exit(void);

#endif
