/* SPDX-License-Identifier: MIT */
/* The level of the API that this front follows. */
#ifndef NPU_CUDNN_VERSION_H
#define NPU_CUDNN_VERSION_H

/* Build systems parse these lines, and expect single spaces. */
#define CUDNN_MAJOR 9
#define CUDNN_MINOR 2
#define CUDNN_PATCHLEVEL 0
#define CUDNN_VERSION (CUDNN_MAJOR * 10000 + CUDNN_MINOR * 100 + CUDNN_PATCHLEVEL)

#endif
