/* SPDX-License-Identifier: MIT */
/* Address ranges backed by the front end's files, which it can truncate at any time. */
#ifndef NPU_VHOST_MAPPING_H
#define NPU_VHOST_MAPPING_H

#include <sys/queue.h>

#include "engine/engine.h"

struct npu_mapping {
	u8 *base;
	size_t size;

	LIST_ENTRY(npu_mapping) link;
};

/* From now on, a mapping that raises SIGBUS turns into private zeros, and the access goes on. */
void npu_mapping_catch_faults(void);

/* Has that happened since the last npu_mapping_clear_fault()? */
bool npu_mapping_faulted(void);
void npu_mapping_clear_fault(void);

/* Reserve addresses, with nothing behind them. */
int npu_mapping_create(struct npu_mapping *mapping, size_t size);

/* Put part of a file at @at bytes into the mapping. */
int npu_mapping_fill(struct npu_mapping *mapping, size_t at, size_t size, int fd, u64 offset);

void npu_mapping_destroy(struct npu_mapping *mapping);

#endif
