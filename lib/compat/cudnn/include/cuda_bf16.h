/* SPDX-License-Identifier: MIT */
/* The bfloat16 type as programs use it outside device code. It needs no library. */
#ifndef NPU_CUDA_BF16_H
#define NPU_CUDA_BF16_H

#include "cuda_fp16.h"

typedef struct {
	unsigned short x;
} __nv_bfloat16_raw;

/* Round to nearest even. */
static inline unsigned short npu_cuda_bfloat16_bits(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	if ((bits & 0x7fffffff) > 0x7f800000)
		return 0x7fff;
	return (unsigned short)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float npu_cuda_bfloat16_value(unsigned short bfloat16_bits)
{
	uint32_t bits = (uint32_t)bfloat16_bits << 16;
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

#ifdef __cplusplus
#include "cuda_bf16.hpp"
#endif

#endif
