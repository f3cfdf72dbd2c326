// SPDX-License-Identifier: MIT

#include <stdarg.h>
#include <stdio.h>

#include "base.h"
#include "config.h"

/* A size above this was never set, and reading that far might fault. */
#define MAX_STRUCT_SIZE 4096

/* These are read in place. One that grows first needs code to widen an older caller's. */
#define FIRST_SIZE(type, bytes) \
	_Static_assert(sizeof(void *) != 8 || sizeof(struct type) == (bytes), #type " has grown")

FIRST_SIZE(npu_binding, 48);
FIRST_SIZE(npu_device_info, 104);
FIRST_SIZE(npu_device_options, 32);
FIRST_SIZE(npu_elementwise, 48);
FIRST_SIZE(npu_job, 56);
FIRST_SIZE(npu_matmul, 64);
FIRST_SIZE(npu_norm, 128);
FIRST_SIZE(npu_norm_backward, 96);
FIRST_SIZE(npu_pad, 160);
FIRST_SIZE(npu_pad_rows, 48);
FIRST_SIZE(npu_pad_tiling, 48);
FIRST_SIZE(npu_softmax, 40);
FIRST_SIZE(npu_tensor, 176);

static _Thread_local char message[768];

const char *npu_version(void)
{
	return PACKAGE_VERSION;
}

const char *npu_error_message(void)
{
	return message;
}

void npu_error_set(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
}

static int check_range(const char *call, const char *name, u32 size, size_t known)
{
	if (size < known || size > MAX_STRUCT_SIZE)
		return npu_fail(-EINVAL, "%s: the size field of %s is %u; set it to sizeof, %zu",
				call, name, size, known);
	return 0;
}

int npu_struct_check_size(const char *call, const char *name, const void *user, size_t known)
{
	u32 size = *(const u32 *)user;
	int ret = check_range(call, name, size, known);

	for (size_t i = known; !ret && i < size; i++)
		if (((const u8 *)user)[i])
			return npu_fail(-EOPNOTSUPP,
					"%s: %s sets byte %zu, but this release knows only %zu bytes",
					call, name, i, known);
	return ret;
}

int npu_struct_write(const char *call, const char *name, void *user, const void *ours, size_t known)
{
	u32 *size = user;
	int ret;

	if (!user)
		return npu_fail_null(call, name);
	ret = check_range(call, name, *size, known);
	if (ret)
		return ret;
	memcpy(size + 1, (const u32 *)ours + 1, known - sizeof(*size));
	memset((u8 *)user + known, 0, *size - known);
	return 0;
}

bool npu_charge(_Atomic u64 *counter, u64 amount, u64 limit)
{
	u64 old = atomic_load(counter);

	do {
		if (old > limit || amount > limit - old)
			return false;
	} while (!atomic_compare_exchange_weak(counter, &old, old + amount));
	return true;
}

bool npu_array_grow(void *items, size_t *room, size_t wanted, size_t item_size)
{
	size_t count = npu_max(wanted, 2 * *room);
	void *memory;

	memcpy(&memory, items, sizeof(memory));
	memory = reallocarray(memory, count, item_size);
	if (!memory)
		return false;
	memcpy(items, &memory, sizeof(memory));
	*room = count;
	return true;
}

bool npu_parse_number(const char **text, u64 most, u64 *value)
{
	const char *start = *text;

	for (*value = 0; **text >= '0' && **text <= '9'; ++*text)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **text - '0', value) || *value > most)
			return false;
	return *text != start;
}
