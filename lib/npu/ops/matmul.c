// SPDX-License-Identifier: MIT
/* Matrix products. */

#include "npu/cmdbuf/record.h"

/* The bits are compared, since the caller's FP environment may take a denormal for zero. */
static bool is_zero(float value)
{
	u32 bits = npu_float_bits(value);

	return bits == npu_float_bits(0.0f) || bits == npu_float_bits(-0.0f);
}

/*
 * Give a and b the rank of out. The command would also repeat the product along a batch dim of out
 * that neither of them has, but the API takes that for a mistake.
 */
static int raise_factors(struct npu_record *record, struct npu_cmd_matmul *cmd)
{
	const struct npu_cmd_tensor *out = &cmd->out;

	/* The engine refuses these. */
	if (cmd->a.rank < 2 || cmd->b.rank < 2 || npu_max(cmd->a.rank, cmd->b.rank) > out->rank)
		return 0;
	npu_tensor_raise(&cmd->a, out->rank);
	npu_tensor_raise(&cmd->b, out->rank);
	for (u32 i = 0; i + 2 < out->rank; i++)
		if (cmd->a.dims[i] == 1 && cmd->b.dims[i] == 1 && out->dims[i] != 1)
			return npu_fail(-EINVAL,
					"matmul: a is %s and b is %s, so out, which is %s, must have 1 in dim %u",
					NPU_DIMS(&npu_record_operand(record, &cmd->a)->given),
					NPU_DIMS(&npu_record_operand(record, &cmd->b)->given),
					NPU_DIMS(out), i);
	return 0;
}

int npu_cmdbuf_matmul(struct npu_cmdbuf *cmdbuf, const struct npu_matmul *user)
{
	struct npu_cmd_matmul cmd = {};
	const struct npu_operand *residual;
	struct npu_record record;
	struct npu_matmul op;

	npu_record_begin(&record, cmdbuf, NPU_OP_MATMUL, &cmd.header, NULL);
	if (npu_record_read(&record, user, &op, beta))
		return record.error;
	cmd.activation = op.activation;
	cmd.pad = op.flags;
	npu_record_padding(&record, op.pad);
	npu_record_immediate(&cmd.alpha, op.alpha);
	npu_record_immediate(&cmd.beta, op.beta);
	npu_record_tensor(&record, &cmd.a, op.a);
	npu_record_tensor(&record, &cmd.b, op.b);
	npu_record_tensor(&record, &cmd.bias, op.bias);
	npu_record_tensor(&record, &cmd.residual, op.residual);
	if (npu_record_tensor(&record, &cmd.out, op.out))
		return record.error;
	record.error = raise_factors(&record, &cmd);

	/* With a beta of 0 the residual is not read, so a virtual one need not have been written. */
	residual = npu_record_operand(&record, &cmd.residual);
	if (residual && residual->storage == NPU_STORAGE_VIRTUAL && op.beta && is_zero(*op.beta) &&
	    !npu_record_check_shape(&record, &cmd.residual))
		npu_record_drop(&record, &cmd.residual);
	return npu_record_commit(&record);
}

int npu_cmdbuf_quantized_matmul(struct npu_cmdbuf *cmdbuf, const struct npu_quantized_matmul *user)
{
	struct npu_cmd_quantized_matmul cmd = {};
	struct npu_quantized_matmul op;
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, NPU_OP_QUANTIZED_MATMUL, &cmd.header, NULL);
	if (npu_record_read(&record, user, &op, out))
		return record.error;
	cmd.bits = op.bits;
	cmd.group = op.group;
	npu_record_padding(&record, op.pad);
	npu_record_tensor(&record, &cmd.a, op.a);
	npu_record_tensor(&record, &cmd.b, op.b);
	npu_record_tensor(&record, &cmd.scale, op.scale);
	npu_record_tensor(&record, &cmd.bias, op.bias);
	npu_record_tensor(&record, &cmd.out, op.out);
	return npu_record_commit(&record);
}
