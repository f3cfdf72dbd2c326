// SPDX-License-Identifier: MIT
/* Operations that combine or order the elements along an axis, other than the norms. */

#include "npu/cmdbuf/record.h"

int npu_cmdbuf_reduce(struct npu_cmdbuf *cmdbuf, const struct npu_reduce *user)
{
	struct npu_cmd_reduce cmd = {};
	struct npu_record record;
	struct npu_reduce op;

	npu_record_begin(&record, cmdbuf, NPU_OP_REDUCE, &cmd.header, NULL);
	if (npu_record_read(&record, user, &op, out))
		return record.error;
	cmd.kind = op.kind;
	cmd.axes = op.axes;
	npu_record_padding(&record, op.pad);
	npu_record_tensor(&record, &cmd.x, op.x);
	npu_record_tensor(&record, &cmd.out, op.out);
	return npu_record_commit(&record);
}

int npu_cmdbuf_sort(struct npu_cmdbuf *cmdbuf, const struct npu_sort *user)
{
	struct npu_cmd_sort cmd = {};
	struct npu_record record;
	struct npu_sort op;

	npu_record_begin(&record, cmdbuf, NPU_OP_SORT, &cmd.header, NULL);
	if (npu_record_read(&record, user, &op, indices))
		return record.error;
	cmd.flags = op.flags;
	npu_record_padding(&record, op.pad);
	npu_record_tensor(&record, &cmd.x, op.x);
	npu_record_tensor(&record, &cmd.values, op.values);
	npu_record_tensor(&record, &cmd.indices, op.indices);
	npu_record_axis(&record, &cmd.axis, op.axis);
	return npu_record_commit(&record);
}

int npu_cmdbuf_softmax(struct npu_cmdbuf *cmdbuf, const struct npu_softmax *user)
{
	struct npu_cmd_softmax cmd = {};
	struct npu_record record;
	struct npu_softmax op;

	npu_record_begin(&record, cmdbuf, NPU_OP_SOFTMAX, &cmd.header, NULL);
	if (npu_record_read(&record, user, &op, scale))
		return record.error;
	cmd.pad = op.flags;
	npu_record_padding(&record, op.pad);
	npu_record_immediate(&cmd.scale, op.scale);
	npu_record_tensor(&record, &cmd.x, op.x);
	npu_record_tensor(&record, &cmd.mask, op.mask);
	npu_record_tensor(&record, &cmd.out, op.out);
	npu_record_axis(&record, &cmd.axis, op.axis);
	return npu_record_commit(&record);
}
