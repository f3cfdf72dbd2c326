/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The limits that every back end enforces and reports. */
#ifndef NPU_ENGINE_LIMITS_H
#define NPU_ENGINE_LIMITS_H

#define NPU_LIMIT_BUFFERS	32768U
#define NPU_LIMIT_QUEUES	1024U
#define NPU_LIMIT_CMDBUFS	65536U
#define NPU_LIMIT_JOBS		1024U
#define NPU_LIMIT_SLOTS		4096U
#define NPU_LIMIT_SYNCS		64U
#define NPU_LIMIT_CMDBUF_SIZE	(16U << 20)
#define NPU_LIMIT_CMD_BYTES	(256ULL << 20)
#define NPU_LIMIT_WORK		(1ULL << 44)
/* Bounds the product of a tensor's non-zero dims, and also the end of its bytes in the slot. */
#define NPU_LIMIT_EXTENT	(1ULL << 48)
/* No program asks for more scratch than this, whatever its shapes. */
#define NPU_LIMIT_SCRATCH	(4U << 20)

#define NPU_DEFAULT_TIMEOUT_MS	10000U
#define NPU_DEFAULT_DEADLINE_MS	600000U

#endif
