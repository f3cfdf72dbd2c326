/* SPDX-License-Identifier: MIT */
/*
 * Descriptors.
 *
 * Everything in cuDNN's graph API is a descriptor: a bag of attributes that the caller creates,
 * sets, finalizes and then uses. Here one struct serves them all. A struct kind lists the
 * attributes of one kind of descriptor, so that attribute.c can set and get any of them. It also
 * has the hooks that check and compile that kind, and is defined in the file that implements them.
 */
#ifndef NPU_CUDNN_DESCRIPTOR_H
#define NPU_CUDNN_DESCRIPTOR_H

#include "program.h"
#include "status.h"

/* More attributes than any kind of descriptor has. */
#define CUDNN_MAX_ATTRIBUTES 20

enum attribute_flags {
	REQUIRED = 1 << 0,
	READ_ONLY = 1 << 1,
	/* It takes any number of values, rather than one. */
	LIST = 1 << 2,
	/* It is outside the subset, so giving it a value is NOT_SUPPORTED. */
	REFUSED = 1 << 3,
	/* It is a tensor that its operation writes, unless the kind's writes() says otherwise. */
	OUTPUT = 1 << 4,
};

struct cudnn_attribute {
	const char *text;
	cudnnBackendAttributeName_t name;
	cudnnBackendAttributeType_t type;
	uint32_t flags;
	/* If the values are descriptors, this is their kind. NULL then means any operation. */
	const struct kind *kind;
	/* The value of a number that was not set. */
	double fallback;
};

/* The entries of a table of attributes: one that holds numbers, and one that holds descriptors. */
#define VALUE(name, type, flags, fallback) \
	{ "CUDNN_ATTR_" #name, CUDNN_ATTR_##name, CUDNN_TYPE_##type, flags, NULL, fallback }
#define CHILD(name, kind, flags) \
	{ "CUDNN_ATTR_" #name, CUDNN_ATTR_##name, CUDNN_TYPE_BACKEND_DESCRIPTOR, flags, kind, 0 }

struct desc;
struct recorder;

struct kind {
	const char *text;
	cudnnBackendDescriptorType_t number;
	/* The table ends with an empty entry. */
	const struct cudnn_attribute *attributes;
	/* This runs once all required attributes are set. Without it, finalizing is refused. */
	int (*finalize)(struct desc *desc);
	/* Only operations have this. It records the operation's commands. */
	int (*record)(struct recorder *recorder, const struct desc *op);
	/* This is optional. It says whether @op really writes the OUTPUT attribute @name. */
	bool (*writes)(const struct desc *op, cudnnBackendAttributeName_t name);
};

#define KIND(name) \
	.text = "CUDNN_BACKEND_" #name "_DESCRIPTOR", .number = CUDNN_BACKEND_##name##_DESCRIPTOR

extern const struct kind tensor_kind;
extern const struct kind matmul_settings_kind, matmul_kind;
extern const struct kind pointwise_settings_kind, pointwise_kind;
extern const struct kind norm_forward_kind, norm_backward_kind, bn_finalize_kind;
extern const struct kind graph_kind;
extern const struct kind heuristics_kind, engine_kind, config_kind, plan_kind;
extern const struct kind knob_choice_kind, knob_info_kind, layout_info_kind, intermediate_info_kind;
extern const struct kind pack_kind;

/* Whatever the caller's type, a value is kept as one of these. */
union value {
	int64_t integer;
	double real;
	void *pointer;
	struct desc *desc;
};

/* A finalized descriptor does not change, so the descriptors that refer to it share it. */
struct desc {
	atomic_uint references;
	const struct kind *kind;
	bool finalized;
	/* These two are indexed by the position in the kind's table of attributes. */
	int64_t counts[CUDNN_MAX_ATTRIBUTES];
	union value *values[CUDNN_MAX_ATTRIBUTES];
	/* Only a finalized graph has a program. */
	struct cudnn_program *program;
};

/* Returns a descriptor with one reference, or NULL if memory has run out. */
struct desc *desc_create(const struct kind *kind);
void desc_put(struct desc *desc);

/*
 * Turn the caller's handle into a descriptor; @what names it in the message. The first takes any
 * descriptor. The second needs one of @kind, or an operation if that is NULL. The third also needs
 * it to be finalized.
 */
int desc_find_any(const char *what, const void *handle, struct desc **desc);
int desc_find_of_kind(const char *what, const void *handle, const struct kind *kind,
		      struct desc **desc);
int desc_find(const char *what, const void *handle, const struct kind *kind, struct desc **desc);

/* Returns the attribute's entry in the kind's table, or the empty last entry if it has none. */
const struct cudnn_attribute *desc_attribute(const struct desc *desc,
					     cudnnBackendAttributeName_t name);

/* For the calls below, @name must be an attribute of the descriptor's kind. */
const char *desc_name(const struct desc *desc, cudnnBackendAttributeName_t name);
int64_t desc_count(const struct desc *desc, cudnnBackendAttributeName_t name);
const union value *desc_values(const struct desc *desc, cudnnBackendAttributeName_t name);

/* These return the first value or, if there is none, the fallback. That of a child is NULL. */
union value desc_value(const struct desc *desc, cudnnBackendAttributeName_t name);
int64_t desc_integer(const struct desc *desc, cudnnBackendAttributeName_t name);
double desc_real(const struct desc *desc, cudnnBackendAttributeName_t name);
struct desc *desc_child(const struct desc *desc, cudnnBackendAttributeName_t name);

/* Replace the values by a copy of @values, even if the attribute is read-only. */
int desc_store(struct desc *desc, cudnnBackendAttributeName_t name, const union value *values,
	       int64_t count);

#endif
