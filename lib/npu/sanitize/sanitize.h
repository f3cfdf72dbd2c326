/* SPDX-License-Identifier: MIT */
#ifndef NPU_LIB_SANITIZE_H
#define NPU_LIB_SANITIZE_H

#include "npu/core/device.h"

/* Read NPU_SANITIZE and, if it asks for any check, give @device the sanitizer's hooks. */
int npu_sanitizer_attach(struct npu_device *device);

#endif
