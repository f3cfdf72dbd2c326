/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Rows of 64-bit elements, for what f32 cannot hold: exact integers, and the conversions between
 * any two types. For *_vec.c only.
 */
#ifndef NPU_ENGINE_WIDE_H
#define NPU_ENGINE_WIDE_H

#include "move.h"

#define npu_convert		NPU_VEC_NAME(npu_convert)
#define npu_integers_in		NPU_VEC_NAME(npu_integers_in)
#define npu_integers_out	NPU_VEC_NAME(npu_integers_out)
#define npu_integers_apply	NPU_VEC_NAME(npu_integers_apply)

struct npu_wide_scratch {
	struct npu_move_scratch move;
	/* For callers, though npu_convert() works in the first. */
	u64 patches[2][NPU_PATCH_ELEMENTS];
};

/* As npu_move(), between any two types, by the rules of the copy command. */
void npu_convert(const struct npu_view *to, const struct npu_view *from, u64 cols, u64 rows,
		 struct npu_wide_scratch *scratch);

/* These move a patch of any integer type from and to its values modulo 2^64. */
void npu_integers_in(u64 *to, const struct npu_view *from, u64 cols, u64 rows,
		     struct npu_wide_scratch *scratch);
void npu_integers_out(const struct npu_view *to, u64 *from, u64 cols, u64 rows,
		      struct npu_wide_scratch *scratch);

/*
 * a = func(a, b), for one of NPU_FUNCS_OF_INTEGERS. For a function of one operand, pass @a twice.
 */
void npu_integers_apply(u32 func, bool is_signed, u64 *a, const u64 *b, u64 count);

#endif
