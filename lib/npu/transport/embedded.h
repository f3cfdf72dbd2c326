/* SPDX-License-Identifier: MIT */
/* The embedded device: the engine on this process's own threads. */
#ifndef NPU_LIB_EMBEDDED_H
#define NPU_LIB_EMBEDDED_H

#include "npu/core/transport.h"

extern const struct npu_transport npu_embedded_transport;

#endif
