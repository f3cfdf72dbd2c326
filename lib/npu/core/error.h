/* SPDX-License-Identifier: MIT */
/* How a call fails: it returns a negative errno, and leaves a message for its thread. */
#ifndef NPU_LIB_ERROR_H
#define NPU_LIB_ERROR_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"
#include "npu.h"

void npu_error_set(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* Set this thread's message, and give @error. A macro, so that analysers see the value. */
#define npu_fail(error, ...) (npu_error_set(__VA_ARGS__), (error))

static inline int npu_fail_memory(const char *call)
{
	return npu_fail(-ENOMEM, "%s: out of memory", call);
}

static inline int npu_fail_null(const char *call, const char *name)
{
	return npu_fail(-EINVAL, "%s: %s is NULL", call, name);
}

static inline int npu_fail_flags(const char *call, u32 flags)
{
	return npu_fail(-EINVAL, "%s: flags 0x%x are unknown", call, flags);
}

void npu_error_set_refusal(const char *call, const struct npu_refusal *why) __attribute__((cold));

/* Fail with the engine's reason for refusing a command. */
static inline int npu_fail_refusal(int error, const char *call, const struct npu_refusal *why)
{
	npu_error_set_refusal(call, why);
	return error;
}

#endif
