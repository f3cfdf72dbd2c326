// SPDX-License-Identifier: MIT
/* Reading and writing the public structs at the size that the caller knows. */

#include "user_struct.h"

/* A size above this was never set, and reading that far might fault. */
#define MAX_STRUCT_SIZE 4096

static u32 size_of(const void *user)
{
	return *(const u32 *)user;
}

static int check_size(const char *call, const char *name, const void *user, size_t first,
		      size_t known)
{
	if (!user)
		return npu_fail_null(call, name);
	if (size_of(user) < first || size_of(user) > MAX_STRUCT_SIZE)
		return npu_fail(-EINVAL, "%s: the size field of %s is %u; set it to sizeof, %zu",
				call, name, size_of(user), known);
	return 0;
}

static int check_readable(const char *call, const char *name, const void *user, size_t first,
			  size_t known)
{
	int ret = check_size(call, name, user, first, known);

	for (size_t i = known; !ret && i < size_of(user); i++)
		if (((const u8 *)user)[i])
			return npu_fail(-EOPNOTSUPP,
					"%s: %s sets byte %zu, but this release knows only %zu bytes",
					call, name, i, known);
	return ret;
}

int npu_struct_read_sized(const char *call, const char *name, const void *user, void *ours,
			  size_t first, size_t known)
{
	int ret = check_readable(call, name, user, first, known);
	size_t shared;

	if (ret)
		return ret;
	shared = npu_min(size_of(user), known);
	memcpy(ours, user, shared);
	if (shared < known)
		memset((u8 *)ours + shared, 0, known - shared);
	*(u32 *)ours = known;
	return 0;
}

int npu_struct_write_sized(const char *call, const char *name, void *user, const void *ours,
			   size_t first, size_t known)
{
	int ret = check_size(call, name, user, first, known);
	size_t shared;

	if (ret)
		return ret;
	shared = npu_min(size_of(user), known);
	memcpy((u32 *)user + 1, (const u32 *)ours + 1, shared - sizeof(u32));
	memset((u8 *)user + shared, 0, size_of(user) - shared);
	return 0;
}
