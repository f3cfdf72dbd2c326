// SPDX-License-Identifier: MIT
/* What the formats share. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "internal.h"

static __thread char message[8192];

const char *npu_file_error(void)
{
	return message;
}

int npu_file_fail(const char *format, ...)
{
	char text[sizeof(message)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* Messages quote files, which must not get to drive the terminal. */
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	memcpy(message, text, strlen(text) + 1);
	return -1;
}

int npu_file_fail_in(const char *path)
{
	return npu_file_fail("%s: %s", path, message);
}

int npu_file_fail_errno(const char *path)
{
	return npu_file_fail("%s: %s", path, strerror(errno));
}

int npu_array_bytes(const struct npu_array *array, uint64_t *bytes)
{
	int64_t product = (int64_t)npu_dtype_size(array->dtype);
	bool empty = false;

	for (uint32_t i = 0; i < array->rank; i++) {
		if (!array->dims[i])
			empty = true;
		else if (__builtin_mul_overflow(product, array->dims[i], &product))
			return npu_file_fail("the shape is too large");
	}
	*bytes = empty ? 0 : product;
	return 0;
}

static bool starts_with(const void *data, size_t size, const char *magic)
{
	return size >= strlen(magic) && !memcmp(data, magic, strlen(magic));
}

int npu_file_identify(const void *data, size_t size, enum npu_file_format *format)
{
	static const struct {
		const char *magic;
		const char *what;
	} others[] = {
		{ "PK\3\4", "a zip archive, such as an .npz or a PyTorch checkpoint; save one array with np.save(), or use safetensors" },
		{ "\x80\2", "a Python pickle; save the array with np.save()" },
		{ "\x80\3", "a Python pickle; save the array with np.save()" },
		{ "\x80\4", "a Python pickle; save the array with np.save()" },
		{ "\x80\5", "a Python pickle; save the array with np.save()" },
		{ "\x1f\x8b", "compressed with gzip; unpack it first" },
		{ "version https://git-lfs", "a Git LFS pointer; get the data with 'git lfs pull'" },
	};
	const uint8_t *bytes = data;

	if (!size)
		return npu_file_fail("the file is empty");
	if (starts_with(data, size, NPU_NPY_MAGIC)) {
		*format = NPU_FILE_NPY;
		return 0;
	}
	/* No magic number: a header's length, which is far below 2^32, and then JSON. */
	if (size > 8 && !memcmp(bytes + 4, "\0\0\0\0{", 5)) {
		*format = NPU_FILE_SAFETENSORS;
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (starts_with(data, size, others[i].magic))
			return npu_file_fail("this is %s", others[i].what);
	if (size <= 8)
		return npu_file_fail("truncated: %zu bytes are too few for any header", size);
	return npu_file_fail("neither an .npy nor a safetensors file");
}
