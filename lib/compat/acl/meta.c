// SPDX-License-Identifier: MIT
/* Types, and the descriptors of tensors, lists, arrays and scalars. */

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* The program gets the body. The sanitizer keeps a destroyed descriptor whole for a while. */
struct descriptor {
	bool destroyed;
	uint64_t body[];
};

static struct descriptor *descriptor_of(const void *body)
{
	return (struct descriptor *)((char *)body - offsetof(struct descriptor, body));
}

void acl_note_use(const void *descriptor)
{
	if (descriptor && descriptor_of(descriptor)->destroyed)
		npu_sanitizer_stale_handle("descriptor");
}

uint32_t acl_dtype(aclDataType type)
{
	static const uint8_t dtypes[] = {
		[ACL_FLOAT] = NPU_F32,	[ACL_FLOAT16] = NPU_F16, [ACL_BF16] = NPU_BF16,
		[ACL_DOUBLE] = NPU_F64, [ACL_INT8] = NPU_I8,	 [ACL_UINT8] = NPU_U8,
		[ACL_INT16] = NPU_I16,	[ACL_UINT16] = NPU_U16,	 [ACL_INT32] = NPU_I32,
		[ACL_UINT32] = NPU_U32, [ACL_INT64] = NPU_I64,	 [ACL_UINT64] = NPU_U64,
		[ACL_BOOL] = NPU_U8,
	};

	return (uint32_t)type < ARRAY_SIZE(dtypes) ? dtypes[type] : 0;
}

size_t aclDataTypeSize(aclDataType type)
{
	if (type == ACL_COMPLEX64 || type == ACL_COMPLEX128)
		return type == ACL_COMPLEX64 ? 8 : 16;
	return npu_dtype_size(acl_dtype(type));
}

aclFloat16 aclFloatToFloat16(float value)
{
	return npu_f16_from_float(value);
}

float aclFloat16ToFloat(aclFloat16 value)
{
	return npu_f16_to_float(value);
}

static int copy_numbers(const char *name, uint64_t *to, const int64_t *from, uint64_t count,
			uint64_t most)
{
	if (count > most)
		return front_fail(-EINVAL, "%s has %" PRIu64 " entries; the most is %" PRIu64, name,
				  count, most);
	if (count && !from)
		return front_fail(-EFAULT, "%s is NULL", name);
	for (uint64_t i = 0; i < count; i++) {
		if (from[i] < 0)
			return front_fail(-EINVAL, "%s[%" PRIu64 "] is negative", name, i);
		to[i] = from[i];
	}
	return 0;
}

/*
 * Return a copy of @object on the heap, with @extra bytes behind it. If @result is a failure or
 * memory runs out, set the message and return NULL.
 */
static void *hand_out(const char *function, int result, const void *object, size_t size,
		      size_t extra)
{
	struct descriptor *copy = result ? NULL : malloc(sizeof(*copy) + size + extra);

	if (copy) {
		copy->destroyed = false;
		return memcpy(copy->body, object, size);
	}
	acl_op_status(function, result ?: front_out_of_memory());
	return NULL;
}

static int offset_in_bytes(int64_t offset, aclDataType type, uint64_t *bytes)
{
	if (type == ACL_INT4 && offset % 2)
		return front_fail(-EINVAL, "offset %" PRId64 " is in the middle of a byte", offset);
	if (type == ACL_INT4 ? __builtin_mul_overflow(offset / 2, 1, bytes) :
			       __builtin_mul_overflow(offset, aclDataTypeSize(type), bytes))
		return front_fail(-EINVAL, "offset %" PRId64 " is negative or too large", offset);
	return 0;
}

aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewRank, aclDataType type,
			   const int64_t *strides, int64_t offset, aclFormat format,
			   const int64_t *storageDims, uint64_t storageRank, void *data)
{
	aclTensor t = {
		.view = { .size = sizeof(t.view), .flags = NPU_TENSOR_STRIDED,
			  .dtype = acl_dtype(type), .rank = viewRank },
		.type = type,
		.format = format,
		.storage_rank = storageDims ? storageRank : 0,
		.data = data,
	};
	int ret = copy_numbers("viewDims", t.view.dims, viewDims, viewRank, NPU_MAX_RANK) ?:
		  copy_numbers("strides", t.view.strides, strides, strides ? viewRank : 0,
			       viewRank) ?:
		  copy_numbers("storageDims", t.storage_dims, storageDims,
			       storageDims ? storageRank : 0, ARRAY_SIZE(t.storage_dims));

	ret = ret ?: offset_in_bytes(offset, type, &t.view.offset);
	for (uint64_t i = viewRank, stride = 1; !ret && !strides && i--; stride *= t.view.dims[i])
		t.view.strides[i] = stride;
	return hand_out(__func__, ret, &t, sizeof(t), 0);
}

aclIntArray *aclCreateIntArray(const int64_t *values, uint64_t count)
{
	int ret = count > UINT32_MAX / sizeof(*values) ? front_fail(-EINVAL, "count is too large") :
		  count ? FRONT_NEED(values) : 0;
	aclIntArray *array = hand_out(__func__, ret, &count, sizeof(count),
				      count * sizeof(*values));

	if (array && count)
		memcpy(array->values, values, count * sizeof(*values));
	return array;
}

aclTensorList *aclCreateTensorList(const aclTensor *const *tensors, uint64_t count)
{
	int ret = count > UINT16_MAX ? front_fail(-EINVAL, "count is too large") :
		  count ? FRONT_NEED(tensors) : 0;
	aclTensorList *list;

	for (uint64_t i = 0; !ret && i < count; i++)
		if (!tensors[i])
			ret = front_fail(-EFAULT, "tensors[%" PRIu64 "] is NULL", i);
	list = hand_out(__func__, ret, &count, sizeof(count), count * sizeof(void *));
	for (uint64_t i = 0; list && i < count; i++)
		list->tensors[i] = tensors[i];
	return list;
}

static double value_of(const void *from, uint32_t dtype)
{
	uint32_t unused = 64 - 8 * npu_dtype_size(dtype);
	union {
		uint64_t bits;
		float single;
		double wide;
	} value = {};

	memcpy(&value, from, npu_dtype_size(dtype));
	switch (dtype) {
	case NPU_F16:
		return npu_f16_to_float(value.bits);
	case NPU_BF16:
		return npu_bf16_to_float(value.bits);
	case NPU_F32:
		return value.single;
	case NPU_F64:
		return value.wide;
	case NPU_I8:
	case NPU_I16:
	case NPU_I32:
	case NPU_I64:
		return (double)((int64_t)(value.bits << unused) >> unused);
	default:
		return (double)value.bits;
	}
}

aclScalar *aclCreateScalar(void *value, aclDataType type)
{
	int ret = acl_dtype(type) ? FRONT_NEED(value) :
				    front_fail(-EINVAL, "type %d is not supported", type);
	aclScalar scalar = { ret ? 0 : value_of(value, acl_dtype(type)), false };

	if (!ret && (type == ACL_INT64 || type == ACL_UINT64)) {
		uint64_t bits;

		memcpy(&bits, value, sizeof(bits));
		bits = scalar.value < 0 ? -bits : bits;
		/* Without its trailing zeros, the magnitude must fit a double's mantissa. */
		scalar.rounded = bits && bits >> __builtin_ctzll(bits) >> DBL_MANT_DIG;
	}
	return hand_out(__func__, ret, &scalar, sizeof(scalar), 0);
}

static aclnnStatus destroy(const void *body)
{
	struct descriptor *descriptor = body ? descriptor_of(body) : NULL;

	acl_note_use(body);
	if (!descriptor || descriptor->destroyed)
		return ACLNN_SUCCESS;
	descriptor->destroyed = true;
	if (!npu_sanitizer_note(NPU_NOTE_DESTROYED, descriptor, 0))
		free(descriptor);
	return ACLNN_SUCCESS;
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor)
{
	return destroy(tensor);
}

aclnnStatus aclDestroyTensorList(const aclTensorList *list)
{
	for (uint64_t i = 0; list && i < list->count; i++)
		destroy(list->tensors[i]);
	return destroy(list);
}

aclnnStatus aclDestroyIntArray(const aclIntArray *array)
{
	return destroy(array);
}

aclnnStatus aclDestroyScalar(const aclScalar *scalar)
{
	return destroy(scalar);
}
