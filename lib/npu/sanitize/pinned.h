/* SPDX-License-Identifier: MIT */
/* The "host" check: has the program changed the pinned memory of a copy before waiting for it? */
#ifndef NPU_LIB_SANITIZE_PINNED_H
#define NPU_LIB_SANITIZE_PINNED_H

#include "timeline.h"

/* These two do nothing for an access to device memory. */
void npu_pinned_remember(struct npu_open_access *access);
void npu_pinned_verify(const struct npu_open_access *access);

/* Copy downloaded bytes to @dst, which has the sanitizer's address @address. */
void npu_pinned_deliver(u64 address, void *dst, const void *src, size_t size);

#endif
