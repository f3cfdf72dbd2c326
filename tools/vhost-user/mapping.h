/* SPDX-License-Identifier: MIT */
/* Address ranges backed by the VMM's files, which it can truncate at any time. */
#ifndef NPU_VHOST_MAPPING_H
#define NPU_VHOST_MAPPING_H

#include <sys/queue.h>

#include "engine/engine.h"

struct npu_vhost_mapping {
	u8 *base;
	size_t size;

	LIST_ENTRY(npu_vhost_mapping) link;
};

/* From now on, a mapping that raises SIGBUS turns into private zeros, and the access goes on. */
void npu_vhost_mapping_catch_faults(void);

/* Has that happened since the last npu_vhost_mapping_clear_fault()? */
bool npu_vhost_mapping_faulted(void);
void npu_vhost_mapping_clear_fault(void);

/* Reserve addresses, with nothing behind them. */
int npu_vhost_mapping_create(struct npu_vhost_mapping *mapping, size_t size);

/* Put part of a file at @at bytes into the mapping. */
int npu_vhost_mapping_fill(struct npu_vhost_mapping *mapping, size_t at, size_t size, int fd,
			   u64 offset);

void npu_vhost_mapping_destroy(struct npu_vhost_mapping *mapping);

#endif
