// SPDX-License-Identifier: MIT
/* Copy, fill and timestamp. */

#include "npu/cmdbuf/record.h"

int npu_cmdbuf_copy(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *src,
		    const struct npu_tensor *dst)
{
	struct npu_cmd_copy cmd = { .header = { NPU_OP_COPY, sizeof(cmd) } };
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, "copy", &cmd.header);
	npu_record_tensor(&record, "src", src, &cmd.src, NPU_INPUT);
	npu_record_tensor(&record, "dst", dst, &cmd.dst, NPU_OUTPUT);
	if (npu_record_broadcast(&record, &cmd.src, &cmd.dst))
		return record.error;
	if (cmd.src.dtype != cmd.dst.dtype &&
	    !(npu_element_is_float(cmd.src.dtype) && npu_element_is_float(cmd.dst.dtype)))
		return npu_fail(-EOPNOTSUPP,
				"copy: src is %s but dst is %s, and only f16, bf16 and f32 convert",
				npu_dtype_name(cmd.src.dtype), npu_dtype_name(cmd.dst.dtype));
	return npu_record_commit(&record);
}

int npu_cmdbuf_fill(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *dst, double value)
{
	struct npu_cmd_fill cmd = { .header = { NPU_OP_FILL, sizeof(cmd) } };
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, "fill", &cmd.header);
	if (!npu_record_tensor(&record, "dst", dst, &cmd.dst, NPU_OUTPUT))
		record.error = npu_dtype_encode("fill", cmd.dst.dtype, value, &cmd.value);
	return npu_record_commit(&record);
}

int npu_cmdbuf_timestamp(struct npu_cmdbuf *cmdbuf, const struct npu_tensor *dst)
{
	struct npu_cmd_timestamp cmd = { .header = { NPU_OP_TIMESTAMP, sizeof(cmd) } };
	struct npu_record record;

	npu_record_begin(&record, cmdbuf, "timestamp", &cmd.header);
	npu_record_tensor(&record, "dst", dst, &cmd.dst, NPU_OUTPUT);
	return npu_record_commit(&record);
}
