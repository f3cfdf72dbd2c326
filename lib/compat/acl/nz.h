/* SPDX-License-Identifier: MIT */
/* How the descriptors of NZ weights become libnpu's tensors. */
#ifndef NPU_ACL_NZ_H
#define NPU_ACL_NZ_H

#include "operators.h"

static inline bool is_16_bit_float(const struct npu_tensor *t)
{
	return t->dtype == NPU_F16 || t->dtype == NPU_BF16;
}

/* Pack the argument @weight in place. Once that is planned, its descriptor is relabelled as NZ. */
void acl_nz_pack(struct composer *c, const struct npu_tensor *weight);
void acl_nz_relabel(aclTensor *weight);

/*
 * Return @matrices, a view of the argument @mat2. If that is NZ, the result has the layout which
 * its strides stand for.
 */
const struct npu_tensor *acl_nz_from_matrix(struct composer *c, const struct npu_tensor *mat2,
					    const struct npu_tensor *matrices);

/* Whether @w, a 4-D view of tiles, has the grid of a (k, n) matrix or of its transpose. */
bool acl_nz_grid_fits(const struct npu_tensor *w, uint64_t k, uint64_t n);

/* Return the (k, n) matrix that @w, a 4-D view of tiles, holds. */
const struct npu_tensor *acl_nz_from_tiles(struct composer *c, const struct npu_tensor *w,
					   uint64_t k, uint64_t n);

#endif
