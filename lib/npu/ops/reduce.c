// SPDX-License-Identifier: MIT
/* Operations that combine the elements along an axis, other than the norms. */

#include "npu/cmdbuf/record.h"

int npu_cmdbuf_softmax(struct npu_cmdbuf *cmdbuf, const struct npu_softmax *user)
{
	struct npu_cmd_softmax cmd = {};
	struct npu_record record;
	struct npu_softmax op;

	npu_record_begin(&record, cmdbuf, NPU_OP_SOFTMAX, &cmd.header, NULL);
	if (npu_record_read(&record, user, &op, scale))
		return record.error;
	npu_record_immediate(&cmd.scale, op.scale);
	npu_record_tensor(&record, &cmd.x, op.x);
	npu_record_tensor(&record, &cmd.mask, op.mask);
	npu_record_tensor(&record, &cmd.out, op.out);
	npu_record_axis(&record, &cmd.axis, op.axis);
	return npu_record_commit(&record);
}
