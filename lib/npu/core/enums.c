// SPDX-License-Identifier: MIT
/*
 * npu.h stands alone, so it repeats enums of the command set under shorter names. The library
 * passes their values on unchanged. This file does not compile if the two headers disagree.
 */

#include "error.h"

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours " must be " #theirs)

#define SAME_FUNC(name, ...) (int)NPU_##name == (int)NPU_FUNC_##name &&

_Static_assert(NPU_FUNCS_OF_ONE(SAME_FUNC) NPU_FUNCS_OF_TWO(SAME_FUNC) true,
	       "each enum npu_func must equal the NPU_FUNC_ of its name");

SAME(NPU_F16, NPU_DTYPE_F16);
SAME(NPU_BF16, NPU_DTYPE_BF16);
SAME(NPU_F32, NPU_DTYPE_F32);
SAME(NPU_F64, NPU_DTYPE_F64);
SAME(NPU_I8, NPU_DTYPE_I8);
SAME(NPU_U8, NPU_DTYPE_U8);
SAME(NPU_I16, NPU_DTYPE_I16);
SAME(NPU_U16, NPU_DTYPE_U16);
SAME(NPU_I32, NPU_DTYPE_I32);
SAME(NPU_U32, NPU_DTYPE_U32);
SAME(NPU_I64, NPU_DTYPE_I64);
SAME(NPU_U64, NPU_DTYPE_U64);
_Static_assert(ARRAY_SIZE(((struct npu_element[]){ NPU_DTYPES(NPU_DTYPE_ENTRY) })) == NPU_U64 + 1,
	       "a new type needs its line above");

SAME(NPU_REDUCE_SUM, NPU_CMD_REDUCE_SUM);
SAME(NPU_REDUCE_MEAN, NPU_CMD_REDUCE_MEAN);
SAME(NPU_REDUCE_MAX, NPU_CMD_REDUCE_MAX);
SAME(NPU_REDUCE_MIN, NPU_CMD_REDUCE_MIN);
SAME(NPU_REDUCE_ARGMAX, NPU_CMD_REDUCE_ARGMAX);
SAME(NPU_REDUCE_ARGMAX_LAST, NPU_CMD_REDUCE_ARGMAX_LAST);
SAME(NPU_SOFTMAX_EMPTY_IS_NAN, NPU_CMD_SOFTMAX_EMPTY_IS_NAN);
SAME(NPU_SORT_DESCENDING, NPU_CMD_SORT_DESCENDING);

SAME(NPU_ND, NPU_LAYOUT_ND);
SAME(NPU_NZ, NPU_LAYOUT_NZ);
SAME(NPU_NZ_TRANSPOSED, NPU_LAYOUT_NZ_T);

SAME(NPU_PRIORITY_NORMAL, NPU_QUEUE_NORMAL);
SAME(NPU_PRIORITY_LOW, NPU_QUEUE_LOW);
SAME(NPU_PRIORITY_HIGH, NPU_QUEUE_HIGH);

SAME(NPU_MAX_RANK, NPU_CMD_MAX_RANK);
