// SPDX-License-Identifier: MIT
/* The life of a descriptor of any kind: create, set, finalize, get, destroy. */

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* Far more operations or tensors than a command buffer holds. */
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
	TYPE(NORM_FWD_PHASE, 4),
};

/* A value as the caller has it. */
union raw {
	uint8_t byte;
	int32_t word;
	float single;
	union value whole;
};

static int out_of_memory(void)
{
	return front_fail(-ENOMEM, "out of host memory");
}

/* That of the empty last entry if the kind has no such attribute. */
static size_t position(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	size_t i = 0;

	while (desc->kind->attributes[i].text && desc->kind->attributes[i].name != name)
		i++;
	return i;
}

static bool holds_descriptors(const struct desc *desc, size_t at)
{
	return desc->kind->attributes[at].type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
}

/* Takes over @values, and new references to the descriptors among them. */
static void replace(struct desc *desc, size_t at, union value *values, int64_t count)
{
	for (int64_t i = 0; i < count && holds_descriptors(desc, at); i++)
		values[i].desc->references++;
	for (int64_t i = 0; i < desc->counts[at] && holds_descriptors(desc, at); i++)
		desc_put(desc->values[at][i].desc);
	free(desc->values[at]);
	desc->values[at] = values;
	desc->counts[at] = count;
}

static int store(struct desc *desc, size_t at, const union value *values, int64_t count)
{
	union value *copy = count ? malloc(count * sizeof(*copy)) : NULL;

	if (count && !copy)
		return out_of_memory();
	replace(desc, at, count ? memcpy(copy, values, count * sizeof(*copy)) : NULL, count);
	return 0;
}

int desc_store(struct desc *desc, cudnnBackendAttributeName_t name, union value value)
{
	return store(desc, position(desc, name), &value, 1);
}

struct desc *desc_create(cudnnBackendDescriptorType_t kind)
{
	struct desc *desc = calloc(1, sizeof(*desc));

	if (!desc) {
		out_of_memory();
		return NULL;
	}
	desc->references = 1;
	desc->kind = kind_find(kind);
	return desc;
}

void desc_put(struct desc *desc)
{
	if (!desc || --desc->references)
		return;
	for (size_t at = 0; desc->kind->attributes[at].text; at++)
		replace(desc, at, NULL, 0);
	program_put(desc->program);
	free(desc);
}

const char *desc_name(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return desc->kind->attributes[position(desc, name)].text;
}

int64_t desc_count(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return desc->counts[position(desc, name)];
}

const union value *desc_values(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return desc->values[position(desc, name)];
}

static union value first_value(const struct desc *desc, size_t at)
{
	const struct attribute *attribute = &desc->kind->attributes[at];

	if (desc->counts[at])
		return desc->values[at][0];
	if (attribute->type == CUDNN_TYPE_DOUBLE)
		return (union value){ .real = attribute->fallback };
	return (union value){ .integer = (int64_t)attribute->fallback };
}

int64_t desc_integer(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return first_value(desc, position(desc, name)).integer;
}

double desc_real(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return first_value(desc, position(desc, name)).real;
}

struct desc *desc_child(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return first_value(desc, position(desc, name)).desc;
}

static int find_any(const char *what, const void *handle, struct desc **desc)
{
	*desc = front_handle_find(FRONT_DESCRIPTOR, handle);
	if (*desc)
		return 0;
	return front_fail(handle ? -EINVAL : -EFAULT, "%s is %s", what,
			  handle ? "destroyed, or no descriptor at all" : "NULL");
}

static int find_of_kind(const char *what, const void *handle, int kind, struct desc **desc)
{
	int ret = find_any(what, handle, desc);

	if (ret)
		return ret;
	if (kind == ANY_OPERATION ? !!(*desc)->kind->record : (int)(*desc)->kind->number == kind)
		return 0;
	return front_fail(CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE, "%s is a %s; expected %s", what,
			  (*desc)->kind->text,
			  kind == ANY_OPERATION ? "an operation" : kind_find(kind)->text);
}

int desc_find(const char *what, const void *handle, int kind, struct desc **desc)
{
	int ret = find_of_kind(what, handle, kind, desc);

	if (ret || (*desc)->finalized)
		return ret;
	return front_fail(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED,
			  "%s is not finalized; call cudnnBackendFinalize on it first", what);
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind,
					   cudnnBackendDescriptor_t *descriptor)
{
	struct desc *desc;
	int ret = FRONT_NEED(descriptor);

	if (!ret && !kind_find(kind))
		ret = front_fail(-EOPNOTSUPP, "descriptors of kind %d are not supported", kind);
	if (ret)
		return cudnn_status(__func__, ret);
	desc = desc_create(kind);
	ret = front_handle_add(FRONT_DESCRIPTOR, desc, descriptor);
	if (ret)
		desc_put(desc);
	return cudnn_status(__func__, ret);
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor)
{
	struct desc *desc;
	int ret = descriptor ? find_any("the descriptor", descriptor, &desc) : 0;

	desc_put(front_handle_take(FRONT_DESCRIPTOR, descriptor));
	return cudnn_status(__func__, ret);
}

/* Find an attribute that is to be read, if @finalized, or else set. */
static int find_attribute(const void *handle, bool finalized, cudnnBackendAttributeName_t name,
			  cudnnBackendAttributeType_t type, struct desc **desc, size_t *at)
{
	const struct attribute *attribute;
	int ret = find_any("the descriptor", handle, desc);

	if (ret)
		return ret;
	*at = position(*desc, name);
	attribute = &(*desc)->kind->attributes[*at];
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

static int read_value(const struct attribute *attribute, cudnnBackendAttributeType_t type,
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

static int set(struct desc *desc, size_t at, cudnnBackendAttributeType_t type, int64_t count,
	       const char *from)
{
	const struct attribute *attribute = &desc->kind->attributes[at];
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
		return out_of_memory();
	for (int64_t i = 0; i < count && !ret; i++)
		ret = read_value(attribute, type, from + i * types[type].size, &values[i]);
	if (ret)
		free(values);
	else
		replace(desc, at, values, count);
	return ret;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
				       cudnnBackendAttributeName_t name,
				       cudnnBackendAttributeType_t type, int64_t count,
				       const void *values)
{
	struct desc *desc;
	size_t at;

	return cudnn_status(__func__, find_attribute(descriptor, false, name, type, &desc, &at) ?:
				      set(desc, at, type, count, values));
}

/* Make the caller's empty descriptor a twin of @from. */
static int fill(const char *what, const void *handle, const struct desc *from)
{
	struct desc *to;
	int ret = find_of_kind(what, handle, from->kind->number, &to);

	if (ret || to == from)
		return ret;
	if (to->finalized && to->references > 1)
		ret = front_fail(-EINVAL, "%s would overwrite a descriptor that is in use", what);
	for (size_t at = 0; !ret && from->kind->attributes[at].text; at++)
		ret = store(to, at, from->values[at], from->counts[at]);
	if (ret)
		return ret;
	if (from->program)
		from->program->references++;
	program_put(to->program);
	to->program = from->program;
	to->finalized = true;
	return 0;
}

static int write_value(const struct attribute *attribute, cudnnBackendAttributeType_t type,
		       union value value, void *to)
{
	union raw raw = { .whole = value };

	if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
		return fill(attribute->text, *(void **)to, value.desc);
	if (type == CUDNN_TYPE_FLOAT)
		raw.single = (float)value.real;
	/* An integer's low bytes come first. */
	memcpy(to, &raw, types[type].size);
	return 0;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
				       cudnnBackendAttributeName_t name,
				       cudnnBackendAttributeType_t type, int64_t capacity,
				       int64_t *count, void *values)
{
	const struct attribute *attribute;
	struct desc *desc;
	int64_t total;
	size_t at;
	int ret = find_attribute(descriptor, true, name, type, &desc, &at);

	if (ret)
		return cudnn_status(__func__, ret);
	attribute = &desc->kind->attributes[at];
	if (type == CUDNN_TYPE_CHAR)
		ret = front_fail(-EOPNOTSUPP, "%s is not supported", attribute->text);
	else if (capacity < 0)
		ret = front_fail(-EINVAL, "the capacity for %s is negative", attribute->text);
	/* A number that was not set has its default. */
	total = desc->counts[at] ?: !(attribute->flags & LIST) && !holds_descriptors(desc, at);
	for (int64_t i = 0; !ret && values && i < total && i < capacity; i++)
		ret = write_value(attribute, type, i ? desc->values[at][i] : first_value(desc, at),
				  (char *)values + i * types[type].size);
	if (!ret && count)
		*count = total;
	return cudnn_status(__func__, ret);
}

static int finalize(struct desc *desc)
{
	const struct kind *kind = desc->kind;
	int ret;

	if (desc->finalized)
		return front_fail(-EINVAL, "this %s is finalized already", kind->text);
	for (size_t at = 0; kind->attributes[at].text; at++)
		if ((kind->attributes[at].flags & REQUIRED) && !desc->counts[at])
			return front_fail(-EINVAL, "%s is required, and was not set",
					  kind->attributes[at].text);
	ret = kind->finalize ? kind->finalize(desc) :
			       front_fail(-EOPNOTSUPP, "a %s is not supported", kind->text);
	desc->finalized = !ret;
	return ret;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
	struct desc *desc;

	return cudnn_status(__func__, find_any("the descriptor", descriptor, &desc) ?:
			    finalize(desc));
}
