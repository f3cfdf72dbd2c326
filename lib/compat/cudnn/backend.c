// SPDX-License-Identifier: MIT
/* Creating, finalizing and destroying a descriptor of any kind. */

#include "descriptor.h"

/* Returns NULL for a kind outside the subset. */
static const struct kind *find_kind(cudnnBackendDescriptorType_t number)
{
	static const struct kind *const kinds[] = {
		&tensor_kind, &matmul_settings_kind, &matmul_kind, &pointwise_settings_kind,
		&pointwise_kind, &norm_forward_kind, &norm_backward_kind, &bn_finalize_kind,
		&graph_kind, &heuristics_kind, &engine_kind, &config_kind, &plan_kind,
		&knob_choice_kind, &knob_info_kind, &layout_info_kind, &intermediate_info_kind,
		&pack_kind, NULL,
	};

	for (size_t i = 0; kinds[i]; i++)
		if (kinds[i]->number == number)
			return kinds[i];
	return NULL;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind,
					   cudnnBackendDescriptor_t *descriptor)
{
	struct desc *desc;
	int ret = FRONT_NEED(descriptor);

	if (!ret && !find_kind(kind))
		ret = front_fail(-EOPNOTSUPP, "descriptors of kind %d are not supported", kind);
	if (ret)
		return cudnn_status(__func__, ret);
	desc = desc_create(find_kind(kind));
	ret = front_handle_add(FRONT_DESCRIPTOR, desc, descriptor);
	if (ret)
		desc_put(desc);
	return cudnn_status(__func__, ret);
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor)
{
	struct desc *desc;
	int ret = descriptor ? desc_find_any("the descriptor", descriptor, &desc) : 0;

	desc_put(front_handle_take(FRONT_DESCRIPTOR, descriptor));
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

	return cudnn_status(__func__, desc_find_any("the descriptor", descriptor, &desc) ?:
			    finalize(desc));
}
