/* SPDX-License-Identifier: MIT */
/* The geometry of tensors, in the form that commands carry. */
#ifndef NPU_LIB_TENSOR_H
#define NPU_LIB_TENSOR_H

#include "user_struct.h"

u32 npu_float_bits(float value);

/* The bits of one element of @dtype, which is known. */
int npu_dtype_encode(const char *call, u32 dtype, double value, u64 *bits);

/* Check and translate all but the storage, and measure the tensor from its offset. */
int npu_tensor_load(const char *call, const char *name, const struct npu_tensor *user,
		    struct npu_cmd_tensor *tensor, u64 *bytes);

/* The same for a struct that npu_struct_read() has already brought to today's size. */
int npu_tensor_translate(const char *call, const char *name, const struct npu_tensor *user,
			 struct npu_cmd_tensor *tensor, u64 *bytes);

/* Put dims of 1 in front, if the tensor has fewer than @rank. */
void npu_tensor_raise(struct npu_cmd_tensor *tensor, u32 rank);

bool npu_tensor_same_dims(const struct npu_cmd_tensor *a, const struct npu_cmd_tensor *b);

/* The same type, layout and rank, and the same strides where both have a second element. */
bool npu_tensor_same_steps(const struct npu_cmd_tensor *a, const struct npu_cmd_tensor *b);

/*
 * Do two non-empty tensors, at these byte addresses, lie in each other's gaps? True is certain;
 * false may only mean that it is hard to tell.
 */
bool npu_tensor_interleaves(const struct npu_cmd_tensor *a, u64 a_start,
			    const struct npu_cmd_tensor *b, u64 b_start);

struct npu_dims_text {
	char text[NPU_MAX_RANK * 21];
};

struct npu_dims_text npu_tensor_dims_text(const struct npu_cmd_tensor *tensor);

/* "8x30", for an argument of npu_fail(). */
#define NPU_DIMS(tensor) (npu_tensor_dims_text(tensor).text)

#endif
