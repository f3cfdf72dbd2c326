// SPDX-License-Identifier: MIT
/* Operations that move or set elements, without arithmetic. */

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

static int record_indexed_copy(struct npu_cmdbuf *cmdbuf, u32 opcode, s32 axis,
			       const struct npu_tensor *src, const struct npu_tensor *indices,
			       const struct npu_tensor *dst)
{
	struct npu_cmd_indexed_copy cmd = {};
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, opcode, &cmd.header, NULL);
	npu_record_tensor(&record, &cmd.src, src);
	npu_record_tensor(&record, &cmd.indices, indices);
	npu_record_tensor(&record, &cmd.dst, dst);
	npu_record_axis(&record, &cmd.axis, axis);
	return npu_record_commit(&record);
}

int npu_cmdbuf_gather(struct npu_cmdbuf *cmdbuf, int32_t axis, const struct npu_tensor *src,
		      const struct npu_tensor *indices, const struct npu_tensor *dst)
{
	return record_indexed_copy(cmdbuf, NPU_OP_GATHER, axis, src, indices, dst);
}

int npu_cmdbuf_scatter(struct npu_cmdbuf *cmdbuf, int32_t axis, const struct npu_tensor *src,
		       const struct npu_tensor *indices, const struct npu_tensor *dst)
{
	return record_indexed_copy(cmdbuf, NPU_OP_SCATTER, axis, src, indices, dst);
}

int npu_cmdbuf_select(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *condition,
		      const struct npu_tensor *a, const struct npu_tensor *b,
		      const struct npu_tensor *out)
{
	struct npu_cmd_select cmd = {};
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, NPU_OP_SELECT, &cmd.header, NULL);
	npu_record_tensor(&record, &cmd.condition, condition);
	npu_record_tensor(&record, &cmd.a, a);
	npu_record_tensor(&record, &cmd.b, b);
	npu_record_tensor(&record, &cmd.out, out);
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
