/* SPDX-License-Identifier: MIT */
/* The half type as programs use it outside device code. It needs no library. */
#ifndef NPU_CUDA_FP16_H
#define NPU_CUDA_FP16_H

#include <stdint.h>
#include <string.h>

#include "driver_types.h"

typedef struct {
	unsigned short x;
} __half_raw;

/* Round to nearest even. */
static inline unsigned short npu_cuda_half_bits(float value)
{
	uint32_t bits, sign, magnitude, exponent, shift = 13;

	memcpy(&bits, &value, sizeof(bits));
	sign = bits >> 16 & 0x8000;
	magnitude = bits & 0x7fffffff;
	exponent = magnitude >> 23;
	if (magnitude > 0x7f800000)
		return 0x7fff;
	if (exponent >= 127 + 16)
		return (unsigned short)(sign | 0x7c00);
	if (exponent < 127 - 25)
		return (unsigned short)sign;
	if (exponent >= 127 - 14) {
		magnitude -= (127 - 15) << 23;
	} else {
		/* The result is subnormal, so the leading 1 becomes part of the mantissa. */
		magnitude = (magnitude & 0x7fffff) | 0x800000;
		shift = 126 - exponent;
	}
	/* A carry out of the mantissa raises the exponent, up to that of infinity. */
	magnitude += (1U << (shift - 1)) - 1 + (magnitude >> shift & 1);
	return (unsigned short)(sign | magnitude >> shift);
}

static inline float npu_cuda_half_value(unsigned short half_bits)
{
	uint32_t exponent = half_bits >> 10 & 31, mantissa = half_bits & 0x3ff;
	uint32_t bits = (exponent == 31 ? 255 : exponent + 127 - 15) << 23 | mantissa << 13;
	float value = (float)mantissa / (1 << 24);

	if (exponent)
		memcpy(&value, &bits, sizeof(value));
	return half_bits & 0x8000 ? -value : value;
}

#ifdef __cplusplus
#include "cuda_fp16.hpp"
#endif

#endif
