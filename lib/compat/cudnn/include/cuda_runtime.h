/* SPDX-License-Identifier: MIT */
/* The CUDA runtime subset, with the overloads that C++ programs rely on. */
#ifndef NPU_CUDA_RUNTIME_H
#define NPU_CUDA_RUNTIME_H

#include "cuda_runtime_api.h"

#ifdef __cplusplus
#include "cuda_overloads.hpp"
#endif

#endif
