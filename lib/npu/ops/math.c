// SPDX-License-Identifier: MIT
/* Matmul, elementwise and softmax. */

#include "npu/cmdbuf/record.h"

uint32_t npu_func_operands(uint32_t func)
{
	const struct npu_function *function = npu_func_find(func);

	return function ? function->operands : 0;
}

/* Check the three matrices, and raise a and b to the rank of out. */
static int shape_product(struct npu_cmd_matmul *cmd)
{
	struct npu_cmd_tensor *a = &cmd->a, *b = &cmd->b, want = {};

	if (a->rank < 2 || b->rank < 2)
		return npu_fail(-EINVAL,
				"matmul: a is %s and b is %s, but both need rank 2 or more",
				NPU_DIMS(a), NPU_DIMS(b));
	if (a->dims[a->rank - 1] != b->dims[b->rank - 2])
		return npu_fail(-EINVAL, "matmul: a is %s but b is %s", NPU_DIMS(a), NPU_DIMS(b));

	want.rank = npu_max(a->rank, b->rank);
	want.dims[want.rank - 2] = a->dims[a->rank - 2];
	want.dims[want.rank - 1] = b->dims[b->rank - 1];
	for (u32 back = 3; back <= want.rank; back++) {
		u64 of_a = back <= a->rank ? a->dims[a->rank - back] : 1;
		u64 of_b = back <= b->rank ? b->dims[b->rank - back] : 1;

		if (of_a != of_b && of_a != 1 && of_b != 1)
			return npu_fail(-EINVAL,
					"matmul: a is %s but b is %s, whose batch dims do not broadcast",
					NPU_DIMS(a), NPU_DIMS(b));
		want.dims[want.rank - back] = of_a == 1 ? of_b : of_a;
	}
	npu_tensor_raise(&want, npu_max(want.rank, cmd->out.rank));
	if (!npu_tensor_same_dims(&want, &cmd->out))
		return npu_fail(-EINVAL, "matmul: a is %s and b is %s, so out must be %s, not %s",
				NPU_DIMS(a), NPU_DIMS(b), NPU_DIMS(&want), NPU_DIMS(&cmd->out));
	npu_tensor_raise(a, want.rank);
	npu_tensor_raise(b, want.rank);
	return 0;
}

int npu_cmdbuf_matmul(struct npu_cmdbuf *cmdbuf, const struct npu_matmul *op)
{
	struct npu_cmd_matmul cmd = { .header = { NPU_OP_MATMUL, sizeof(cmd) } };
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, "matmul", &cmd.header);
	if (npu_record_struct(&record, op, sizeof(*op)))
		return record.error;
	if (npu_func_operands(op->activation) != 1)
		return npu_fail(-EINVAL, "matmul: activation %u is no function of one operand",
				op->activation);
	cmd.activation = op->activation;
	npu_record_scalar(&record, "alpha", NULL, op->alpha, &cmd.alpha);
	npu_record_scalar(&record, "beta", NULL, op->beta, &cmd.beta);
	npu_record_tensor(&record, "a", op->a, &cmd.a, NPU_INPUT);
	npu_record_tensor(&record, "b", op->b, &cmd.b, NPU_INPUT);
	npu_record_tensor(&record, "bias", op->bias, &cmd.bias, NPU_OPTIONAL);
	npu_record_tensor(&record, "residual", op->residual, &cmd.residual, NPU_OPTIONAL);
	if (!npu_record_tensor(&record, "out", op->out, &cmd.out, NPU_OUTPUT))
		record.error = shape_product(&cmd);
	npu_record_broadcast(&record, &cmd.bias, &cmd.out);
	npu_record_broadcast(&record, &cmd.residual, &cmd.out);
	/* It is not read, so a virtual one need not have been written. */
	if (!record.error && op->residual && op->residual->storage == NPU_STORAGE_VIRTUAL &&
	    op->beta && !(npu_float_bits(*op->beta) << 1))
		npu_record_drop(&record, &cmd.residual);
	npu_record_allow(&record, &cmd.residual, &cmd.out, NPU_ALIAS_EXACT);
	return npu_record_commit(&record);
}

int npu_cmdbuf_elementwise(struct npu_cmdbuf *cmdbuf, const struct npu_elementwise *op)
{
	struct npu_cmd_elementwise cmd = { .header = { NPU_OP_ELEMENTWISE, sizeof(cmd) } };
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, "elementwise", &cmd.header);
	if (npu_record_struct(&record, op, sizeof(*op)))
		return record.error;
	if (!npu_func_operands(op->func))
		return npu_fail(-EINVAL, "elementwise: func %u is unknown", op->func);
	if (npu_func_operands(op->func) != (op->b ? 2 : 1))
		return npu_fail(-EINVAL, "elementwise: func %u takes %s, but b is %s", op->func,
				op->b ? "one operand" : "two operands", op->b ? "given" : "NULL");
	cmd.func = op->func;
	npu_record_scalar(&record, "alpha", NULL, op->alpha, &cmd.alpha);
	npu_record_scalar(&record, "beta", NULL, op->b ? op->beta : NULL, &cmd.beta);
	npu_record_tensor(&record, "a", op->a, &cmd.a, NPU_INPUT);
	npu_record_tensor(&record, "b", op->b, &cmd.b, NPU_OPTIONAL);
	npu_record_tensor(&record, "out", op->out, &cmd.out, NPU_OUTPUT);
	npu_record_broadcast(&record, &cmd.a, &cmd.out);
	npu_record_broadcast(&record, &cmd.b, &cmd.out);
	npu_record_allow(&record, &cmd.a, &cmd.out, NPU_ALIAS_EXACT);
	npu_record_allow(&record, &cmd.b, &cmd.out, NPU_ALIAS_EXACT);
	return npu_record_commit(&record);
}

int npu_cmdbuf_softmax(struct npu_cmdbuf *cmdbuf, const struct npu_softmax *op)
{
	struct npu_cmd_softmax cmd = { .header = { NPU_OP_SOFTMAX, sizeof(cmd) } };
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, "softmax", &cmd.header);
	if (npu_record_struct(&record, op, sizeof(*op)))
		return record.error;
	npu_record_scalar(&record, "scale", NULL, op->scale, &cmd.scale);
	npu_record_tensor(&record, "x", op->x, &cmd.x, NPU_INPUT);
	npu_record_tensor(&record, "mask", op->mask, &cmd.mask, NPU_OPTIONAL);
	npu_record_tensor(&record, "out", op->out, &cmd.out, NPU_OUTPUT);
	npu_record_same_dims(&record, &cmd.out, &cmd.x);
	if (npu_record_broadcast(&record, &cmd.mask, &cmd.x))
		return record.error;
	if (op->axis >= cmd.x.rank || op->axis < -cmd.x.rank)
		return npu_fail(-EINVAL, "softmax: axis is %d, but x is %s", op->axis,
				NPU_DIMS(&cmd.x));
	cmd.axis = op->axis < 0 ? op->axis + cmd.x.rank : op->axis;
	npu_record_allow(&record, &cmd.x, &cmd.out, NPU_ALIAS_EXACT);
	return npu_record_commit(&record);
}
