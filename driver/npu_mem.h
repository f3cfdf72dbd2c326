/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The core's calls on &struct npu_mem, which npu_backend.h defines. */
#ifndef NPU_MEM_H
#define NPU_MEM_H

#include "npu_backend.h"

struct dma_buf;

struct npu_mem *npu_mem_create(u64 size);
struct npu_mem *npu_mem_import(struct dma_buf *dmabuf, struct device *dev);

#endif
