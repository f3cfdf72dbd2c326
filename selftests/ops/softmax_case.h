/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One softmax, run on the device and compared with the reference. */
#ifndef SELFTESTS_SOFTMAX_CASE_H
#define SELFTESTS_SOFTMAX_CASE_H

#include "common/rig.h"

/* The case leaves out @op.size. */
bool softmaxes(struct rig *rig, struct npu_softmax op);

/* The same on random dense f32, in place. */
bool softmaxes_noise(struct rig *rig, int32_t axis, uint32_t rank, const uint64_t *dims);

#endif
