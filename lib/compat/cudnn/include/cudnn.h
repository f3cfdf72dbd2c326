/* SPDX-License-Identifier: MIT */
#include "cuda_runtime.h"
#include "cudnn_graph.h"
