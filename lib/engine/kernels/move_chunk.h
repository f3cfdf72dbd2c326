/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Moving a few bytes through a register. For *_vec.c only. */
#ifndef NPU_ENGINE_MOVE_CHUNK_H
#define NPU_ENGINE_MOVE_CHUNK_H

#include "engine/simd/vec.h"

#define LINE 64

/* GCC 14.2 for arm64 crashes if the last two attributes are in the other order. */
#define UNALIGNED(type, bytes) \
	type __attribute__((__vector_size__(bytes), __may_alias__, __aligned__(1)))

typedef UNALIGNED(u32, 16) v4x32;
typedef UNALIGNED(u32, 32) v8x32;

/* @width is a constant power of two: at most that of a vector, or 32. */
NPU_INLINE void move_chunk(u8 *to, const u8 *from, u64 width)
{
	u64 word;

	if (width == sizeof(vf)) {
		vf_store(to, vf_load(from));
	} else if (width == 32) {
		*(v8x32 *)to = *(const v8x32 *)from;
	} else if (width == 16) {
		*(v4x32 *)to = *(const v4x32 *)from;
	} else {
		__builtin_memcpy(&word, from, npu_min(width, sizeof(word)));
		__builtin_memcpy(to, &word, npu_min(width, sizeof(word)));
	}
}

/* Likewise, past the caches where that can be done. @to is aligned to @width, 32 or more. */
NPU_INLINE void non_temporal_chunk(u8 *to, const u8 *from, u64 width)
{
#ifdef NPU_VEC_AVX512
	if (width == 64) {
		_mm512_stream_ps((float *)to, vf_load(from));
		return;
	}
#endif
	for (u64 i = 0; i < width; i += npu_min(sizeof(vf), 32))
#if defined(NPU_VEC_AVX512) || defined(NPU_VEC_AVX2)
		_mm256_stream_si256((__m256i *)(to + i), (__m256i)*(const v8x32 *)(from + i));
#else
		move_chunk(to + i, from + i, sizeof(vf));
#endif
}

#endif
