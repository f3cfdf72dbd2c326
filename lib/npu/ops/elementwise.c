// SPDX-License-Identifier: MIT
/* Operations on each element by itself. */

#include "npu/cmdbuf/record.h"

uint32_t npu_func_operands(uint32_t func)
{
	const struct npu_function *function = npu_func_find(func);

	return function ? function->operands : 0;
}

int npu_cmdbuf_elementwise(struct npu_cmdbuf *cmdbuf, const struct npu_elementwise *user)
{
	struct npu_cmd_elementwise cmd = {};
	struct npu_elementwise op;
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, NPU_OP_ELEMENTWISE, &cmd.header, NULL);
	if (npu_record_read(&record, user, &op, beta))
		return record.error;
	cmd.func = op.func;
	npu_record_immediate(&cmd.alpha, op.alpha);
	npu_record_immediate(&cmd.beta, op.b ? op.beta : NULL);
	npu_record_tensor(&record, &cmd.a, op.a);
	npu_record_tensor(&record, &cmd.b, op.b);
	npu_record_tensor(&record, &cmd.out, op.out);
	return npu_record_commit(&record);
}
