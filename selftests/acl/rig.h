/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef SELFTESTS_ACL_RIG_H
#define SELFTESTS_ACL_RIG_H

#include <acl/acl.h>
#include <aclnn/aclnn_ops.h>

#include "kselftest_harness.h"

#include "common/array.h"

#define ND	ACL_FORMAT_ND
#define NZ	ACL_FORMAT_FRACTAL_NZ
#define H2D	ACL_MEMCPY_HOST_TO_DEVICE
#define D2H	ACL_MEMCPY_DEVICE_TO_HOST
#define INVALID	ACLNN_ERR_PARAM_INVALID
#define NULLPTR	ACLNN_ERR_PARAM_NULLPTR

/* What the last plan gave. */
static uint64_t size __attribute__((unused));
static aclOpExecutor *executor __attribute__((unused));

#define PLAN(op, ...) aclnn##op##GetWorkspaceSize(__VA_ARGS__, &size, &executor)
#define LAUNCH(op, stream) aclnn##op(size ? allocate(size) : NULL, size, executor, stream)
#define RUN(op, ...) MUST(PLAN(op, __VA_ARGS__) ?: LAUNCH(op, NULL))

/* Attention's other 28 arguments are as llama.cpp passes them. */
#define PLAN_ATTENTION(q, k, v, addend, mask, heads, scale, layout, kv_heads, sparse, out) \
	PLAN(FusedInferAttentionScoreV2, q, k, v, addend, mask, NULL, NULL, NULL, NULL, \
	     NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, \
	     NULL, heads, scale, 65535, 65535, layout, kv_heads, sparse, 0, 0, 0, false, 0, 0, \
	     out, NULL)

static inline const char *last_message(void)
{
	return aclGetRecentErrMsg() ?: "";
}

/* Every pointer is into the middle of an allocation, which ends after @bytes. */
static inline void *allocate(size_t bytes)
{
	int32_t device;
	void *base;

	if (aclrtGetDevice(&device))
		MUST(aclrtSetDevice(0));
	MUST(aclrtMalloc(&base, bytes + 24, ACL_MEM_MALLOC_HUGE_FIRST));
	return (char *)base + 24;
}

static inline struct array *upload(struct array *a, size_t room)
{
	a->device = allocate(room);
	MUST(aclrtMemcpy(a->device, room, a->sent, a->bytes, H2D));
	return a;
}

static inline struct array *make_from(enum number type, const char *shape, double low)
{
	struct array *a = array_create(type, shape, low);

	return upload(a, a->bytes);
}

static inline struct array *make(enum number type, const char *shape)
{
	return make_from(type, shape, -1);
}

static inline void fetch(struct array *a)
{
	MUST(aclrtMemcpy(a->fetched, a->bytes, a->device, a->bytes, D2H));
}

static inline aclDataType type_of(enum number type)
{
	return type == F32 ? ACL_FLOAT : type == F16 ? ACL_FLOAT16 : ACL_BF16;
}

/* Any descriptor of @data; @view is written as for array_create(), and @storage may be NULL. */
static inline aclTensor *label(aclDataType type, const char *view, aclFormat format,
			       const char *storage, void *data)
{
	int64_t dims[10], strides[10], stored[10];
	const char *slash = strchr(view, '/');
	int rank = parse_dims(view, dims), stored_rank = parse_dims(storage ?: view, stored);

	if (slash)
		parse_dims(slash + 1, strides);
	return aclCreateTensor(dims, rank, type, slash ? strides : NULL, 0, format, stored,
			       stored_rank, data);
}

/* The pointer is one element short, and the descriptor's offset makes up for it. */
static inline aclTensor *tensor(const struct array *a)
{
	return aclCreateTensor(a->dims, a->rank, type_of(a->type), a->strides, 1, ND, a->dims,
			       a->rank, (char *)a->device - number_size(a->type));
}

static inline aclTensor *reshaped(const struct array *a, const char *view)
{
	return label(type_of(a->type), view, ND, NULL, a->device);
}

static inline aclTensor *any(enum number type, const char *shape)
{
	return tensor(make(type, shape));
}

static inline aclScalar *scalar(float value)
{
	return aclCreateScalar(&value, ACL_FLOAT);
}

static inline aclIntArray *integers(const char *text)
{
	int64_t values[10];

	return aclCreateIntArray(values, parse_dims(text, values));
}

#endif
