// SPDX-License-Identifier: MIT
/* The general pad, and the row alignment of Ascend C's Pad on top of it. */

#include "npu/cmdbuf/record.h"

#define ROW_ALIGN 32

static int load_pad(struct npu_record *record, struct npu_cmd_pad *cmd,
		    const struct npu_tensor *src, const struct npu_tensor *dst, double value)
{
	npu_record_tensor(record, &cmd->src, src);
	if (npu_record_tensor(record, &cmd->dst, dst))
		return record->error;
	return npu_dtype_encode(record->call, cmd->dst.dtype, value, &cmd->value);
}

int npu_cmdbuf_pad(struct npu_cmdbuf *cmdbuf, const struct npu_pad *user)
{
	struct npu_cmd_pad cmd = {};
	struct npu_record record;
	struct npu_pad op;
	int ret;

	npu_record_begin(&record, cmdbuf, NPU_OP_PAD, &cmd.header, NULL);
	if (npu_record_read(&record, user, &op, dst))
		return record.error;
	if (op.flags)
		return npu_fail_flags("pad", op.flags);
	ret = load_pad(&record, &cmd, op.src, op.dst, op.value);
	if (ret)
		return ret;
	/* The command has no @after, but takes it from the dims. The engine refuses unequal ranks. */
	for (u32 i = 0; i < cmd.src.rank && cmd.src.rank == cmd.dst.rank; i++) {
		s64 before = op.before[i], after = op.after[i], added;

		if (__builtin_add_overflow(before, after, &added) ||
		    added != (s64)cmd.dst.dims[i] - (s64)cmd.src.dims[i])
			return npu_fail(-EINVAL,
					"pad: src is %s and dst is %s, but dim %u gets %lld before and %lld after",
					NPU_DIMS(&cmd.src), NPU_DIMS(&cmd.dst), i, before, after);
		cmd.before[i] = before;
	}
	return npu_record_commit(&record);
}

/* Describe the rows of @src, with all their columns valid. The engine needs no temporary space. */
static int measure_rows(const char *call, const struct npu_tensor *src, struct npu_pad_tiling *rows)
{
	struct npu_cmd_tensor tensor;
	u64 bytes;
	u32 size;
	int ret = npu_tensor_load(call, "src", src, &tensor, &bytes);

	if (ret)
		return ret;
	size = npu_element_size(tensor.dtype);
	if (tensor.rank != 2)
		return npu_fail(-EINVAL, "%s: src is %s, but must have rank 2", call,
				NPU_DIMS(&tensor));
	if (size != 2 && size != 4)
		return npu_fail(-EOPNOTSUPP,
				"%s: src is %s, but must have 16-bit or 32-bit elements",
				call, npu_dtype_name(tensor.dtype));
	if (tensor.layout != NPU_LAYOUT_ND)
		return npu_fail(-EOPNOTSUPP, "%s: src must have the ND layout", call);
	*rows = (struct npu_pad_tiling){
		.size = sizeof(*rows),
		.dtype = tensor.dtype,
		.height = tensor.dims[0],
		.width = tensor.dims[1],
		.valid_width = tensor.dims[1],
		.padded_width = npu_round_up(tensor.dims[1], ROW_ALIGN / size),
	};
	return 0;
}

int npu_pad_rows_tmp_size(const struct npu_tensor *src, uint64_t *least, uint64_t *most)
{
	static const char call[] = "pad_rows_tmp_size";
	struct npu_pad_tiling rows;
	int ret = measure_rows(call, src, &rows);

	if (ret)
		return ret;
	if (!least || !most)
		return npu_fail_null(call, least ? "most" : "least");
	*least = rows.tmp_size;
	*most = rows.tmp_size;
	return 0;
}

int npu_pad_rows_tiling(const struct npu_tensor *src, uint64_t valid_width, uint64_t tmp_size,
			struct npu_pad_tiling *tiling)
{
	static const char call[] = "pad_rows_tiling";
	struct npu_pad_tiling rows;
	int ret = measure_rows(call, src, &rows);
	u64 width;

	if (ret)
		return ret;
	width = rows.width;
	if (width != rows.padded_width && valid_width != width)
		return npu_fail(-EINVAL,
				"%s: valid_width is %llu, but all %llu columns of unaligned rows must hold data",
				call, (u64)valid_width, width);
	if (width == rows.padded_width &&
	    (valid_width >= width ||
	     (width - valid_width) * npu_element_size(rows.dtype) >= ROW_ALIGN))
		return npu_fail(-EINVAL,
				"%s: valid_width is %llu of %llu, but aligned rows need spare columns, less than 32 bytes of them",
				call, (u64)valid_width, width);
	rows.valid_width = valid_width;
	return npu_struct_write(call, "tiling", tiling, &rows);
}

/* Check left and right, and take the spare columns off the valid width. */
static int check_sides(const struct npu_pad_rows *op, struct npu_pad_tiling *rows)
{
	u32 size = npu_element_size(rows->dtype), left = op->left, right = op->right;
	u64 width = rows->width, missing = rows->padded_width - width;

	if (npu_max(left, right) * size >= ROW_ALIGN)
		return npu_fail(-EINVAL,
				"pad_rows: %s is %u columns of %s, but must be less than 32 bytes",
				left > right ? "left" : "right", left > right ? left : right,
				npu_dtype_name(rows->dtype));
	if (missing && left + right != missing)
		return npu_fail(-EINVAL,
				"pad_rows: left is %u and right is %u, but width %llu lacks %llu columns to a multiple of 32 bytes",
				left, right, width, missing);
	if (missing)
		return 0;
	if (left)
		return npu_fail(-EINVAL,
				"pad_rows: left is %u, but the aligned width %llu can only be padded on the right",
				left, width);
	if (!right || right > width)
		return npu_fail(-EINVAL,
				"pad_rows: right is %u, but the aligned width %llu needs that many spare columns, at least one",
				right, width);
	rows->valid_width -= right;
	return 0;
}

static int check_plan(const struct npu_pad_rows *op, const struct npu_pad_tiling *rows)
{
	struct npu_pad_tiling given;
	struct npu_cmd_tensor tmp;
	u64 bytes;
	int ret = op->tmp ? npu_tensor_load("pad_rows", "tmp", op->tmp, &tmp, &bytes) : 0;

	if (ret || !op->tiling)
		return ret;
	ret = npu_struct_read("pad_rows", "tiling", op->tiling, &given);
	if (ret)
		return ret;
	if (given.dtype != rows->dtype || given.height != rows->height ||
	    given.width != rows->width || given.padded_width != rows->padded_width ||
	    given.tmp_size != rows->tmp_size)
		return npu_fail(-EINVAL,
				"pad_rows: tiling, for %llux%llu, was not made for src, which is %llux%llu %s",
				(u64)given.height, (u64)given.width, (u64)rows->height,
				(u64)rows->width, npu_dtype_name(rows->dtype));
	if (given.valid_width != rows->valid_width)
		return npu_fail(-EINVAL,
				"pad_rows: tiling has %llu valid columns, but left %u and right %u mean %llu",
				(u64)given.valid_width, op->left, op->right,
				(u64)rows->valid_width);
	return 0;
}

int npu_cmdbuf_pad_rows(struct npu_cmdbuf *cmdbuf, const struct npu_pad_rows *user)
{
	struct npu_cmd_pad cmd = {};
	struct npu_pad_tiling rows;
	struct npu_record record;
	struct npu_pad_rows op;
	int ret;

	npu_record_begin(&record, cmdbuf, NPU_OP_PAD, &cmd.header, "pad_rows");
	if (npu_record_read(&record, user, &op, tmp))
		return record.error;
	if (op.flags)
		return npu_fail_flags("pad_rows", op.flags);
	ret = measure_rows("pad_rows", op.src, &rows);
	if (!ret)
		ret = check_sides(&op, &rows);
	if (!ret)
		ret = check_plan(&op, &rows);
	if (!ret)
		ret = load_pad(&record, &cmd, op.src, op.dst, op.value);
	if (ret)
		return ret;
	if (cmd.dst.dims[0] != rows.height || cmd.dst.dims[1] != rows.padded_width)
		return npu_fail(-EINVAL, "pad_rows: src is %s, so dst must be %llux%llu, not %s",
				NPU_DIMS(&cmd.src), (u64)rows.height, (u64)rows.padded_width,
				NPU_DIMS(&cmd.dst));
	cmd.src.dims[1] = rows.valid_width;
	cmd.before[1] = op.left;
	return npu_record_commit(&record);
}
