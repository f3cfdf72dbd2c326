/* SPDX-License-Identifier: MIT */
/*
 * An operator's two calls.
 *
 * The first, aclnnXGetWorkspaceSize(), checks the arguments and makes an executor (plan.c). An
 * executor is a recording, which is a finalized command buffer, and the addresses of the tensors.
 * Every tensor argument is a bound tensor whose id is its index, so a recording depends on no
 * address. It is made once (record.c), and serves all later calls with the same other arguments
 * (cache.c). The second call, aclnnX(), binds the addresses and submits a job (executor.c).
 */
#ifndef NPU_ACL_PLAN_H
#define NPU_ACL_PLAN_H

#include <stdatomic.h>

#include "compose.h"
#include "internal.h"

/* The kinds of parameter. operators.tbl describes them. */
enum acl_kind {
	ACL_KIND_TENSOR,
	ACL_KIND_WEIGHT,
	ACL_KIND_PACKED,
	ACL_KIND_LIST,
	ACL_KIND_INTS,
	ACL_KIND_SCALAR,
	ACL_KIND_FACTOR,
	ACL_KIND_NUMBER,
	ACL_KIND_MATH,
	ACL_KIND_TEXT,
	ACL_KIND_NO_TENSOR,
	ACL_KIND_NO_INTS,
};

static inline bool acl_kind_is_tensor(enum acl_kind kind)
{
	return kind == ACL_KIND_TENSOR || kind == ACL_KIND_WEIGHT || kind == ACL_KIND_PACKED;
}

enum acl_cube_math {
	ACL_KEEP_DTYPE,
	ACL_ALLOW_FP32_DOWN_PRECISION,
	ACL_USE_FP16,
	ACL_USE_HF32,
};

struct acl_parameter {
	const char *name;
	enum acl_kind kind;
	bool optional;
};

/* The members of a tensor list. */
struct acl_views {
	uint32_t count;
	const struct npu_tensor *const *views;
};

/* One argument. For the recording, @view replaces @tensor and @views replaces @list. */
union acl_value {
	const void *pointer;
	const aclTensor *tensor;
	const struct npu_tensor *view;
	const aclTensorList *list;
	const struct acl_views *views;
	const aclIntArray *ints;
	const aclScalar *scalar;
	const char *text;
	int64_t integer;
	double real;
};

/* A row of operators.tbl. */
struct acl_operator {
	const char *name;
	const char *planner;
	void (*record)(struct composer *c, const union acl_value *values);
	uint32_t nr_parameters;
	const struct acl_parameter *parameters;
};

struct acl_recording {
	atomic_uint references;
	struct npu_cmdbuf *cmdbuf;
	/* The bytes of workspace that the caller must give. */
	uint64_t workspace_size;
	uint64_t nr_temporaries;
	/* The bytes that each of an executor's tensors spans. */
	uint64_t bytes[];
};

struct acl_address {
	const char *name;
	/* The index that AclSetTensorAddr() takes, and the id in the command buffer. */
	uint32_t index;
	/* The caller may destroy it once the first call has returned. */
	const aclTensor *descriptor;
	char *data;
	uint64_t offset;
};

struct acl_executor {
	const struct acl_operator *op;
	struct acl_recording *recording;
	bool repeatable;
	/* The tensor arguments that are not NULL, in their order. */
	uint32_t nr_tensors;
	struct acl_address tensors[];
};

/* All that a recording depends on. Arguments that need more than the room here are not cached. */
struct acl_key {
	uint64_t length;
	uint64_t words[127];
};

/* plan.c */
aclnnStatus acl_plan(const struct acl_operator *op, const union acl_value *values, uint64_t *size,
		     aclOpExecutor **executor);

/* record.c: set the recording of @executor. */
int acl_record(struct npu_device *device, struct acl_executor *executor,
	       const union acl_value *values);
void acl_recording_put(struct acl_recording *recording);

/* cache.c: finding gives a reference or NULL, and adding takes a reference of its own. */
void acl_key_make(struct acl_key *key, const struct npu_device *device,
		  const struct acl_operator *op, const union acl_value *values);
struct acl_recording *acl_cache_find(const struct acl_key *key);
void acl_cache_add(const struct acl_key *key, struct acl_recording *recording);
void acl_cache_clear(void);

/* executor.c: find the buffer of tensor @i, and check that the tensor lies within it. */
int acl_executor_bind(const struct acl_executor *executor, uint32_t i, struct npu_binding *binding);
void acl_executor_free(struct acl_executor *executor);
aclnnStatus acl_launch(const struct acl_operator *op, void *workspace, uint64_t size,
		       aclOpExecutor *handle, aclrtStream stream);

#endif
