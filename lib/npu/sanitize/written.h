/* SPDX-License-Identifier: MIT */
/* Which bytes of an allocation have been written. */
#ifndef NPU_LIB_SANITIZE_WRITTEN_H
#define NPU_LIB_SANITIZE_WRITTEN_H

#include "region.h"

struct npu_written;

/* A map of the @size bytes from address @base on, of which none is written; or NULL. */
struct npu_written *npu_written_create(u64 base, u64 size);
void npu_written_destroy(struct npu_written *map);

void npu_written_mark(struct npu_written *map, const struct npu_region *region);

/* Find a byte of @region that is @written, or one that is not. Returns false if there is none. */
bool npu_written_find(const struct npu_written *map, const struct npu_region *region, bool written,
		      u64 *address);

#endif
