/* SPDX-License-Identifier: MIT */
/* The C++ part of cuda_fp16.h, which alone includes it. */

extern "C++" {
struct __half {
	__half() = default;
	__half(float value) : bits(npu_cuda_half_bits(value)) {}
	__half(const __half_raw &raw) : bits(raw.x) {}
	operator float() const { return npu_cuda_half_value(bits); }
	operator __half_raw() const { return { bits }; }

private:
	unsigned short bits;
};

typedef __half half;

static inline __half __float2half(float value) { return value; }
static inline __half __float2half_rn(float value) { return value; }
static inline float __half2float(__half value) { return value; }
}
