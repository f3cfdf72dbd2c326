/* SPDX-License-Identifier: MIT */
#ifndef NPU_CUDNN_PLAN_H
#define NPU_CUDNN_PLAN_H

#include "descriptor.h"

/* Returns the program of the graph from which the finalized execution plan @plan was made. */
const struct cudnn_program *plan_program(const struct desc *plan);

#endif
