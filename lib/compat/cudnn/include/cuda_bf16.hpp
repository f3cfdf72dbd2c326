/* SPDX-License-Identifier: MIT */
/* The C++ part of cuda_bf16.h, which alone includes it. */

extern "C++" {
struct __nv_bfloat16 {
	__nv_bfloat16() = default;
	__nv_bfloat16(float value) : bits(npu_cuda_bfloat16_bits(value)) {}
	__nv_bfloat16(const __nv_bfloat16_raw &raw) : bits(raw.x) {}
	operator float() const { return npu_cuda_bfloat16_value(bits); }
	operator __nv_bfloat16_raw() const { return { bits }; }

private:
	unsigned short bits;
};

typedef __nv_bfloat16 nv_bfloat16;

static inline __nv_bfloat16 __float2bfloat16(float value) { return value; }
static inline __nv_bfloat16 __float2bfloat16_rn(float value) { return value; }
static inline float __bfloat162float(__nv_bfloat16 value) { return value; }
}
