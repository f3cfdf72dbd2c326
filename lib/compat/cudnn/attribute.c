// SPDX-License-Identifier: MIT
/* Setting and getting the attributes of a descriptor of any kind. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "descriptor.h"
#include "handle.h"

/* This is far more operations or tensors than a command buffer holds. */
#define MAX_VALUES (1 << 20)

#define TYPE(name, size) \
	[CUDNN_TYPE_##name] = { "CUDNN_TYPE_" #name, size }

/* The types that some attribute has. */
static const struct {
	const char *text;
	size_t size;
} types[] = {
	TYPE(HANDLE, sizeof(void *)), TYPE(VOID_PTR, sizeof(void *)),
	TYPE(BACKEND_DESCRIPTOR, sizeof(void *)), TYPE(BOOLEAN, 1), TYPE(CHAR, 1), TYPE(INT32, 4),
	TYPE(INT64, 8), TYPE(FLOAT, 4), TYPE(DOUBLE, 8), TYPE(DATA_TYPE, 4), TYPE(HEUR_MODE, 4),
	TYPE(NAN_PROPOGATION, 4), TYPE(NUMERICAL_NOTE, 4), TYPE(BEHAVIOR_NOTE, 4),
	TYPE(POINTWISE_MODE, 4), TYPE(TENSOR_REORDERING_MODE, 4), TYPE(NORM_MODE, 4),
	TYPE(NORM_FWD_PHASE, 4), TYPE(BN_FINALIZE_STATS_MODE, 4),
};

/* A value as the caller has it. */
union raw {
	uint8_t byte;
	int32_t word;
	float single;
	union value whole;
};

/* Find an attribute. One can be read only if its descriptor is finalized, and set only if not. */
static int find_attribute(const void *handle, bool finalized, cudnnBackendAttributeName_t name,
			  cudnnBackendAttributeType_t type, struct desc **desc)
{
	const struct cudnn_attribute *attribute;
	int ret = desc_find_any("the descriptor", handle, desc);

	if (ret)
		return ret;
	attribute = desc_attribute(*desc, name);
	if (!attribute->text)
		return front_fail(-EINVAL, "a %s has no attribute %d", (*desc)->kind->text, name);
	if ((*desc)->finalized != finalized)
		return front_fail(CUDNN_STATUS_NOT_INITIALIZED, "%s can be %s cudnnBackendFinalize",
				  attribute->text,
				  finalized ? "read only after" : "set only before");
	if (type == attribute->type ||
	    (type == CUDNN_TYPE_FLOAT && attribute->type == CUDNN_TYPE_DOUBLE) ||
	    (type == CUDNN_TYPE_INT64 && attribute->type == CUDNN_TYPE_INT32))
		return 0;
	return front_fail(CUDNN_STATUS_BAD_PARAM_ATTRIBUTE_TYPE, "%s has the type %s, not type %d",
			  attribute->text, types[attribute->type].text, type);
}

/* Whether @value is an enumerator of @type, if that is an enumeration. */
static bool is_enumerator(cudnnBackendAttributeType_t type, uint64_t value)
{
	switch (type) {
	case CUDNN_TYPE_BN_FINALIZE_STATS_MODE:
		return value <= CUDNN_BN_FINALIZE_STATISTICS_INFERENCE;
	case CUDNN_TYPE_DATA_TYPE:
		return value <= CUDNN_DATA_FAST_FLOAT_FOR_FP8;
	case CUDNN_TYPE_HEUR_MODE:
		return value < CUDNN_HEUR_MODES_COUNT;
	case CUDNN_TYPE_NAN_PROPOGATION:
		return value <= CUDNN_PROPAGATE_NAN;
	case CUDNN_TYPE_NORM_FWD_PHASE:
		return value <= CUDNN_NORM_FWD_TRAINING;
	case CUDNN_TYPE_NORM_MODE:
		return value <= CUDNN_ADA_LAYER_NORM;
	case CUDNN_TYPE_TENSOR_REORDERING_MODE:
		return value <= CUDNN_TENSOR_REORDERING_F16x16;
	case CUDNN_TYPE_POINTWISE_MODE:
		switch (value) {
		case CUDNN_POINTWISE_ADD ... CUDNN_POINTWISE_ATAN2:
		case CUDNN_POINTWISE_RELU_FWD ... CUDNN_POINTWISE_GELU_APPROX_TANH_FWD:
		case CUDNN_POINTWISE_RELU_BWD ... CUDNN_POINTWISE_GELU_APPROX_TANH_BWD:
		case CUDNN_POINTWISE_CMP_EQ ... CUDNN_POINTWISE_CMP_LE:
		case CUDNN_POINTWISE_LOGICAL_AND ... CUDNN_POINTWISE_LOGICAL_NOT:
		case CUDNN_POINTWISE_GEN_INDEX:
		case CUDNN_POINTWISE_BINARY_SELECT:
			return true;
		default:
			return false;
		}
	default:
		return true;
	}
}

static int read_value(const struct cudnn_attribute *attribute, cudnnBackendAttributeType_t type,
		      const void *from, union value *value)
{
	cudaStream_t stream;
	union raw raw = {};

	memcpy(&raw, from, types[type].size);
	*value = raw.whole;
	if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
		return desc_find(attribute->text, value->pointer, attribute->kind, &value->desc);
	if (type == CUDNN_TYPE_HANDLE && handle_stream(value->pointer, &stream))
		return front_fail(-EINVAL, "%s: %s", attribute->text, front_message());
	if (type == CUDNN_TYPE_FLOAT)
		value->real = raw.single;
	else if (types[type].size == 4)
		value->integer = raw.word;
	if (!is_enumerator(type, value->integer))
		return front_fail(-EINVAL, "%s is %" PRId64 "; expected a value of %s",
				  attribute->text, value->integer, types[type].text);
	return 0;
}

static int set(struct desc *desc, cudnnBackendAttributeName_t name,
	       cudnnBackendAttributeType_t type, int64_t count, const char *from)
{
	const struct cudnn_attribute *attribute = desc_attribute(desc, name);
	union value *values;
	int ret = 0;

	if (attribute->flags & READ_ONLY)
		return front_fail(-EINVAL, "%s is read-only", attribute->text);
	if (attribute->flags & LIST ? count < 0 || count > MAX_VALUES : count != 1)
		return front_fail(-EINVAL, "%s takes %s, not %" PRId64, attribute->text,
				  attribute->flags & LIST ? "a list" : "1 value", count);
	if (count && !from)
		return front_fail(-EFAULT, "the values of %s are NULL", attribute->text);
	if (count && (attribute->flags & REFUSED))
		return front_fail(-EOPNOTSUPP, "%s is not supported", attribute->text);
	values = calloc(count + 1, sizeof(*values));
	if (!values)
		return front_out_of_memory();
	for (int64_t i = 0; i < count && !ret; i++)
		ret = read_value(attribute, type, from + i * types[type].size, &values[i]);
	if (!ret)
		ret = desc_store(desc, name, values, count);
	free(values);
	return ret;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
				       cudnnBackendAttributeName_t name,
				       cudnnBackendAttributeType_t type, int64_t count,
				       const void *values)
{
	struct desc *desc;

	return cudnn_status(__func__, find_attribute(descriptor, false, name, type, &desc) ?:
				      set(desc, name, type, count, values));
}

/* To read a descriptor, the caller passes one of the same kind, which becomes a copy of @from. */
static int fill(const char *what, const void *handle, const struct desc *from)
{
	struct desc *to;
	int ret = desc_find_of_kind(what, handle, from->kind, &to);

	if (ret || to == from)
		return ret;
	if (to->finalized && to->references > 1)
		ret = front_fail(-EINVAL, "%s would overwrite a descriptor that is in use", what);
	for (size_t at = 0; !ret && from->kind->attributes[at].text; at++)
		ret = desc_store(to, from->kind->attributes[at].name, from->values[at],
				 from->counts[at]);
	if (ret)
		return ret;
	if (from->program)
		from->program->references++;
	program_put(to->program);
	to->program = from->program;
	to->finalized = true;
	return 0;
}

static int write_value(const struct cudnn_attribute *attribute, cudnnBackendAttributeType_t type,
		       union value value, void *to)
{
	union raw raw = { .whole = value };

	if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
		return fill(attribute->text, *(void **)to, value.desc);
	if (type == CUDNN_TYPE_FLOAT)
		raw.single = (float)value.real;
	/* The machine is little-endian, so this also narrows an integer. */
	memcpy(to, &raw, types[type].size);
	return 0;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
				       cudnnBackendAttributeName_t name,
				       cudnnBackendAttributeType_t type, int64_t capacity,
				       int64_t *count, void *values)
{
	const struct cudnn_attribute *attribute;
	struct desc *desc;
	int64_t total;
	int ret = find_attribute(descriptor, true, name, type, &desc);

	if (ret)
		return cudnn_status(__func__, ret);
	attribute = desc_attribute(desc, name);
	if (type == CUDNN_TYPE_CHAR)
		ret = front_fail(-EOPNOTSUPP, "%s is not supported", attribute->text);
	else if (capacity < 0)
		ret = front_fail(-EINVAL, "the capacity for %s is negative", attribute->text);
	total = desc_count(desc, name);
	/* A single number that was not set reads as its fallback. */
	if (!total && !(attribute->flags & LIST) && type != CUDNN_TYPE_BACKEND_DESCRIPTOR)
		total = 1;
	for (int64_t i = 0; !ret && values && i < total && i < capacity; i++)
		ret = write_value(attribute, type,
				  i ? desc_values(desc, name)[i] : desc_value(desc, name),
				  (char *)values + i * types[type].size);
	if (!ret && count)
		*count = total;
	return cudnn_status(__func__, ret);
}
