// SPDX-License-Identifier: GPL-2.0 OR MIT

#include <linux/uaccess.h>

#include "npu_struct.h"

int npu_struct_check_size(size_t first_size, size_t user_size)
{
	if (user_size < first_size)
		return -EINVAL;
	return user_size > PAGE_SIZE ? -E2BIG : 0;
}

int npu_struct_copy(void *to, size_t size, size_t first_size, const void __user *user,
		    size_t user_size)
{
	return npu_struct_check_size(first_size, user_size) ?:
	       copy_struct_from_user(to, size, user, user_size);
}
