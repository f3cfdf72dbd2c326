/* SPDX-License-Identifier: MIT */
#ifndef NPU_CUDNN_STATUS_H
#define NPU_CUDNN_STATUS_H

#include "cudnn_graph.h"
#include "front.h"

/* Turn @result into the status of an API function, whose name goes in front of the message. */
cudnnStatus_t cudnn_status(const char *function, int result);

#endif
