/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_ENGINE_QUANTIZED_MATMUL_H
#define NPU_ENGINE_QUANTIZED_MATMUL_H

#include "engine/kernels/gemm/gemm.h"

/* The state is a &struct npu_gemm. */
NPU_TASK_DECLARE(npu_quantized_matmul_task);

#endif
