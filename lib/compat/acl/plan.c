// SPDX-License-Identifier: MIT
/* The first call of every operator: from its arguments to an executor. */

#include <inttypes.h>
#include <stdlib.h>

#include "plan.h"

static bool is_plain(aclFormat format)
{
	switch (format) {
	case ACL_FORMAT_UNDEFINED:
	case ACL_FORMAT_ND:
	case ACL_FORMAT_NC:
	case ACL_FORMAT_NCL:
	case ACL_FORMAT_NCHW:
	case ACL_FORMAT_NHWC:
	case ACL_FORMAT_HWCN:
	case ACL_FORMAT_NCDHW:
	case ACL_FORMAT_NDHWC:
		return true;
	default:
		return false;
	}
}

static int add_tensor(struct acl_executor *executor, const struct acl_parameter *parameter,
		      uint32_t index, const aclTensor *t)
{
	const char *name = parameter->name;

	acl_note_use(t);
	if (!t->view.dtype && !(t->type == ACL_INT4 && parameter->kind == ACL_KIND_PACKED))
		return front_fail(-EINVAL, "%s has type %d, which is not supported", name, t->type);
	if (!is_plain(t->format) &&
	    !(t->format == ACL_FORMAT_FRACTAL_NZ && parameter->kind == ACL_KIND_WEIGHT))
		return front_fail(-EINVAL, "%s has format %d, but must be ND", name, t->format);
	executor->tensors[executor->nr_tensors++] =
		(struct acl_address){ name, index, t, t->data, t->view.offset };
	return 0;
}

/* Check one argument, and add its tensors to @executor. *@index counts absent tensors too. */
static int add_argument(struct acl_executor *executor, const struct acl_parameter *parameter,
			union acl_value value, uint32_t *index)
{
	const char *name = parameter->name;
	int ret = 0;

	if (parameter->kind != ACL_KIND_NUMBER && parameter->kind != ACL_KIND_MATH &&
	    !value.pointer && !parameter->optional)
		return front_fail(-EFAULT, "%s is NULL", name);

	switch (parameter->kind) {
	case ACL_KIND_TENSOR:
	case ACL_KIND_WEIGHT:
	case ACL_KIND_PACKED:
		if (value.tensor)
			ret = add_tensor(executor, parameter, *index, value.tensor);
		++*index;
		return ret;
	case ACL_KIND_LIST:
		acl_note_use(value.list);
		for (uint64_t i = 0; !ret && value.list && i < value.list->count; i++)
			ret = add_tensor(executor, parameter, (*index)++, value.list->tensors[i]);
		return ret;
	case ACL_KIND_NO_TENSOR:
	case ACL_KIND_NO_INTS:
		*index += parameter->kind == ACL_KIND_NO_TENSOR;
		if (value.pointer)
			return front_fail(-EOPNOTSUPP, "%s is not supported, and must be NULL",
					  name);
		return 0;
	case ACL_KIND_INTS:
	case ACL_KIND_FACTOR:
		acl_note_use(value.pointer);
		return 0;
	case ACL_KIND_SCALAR:
		acl_note_use(value.scalar);
		if (value.scalar && value.scalar->rounded)
			return front_fail(-EINVAL, "%s has more than 53 significant bits", name);
		return 0;
	case ACL_KIND_MATH:
		if (value.integer < ACL_KEEP_DTYPE || value.integer > ACL_USE_HF32)
			return front_fail(-EINVAL, "%s is %" PRId64 "; it must be 0 to 3", name,
					  value.integer);
		return 0;
	default:
		return 0;
	}
}

/* Returns an executor with room for the tensors among @values, or NULL. */
static struct acl_executor *create_executor(const struct acl_operator *op,
					    const union acl_value *values)
{
	struct acl_executor *executor;
	size_t room = 0;

	for (uint32_t i = 0; i < op->nr_parameters; i++) {
		enum acl_kind kind = op->parameters[i].kind;

		if (kind == ACL_KIND_LIST && values[i].list)
			room += values[i].list->count;
		room += acl_kind_is_tensor(kind);
	}
	executor = malloc(sizeof(*executor) + room * sizeof(*executor->tensors));
	if (executor)
		*executor = (struct acl_executor){ .op = op };
	return executor;
}

static int find_or_record(struct acl_executor *executor, const union acl_value *values)
{
	struct npu_device *device;
	struct acl_key *key;
	int ret = front_device(&device);

	if (ret)
		return ret;
	/* The key is on the heap, because recording needs most of a small stack. */
	key = malloc(sizeof(*key));
	if (!key)
		return front_out_of_memory();
	acl_key_make(key, device, executor->op, values);
	executor->recording = acl_cache_find(key);
	if (!executor->recording) {
		ret = acl_record(device, executor, values);
		if (!ret)
			acl_cache_add(key, executor->recording);
	}
	free(key);
	return ret;
}

static int fill_executor(struct acl_executor *executor, const union acl_value *values)
{
	const struct acl_operator *op = executor->op;
	struct npu_binding binding;
	uint32_t index = 0;
	int ret = 0;

	for (uint32_t i = 0; !ret && i < op->nr_parameters; i++)
		ret = add_argument(executor, &op->parameters[i], values[i], &index);
	ret = ret ?: find_or_record(executor, values);
	/* A tensor may lack its address until the launch. */
	for (uint32_t i = 0; !ret && i < executor->nr_tensors; i++)
		if (executor->tensors[i].data)
			ret = acl_executor_bind(executor, i, &binding);
	return ret;
}

aclnnStatus acl_plan(const struct acl_operator *op, const union acl_value *values, uint64_t *size,
		     aclOpExecutor **executor)
{
	struct acl_executor *made = create_executor(op, values);
	void *handle = NULL;
	int ret;

	if (!made)
		ret = front_out_of_memory();
	else
		ret = FRONT_NEED(size) ?: FRONT_NEED(executor) ?: fill_executor(made, values) ?:
		      front_handle_add(FRONT_EXECUTOR, made, &handle);
	if (executor)
		*executor = handle;
	if (!handle) {
		acl_executor_free(made);
		return acl_op_status(op->planner, ret);
	}
	*size = made->recording->workspace_size;
	return ACLNN_SUCCESS;
}
