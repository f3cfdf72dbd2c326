/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_COMPAT_H
#define NPU_COMPAT_H

#define NPU_IMPORT_DMA_BUF MODULE_IMPORT_NS(DMA_BUF)
#define npu_uring_cmd_done(ucmd, result, flags) io_uring_cmd_done(ucmd, result, 0, flags)
#define npu_uring_cmd_complete_in_task io_uring_cmd_complete_in_task
#define NPU_FENCE_OPS_64BIT .use_64bit_seqno = true,
#define npu_fence_init64 dma_fence_init

#endif
