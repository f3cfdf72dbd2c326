// SPDX-License-Identifier: MIT
/* From errnos to the vendor's codes, and the messages that go with them. */

#include <stdio.h>

#include "internal.h"

static aclError runtime_code(int result)
{
	switch (-result) {
	case EFAULT:
		return ACL_ERROR_INVALID_PARAM;
	case EBADF:
	case EDOM:
	case EINVAL:
	case ETIME:
		return ACL_ERROR_RT_PARAM_INVALID;
	case EOPNOTSUPP:
		return ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
	case ENOMEM:
	case ENOSPC:
		return ACL_ERROR_RT_MEMORY_ALLOCATION;
	case ECANCELED:
	case EIO:
	case ENODEV:
	case ETIMEDOUT:
		return ACL_ERROR_RT_AICORE_EXCEPTION;
	default:
		return ACL_ERROR_INTERNAL_ERROR;
	}
}

aclError acl_status(const char *function, int result)
{
	if (!result)
		return ACL_SUCCESS;
	return front_fail(result > 0 ? result : runtime_code(result), "%s: %s", function,
			  front_message());
}

aclnnStatus acl_op_status(const char *function, int result)
{
	switch (-result) {
	case EFAULT:
		return front_fail(ACLNN_ERR_PARAM_NULLPTR, "EZ1001: %s: %s", function,
				  front_message());
	case E2BIG:
	case EBADF:
	case EINVAL:
	case EOPNOTSUPP:
		return front_fail(ACLNN_ERR_PARAM_INVALID, "EZ1001: %s: %s", function,
				  front_message());
	default:
		return acl_status(function, result < 0 ? ACLNN_ERR_INNER : result);
	}
}

const char *aclGetRecentErrMsg(void)
{
	static __thread char text[512];

	snprintf(text, sizeof(text), "%s", front_message());
	*front_message() = '\0';
	return *text ? text : NULL;
}
