/* SPDX-License-Identifier: MIT */
/* How the descriptors of NZ weights become libnpu's tensors. */
#ifndef NPU_ACL_NZ_H
#define NPU_ACL_NZ_H

#include "internal.h"

static inline bool is_16_bit_float(const struct npu_tensor *t)
{
	return t->dtype == NPU_F16 || t->dtype == NPU_BF16;
}

/* Give @w, the view of @mat2 as matrices, the NZ layout that its strides stand for. */
void acl_nz_from_matrix(struct acl_plan *plan, const struct aclTensor *mat2, struct npu_tensor *w);

/* Whether @w, a 4-D view of tiles, has the grid of a (k, n) matrix or of its transpose. */
bool acl_nz_grid_fits(const struct npu_tensor *w, uint64_t k, uint64_t n);

/* Replace @w, a 4-D view of tiles, by the (k, n) matrix that they hold. */
void acl_nz_from_tiles(struct acl_plan *plan, struct npu_tensor *w, uint64_t k, uint64_t n);

#endif
