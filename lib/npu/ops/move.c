// SPDX-License-Identifier: MIT
/* Operations that move or set elements: copy, fill and timestamp. */

#include "npu/cmdbuf/record.h"

int npu_cmdbuf_copy(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *src,
		    const struct npu_tensor *dst)
{
	struct npu_cmd_copy cmd = {};
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, NPU_OP_COPY, &cmd.header, NULL);
	npu_record_tensor(&record, &cmd.src, src);
	npu_record_tensor(&record, &cmd.dst, dst);
	return npu_record_commit(&record);
}

int npu_cmdbuf_fill(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *dst, double value)
{
	struct npu_cmd_fill cmd = {};
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, NPU_OP_FILL, &cmd.header, NULL);
	if (!npu_record_tensor(&record, &cmd.dst, dst))
		record.error = npu_dtype_encode(record.call, cmd.dst.dtype, value, &cmd.value);
	return npu_record_commit(&record);
}

int npu_cmdbuf_timestamp(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *dst)
{
	struct npu_cmd_timestamp cmd = {};
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, NPU_OP_TIMESTAMP, &cmd.header, NULL);
	npu_record_tensor(&record, &cmd.dst, dst);
	return npu_record_commit(&record);
}
