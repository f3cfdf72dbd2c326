/* SPDX-License-Identifier: MIT */
/*
 * Programs include this for the runtime's types. The vendor's older interface, which runs an
 * operator by its name, is not offered: use the aclnn operators.
 */
#ifndef NPU_ACL_OP_H
#define NPU_ACL_OP_H

#include "acl_rt.h"

#endif
