/* SPDX-License-Identifier: MIT */
/*
 * Recording a partition for the inputs of one run.
 *
 * The recorder walks the nodes, and keeps a slot for each value. Most slots hold a tensor of the
 * device, and operators such as Transpose only make a view of it. Shapes and the integers computed
 * from them are known to the recorder instead, and reach the device only if a command reads them.
 *
 * Rarely, a shape depends on elements that the device computes. The recorder then fetches them by a
 * job of its own, which runs just the nodes that they need.
 *
 * Failures follow the rules of compose.h: they are remembered in r->c, and the calls go on.
 */
#ifndef NPU_ONNX_RECORD_H
#define NPU_ONNX_RECORD_H

#include "operator.h"
#include "partition.h"

/* An input of one run. Input i is bound to id i, and the outputs have the ids that follow. */
struct onnx_argument {
	struct npu_tensor tensor;
	const void *data;
};

struct onnx_slot {
	/* The type and dims, and if @on_device also the memory. */
	const struct npu_tensor *tensor;
	bool on_device;
	/* No other value has a view of that memory, so its only reader may overwrite it. */
	bool exclusive;
	/* Optional: the elements. */
	const struct onnx_numbers *known;
	/* Optional: the same elements with other dims. Reshaping them takes a copy, which waits. */
	const struct npu_tensor *unshaped;
};

struct onnx_recorder {
	struct composer c;
	struct onnx_arena arena;
	const struct onnx_partition *partition;
	const struct onnx_argument *arguments;
	/* The bindings of the inputs. */
	const struct npu_binding *bindings;
	/* For the composer. */
	uint32_t most_pieces;
	struct onnx_slot *slots;
	/* The node that is being recorded. The calls below take indices of its operands. */
	const struct onnx_node *node;
	/* This recorder only fetches a value, and leaves the partition's outputs alone. */
	bool fetching;
	/* The commands are right only for the elements that this run's inputs have. */
	bool single_use;
};

/* Whether the elements of an input are taken to be known, so that commands may depend on them. */
bool onnx_argument_is_known(const struct onnx_value *value, const struct onnx_argument *argument);

/*
 * Record and finalize @cmdbuf, and give the types and dims of the @outputs. The caller sets the
 * partition, arguments, bindings and most_pieces of @r.
 */
int onnx_record(struct onnx_recorder *r, struct npu_cmdbuf *cmdbuf, struct npu_tensor *outputs);

/* An input's slot. It must not be absent. */
struct onnx_slot *onnx_slot(struct onnx_recorder *r, uint32_t index);

/* An input on the device, or NULL if it is absent. */
const struct npu_tensor *onnx_input(struct onnx_recorder *r, uint32_t index);

/* The elements of an input, or if that is absent, the attribute @name. NULL if there is neither. */
const struct onnx_numbers *onnx_list(struct onnx_recorder *r, uint32_t index, const char *name);

/* The same for an operand that must be there. After a failure it is empty. */
const struct onnx_numbers *onnx_required_list(struct onnx_recorder *r, uint32_t index,
					      const char *name);

/* The dims that an input lists, as a tensor without memory. */
struct npu_tensor *onnx_input_dims(struct onnx_recorder *r, uint32_t index);

/* A tensor on the device with the integers in @numbers, and the type and dims of @shape. */
const struct npu_tensor *onnx_upload(struct onnx_recorder *r, const struct onnx_numbers *numbers,
				     const struct npu_tensor *shape);

/* Give an output memory with the dims of @shape. A temporary is laid out as @like, if given. */
const struct npu_tensor *onnx_output(struct onnx_recorder *r, uint32_t index,
				     const struct npu_tensor *shape, const struct npu_tensor *like);

/* The same for the first output of a command that may write its input @index in place. */
const struct npu_tensor *onnx_output_over(struct onnx_recorder *r, uint32_t index);

/* Whether that would indeed reuse the memory of the input. */
bool onnx_may_overwrite(struct onnx_recorder *r, uint32_t index);

/* Make @t, which may be a view of an input, an output. */
void onnx_set_output(struct onnx_recorder *r, uint32_t index, const struct npu_tensor *t);

/* The slot of an output, to be filled in. It must not be absent. */
struct onnx_slot *onnx_output_slot(struct onnx_recorder *r, uint32_t index);

/* Make the first output a known tensor of rank 0 or 1. Returns room for it, or NULL on failure. */
int64_t *onnx_output_known(struct onnx_recorder *r, uint32_t rank, uint64_t count);

#endif
