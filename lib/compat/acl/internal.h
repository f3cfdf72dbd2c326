/* SPDX-License-Identifier: MIT */
#ifndef NPU_ACL_INTERNAL_H
#define NPU_ACL_INTERNAL_H

#include "acl/acl.h"
#include "aclnn/aclnn_ops.h"
#include "front.h"

/* The most tensor arguments of an operator. */
#define ACL_MAX_TENSORS 8

struct aclTensor {
	/* The view is always ND and strided. Its dtype is 0 if libnpu has no such type. */
	struct npu_tensor view;
	aclDataType type;
	aclFormat format;
	uint32_t storage_rank;
	uint64_t storage_dims[NPU_MAX_RANK + 2];
	void *data;
};

struct aclIntArray {
	uint64_t count;
	int64_t values[];
};

struct aclScalar {
	double value;
	/* The caller gave an integer that a double cannot hold exactly. */
	bool rounded;
};

/* One tensor argument; its index is its id in the command buffer. */
struct acl_argument {
	/* The name is NULL if the argument is absent. */
	const char *name;
	char *data;
	uint64_t offset;
	uint64_t bytes;
};

/* An operator being planned, and then the executor. */
struct acl_plan {
	struct npu_cmdbuf *cmdbuf;
	/* The function that planned it. */
	const char *planner;
	struct acl_argument arguments[ACL_MAX_TENSORS];
	uint64_t nr_virtual;
	uint64_t workspace_size;
	bool repeatable;
	/* The first failure. Once it is set, the steps below do nothing. */
	int error;
};

/* The status of an API function, whose name goes in front of the message. */
aclError acl_status(const char *function, int result);
aclnnStatus acl_op_status(const char *function, int result);

/* Fails unless this thread has a device. */
int acl_need_context(void);

/* Returns 0 if libnpu has no such type. */
uint32_t acl_dtype(aclDataType type);

/* The dims as text, such as "3x4". Each thread has four buffers for this, used in turn. */
const char *acl_shape(const struct npu_tensor *tensor);

void acl_plan_begin(struct acl_plan *plan, const char *planner);

/* Unless @condition holds, fail with this message. Returns whether all is still well. */
#define acl_plan_require(plan, condition, ...) \
	(!(plan)->error && ((condition) || !((plan)->error = front_fail(-EINVAL, __VA_ARGS__))))

/* Unless the plan has failed, make a libnpu call and remember its failure. */
#define acl_plan_record(plan, call) ((void)((plan)->error = (plan)->error ?: front_check(call)))

/* Fail if @pointer is NULL. Returns whether all is still well. */
#define acl_plan_need(plan, pointer) (!((plan)->error = (plan)->error ?: FRONT_NEED(pointer)))

enum acl_plan_flags {
	ACL_OPTIONAL = 1 << 0,
	/* The caller deals with the NZ format. */
	ACL_MAY_BE_NZ = 1 << 1,
};

/* Describe argument @index in @view and return @view, or NULL if it is absent or refused. */
struct npu_tensor *acl_plan_tensor(struct acl_plan *plan, uint32_t index, const char *name,
				   const aclTensor *tensor, uint32_t flags,
				   struct npu_tensor *view);

/* Update how many bytes an argument spans, after changing its view. */
void acl_plan_measure(struct acl_plan *plan, const struct npu_tensor *view);

/* A dense temporary with the type and dims of @like. */
struct npu_tensor acl_plan_virtual(struct acl_plan *plan, const struct npu_tensor *like);

/* Fill ACL_MAX_TENSORS bindings. While @planning, an argument may still lack its address. */
int acl_plan_bind(const struct acl_plan *plan, bool planning, struct npu_binding *bindings);

aclnnStatus acl_plan_end(struct acl_plan *plan, uint64_t *size, aclOpExecutor **executor);

/* Run @executor, which the function named @planner must have made. */
aclnnStatus acl_launch(const char *function, const char *planner, void *workspace, uint64_t size,
		       aclOpExecutor *executor, aclrtStream stream);

#endif
