/* SPDX-License-Identifier: MIT */
/* The caller's waits, for a point of a stream or for a whole device. */
#ifndef NPU_LIB_WAIT_H
#define NPU_LIB_WAIT_H

#include "progress.h"

/* The caller's wait: it settles what is pending, and reports a failure. */
int npu_point_wait(const char *call, const struct npu_point *point, const struct npu_clock *clock,
		   s64 timeout_ns);

/* Wait for all that was submitted so far, whatever its result. */
void npu_device_drain(struct npu_device *device);

/* Release the staging memory of all streams, and the workspaces of the idle ones. */
void npu_device_trim(struct npu_device *device);

/* Tell the sanitizer that the program has waited for @clock, which may be NULL, and free it. */
void npu_clock_reached(struct npu_device *device, struct npu_clock *clock);

#endif
