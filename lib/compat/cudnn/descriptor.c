// SPDX-License-Identifier: MIT

#include <stdlib.h>
#include <string.h>

#include "descriptor.h"

static size_t position(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	size_t i = 0;

	while (desc->kind->attributes[i].text && desc->kind->attributes[i].name != name)
		i++;
	return i;
}

const struct cudnn_attribute *desc_attribute(const struct desc *desc,
					     cudnnBackendAttributeName_t name)
{
	return &desc->kind->attributes[position(desc, name)];
}

static bool holds_descriptors(const struct desc *desc, size_t at)
{
	return desc->kind->attributes[at].type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
}

/* This takes over @values, and takes a reference to each descriptor among them. */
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

int desc_store(struct desc *desc, cudnnBackendAttributeName_t name, const union value *values,
	       int64_t count)
{
	union value *copy = count ? malloc(count * sizeof(*copy)) : NULL;

	if (count && !copy)
		return front_out_of_memory();
	if (count)
		memcpy(copy, values, count * sizeof(*copy));
	replace(desc, position(desc, name), copy, count);
	return 0;
}

struct desc *desc_create(const struct kind *kind)
{
	struct desc *desc = calloc(1, sizeof(*desc));

	if (!desc) {
		front_out_of_memory();
		return NULL;
	}
	desc->references = 1;
	desc->kind = kind;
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
	return desc_attribute(desc, name)->text;
}

int64_t desc_count(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return desc->counts[position(desc, name)];
}

const union value *desc_values(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return desc->values[position(desc, name)];
}

union value desc_value(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	const struct cudnn_attribute *attribute = desc_attribute(desc, name);

	if (desc_count(desc, name))
		return desc_values(desc, name)[0];
	if (attribute->type == CUDNN_TYPE_DOUBLE)
		return (union value){ .real = attribute->fallback };
	return (union value){ .integer = (int64_t)attribute->fallback };
}

int64_t desc_integer(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return desc_value(desc, name).integer;
}

double desc_real(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return desc_value(desc, name).real;
}

struct desc *desc_child(const struct desc *desc, cudnnBackendAttributeName_t name)
{
	return desc_value(desc, name).desc;
}

int desc_find_any(const char *what, const void *handle, struct desc **desc)
{
	*desc = front_handle_find(FRONT_DESCRIPTOR, handle);
	if (*desc)
		return 0;
	return front_fail(handle ? -EINVAL : -EFAULT, "%s is %s", what,
			  handle ? "destroyed, or no descriptor at all" : "NULL");
}

int desc_find_of_kind(const char *what, const void *handle, const struct kind *kind,
		      struct desc **desc)
{
	int ret = desc_find_any(what, handle, desc);

	if (ret)
		return ret;
	if (kind ? (*desc)->kind == kind : !!(*desc)->kind->record)
		return 0;
	return front_fail(CUDNN_STATUS_BAD_PARAM_DESCRIPTOR_TYPE, "%s is a %s; expected %s", what,
			  (*desc)->kind->text, kind ? kind->text : "an operation");
}

int desc_find(const char *what, const void *handle, const struct kind *kind, struct desc **desc)
{
	int ret = desc_find_of_kind(what, handle, kind, desc);

	if (ret || (*desc)->finalized)
		return ret;
	return front_fail(CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED,
			  "%s is not finalized; call cudnnBackendFinalize on it first", what);
}
