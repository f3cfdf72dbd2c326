/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What an operation provides, and the checks that it is written with.
 *
 * An operation NAME is NAME.c, which is integer-only and built once, and NAME_vec.c, which holds
 * its tasks and is built once for each instruction set.
 */
#ifndef NPU_ENGINE_OP_H
#define NPU_ENGINE_OP_H

#include "plan.h"

#define NPU_NR_ISAS (NPU_ISA_NEON + 1)

typedef void npu_task_fn(struct npu_worker *worker);

/* Declare, and list for &npu_op.run, the builds of the function NPU_VEC_NAME(name). */
#define NPU_TASK_DECLARE(name) npu_task_fn name##_generic, name##_avx2, name##_avx512, name##_neon

#if defined(__x86_64__)
#define NPU_TASK_TABLE(name) { \
	[NPU_ISA_GENERIC] = name##_generic, \
	[NPU_ISA_AVX2] = name##_avx2, \
	[NPU_ISA_AVX512] = name##_avx512, \
}
#elif defined(__aarch64__)
#define NPU_TASK_TABLE(name) { [NPU_ISA_GENERIC] = name##_generic, [NPU_ISA_NEON] = name##_neon }
#else
#define NPU_TASK_TABLE(name) { [NPU_ISA_GENERIC] = name##_generic }
#endif

struct npu_check {
	struct npu_command_needs *needs;
	struct npu_refusal *why;
};

struct npu_op {
	const char *name;
	u32 size;
	/*
	 * Refuse all that the rest could not run safely. Pass every tensor and scalar through the
	 * checks below, and set the work and the scratch size, which may be an upper bound.
	 */
	int (*check)(struct npu_check *check, const void *command);
	/* Set nr_phases, at least 1, and the state. It runs under the host's lock: be brief. */
	void (*plan)(struct npu_plan *plan);
	/* At least 1, even for empty operands. */
	u64 (*count_tasks)(const struct npu_plan *plan, u64 phase);
	/* About 100 microseconds at most, whatever the shape. */
	void (*run[NPU_NR_ISAS])(struct npu_worker *worker);
};

extern const struct npu_op npu_copy_op;
extern const struct npu_op npu_fill_op;
extern const struct npu_op npu_timestamp_op;
extern const struct npu_op npu_pad_op;
extern const struct npu_op npu_matmul_op;
extern const struct npu_op npu_norm_op;
extern const struct npu_op npu_norm_backward_op;
extern const struct npu_op npu_elementwise_op;
extern const struct npu_op npu_softmax_op;

/* NULL for an unknown opcode. */
const struct npu_op *npu_op_find(u32 opcode);

/* What an operand is, or may be. */
enum npu_operand_flags {
	NPU_OPERAND_OUTPUT = 1 << 0,
	NPU_OPERAND_OPTIONAL = 1 << 1,
	NPU_OPERAND_FLOAT = 1 << 2,
	NPU_OPERAND_TILED = 1 << 3,
};

static inline int npu_refuse(struct npu_check *check, int error, const char *operand,
			     const char *reason)
{
	check->why->operand = operand;
	check->why->reason = reason;
	return error;
}

int npu_check_tensor(struct npu_check *check, const char *name, const struct npu_cmd_tensor *tensor,
		     u32 flags);
int npu_check_scalar(struct npu_check *check, const char *name,
		     const struct npu_cmd_scalar *scalar);

/* These take tensors that have passed npu_check_tensor(), and accept an absent @tensor. */
int npu_check_broadcasts(struct npu_check *check, const char *name,
			 const struct npu_cmd_tensor *tensor, const struct npu_cmd_tensor *to);
int npu_check_same_dims(struct npu_check *check, const char *name,
			const struct npu_cmd_tensor *tensor, const struct npu_cmd_tensor *as);

NPU_INLINE bool npu_operand_present(const struct npu_cmd_tensor *tensor)
{
	return tensor->dtype != NPU_DTYPE_NONE;
}

/* At most NPU_LIMIT_EXTENT for a tensor that was checked. */
NPU_INLINE u64 npu_operand_elements(const struct npu_cmd_tensor *tensor)
{
	u64 count = 1;

	for (u32 i = 0; i < tensor->rank; i++)
		count *= tensor->dims[i];
	return count;
}

/* In elements. A dim of 1 may carry any stride, and broadcasts. */
NPU_INLINE u64 npu_operand_stride(const struct npu_cmd_tensor *tensor, u32 dim)
{
	return tensor->dims[dim] > 1 ? tensor->strides[dim] : 0;
}

/* NULL if the tensor is absent or empty, since its slot is then not checked. */
NPU_INLINE u8 *npu_plan_data(const struct npu_plan *plan, const struct npu_cmd_tensor *tensor)
{
	if (!npu_operand_present(tensor) || !npu_operand_elements(tensor))
		return NULL;
	return (u8 *)plan->slots[tensor->slot] + tensor->offset;
}

#endif
