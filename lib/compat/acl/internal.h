/* SPDX-License-Identifier: MIT */
#ifndef NPU_ACL_INTERNAL_H
#define NPU_ACL_INTERNAL_H

#include "acl/acl.h"
#include "aclnn/aclnn_ops.h"
#include "front.h"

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

struct aclTensorList {
	uint64_t count;
	const struct aclTensor *tensors[];
};

/* The status of an API function, whose name goes in front of the message. */
aclError acl_status(const char *function, int result);
aclnnStatus acl_op_status(const char *function, int result);

/* Tell the sanitizer if the program's tensor, list, array or scalar is destroyed. It may be NULL. */
void acl_note_use(const void *descriptor);

/* Fails unless this thread has a device. */
int acl_need_context(void);

/* Returns 0 if libnpu has no such type. */
uint32_t acl_dtype(aclDataType type);

#endif
