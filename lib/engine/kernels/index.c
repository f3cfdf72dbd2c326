// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "element.h"
#include "index.h"

/* The cost of reading one index and starting to move what it names. */
#define INDEX_COST (2 * NPU_MISS_COST)

int npu_index_check(struct npu_check *check, const struct npu_cmd_tensor *plain,
		    const struct npu_cmd_tensor *indexed)
{
	check->needs->work = npu_operand_elements(plain);
	if (check->needs->work && !npu_operand_elements(indexed))
		return npu_refuse(check, -EINVAL, indexed,
				  "{this.name} is {this}, so no index can be in range");
	return 0;
}

/* Does one index name a whole row of a patch, which is dense on both sides? */
static bool moves_rows(u64 size, u64 plain_step, u64 index_step, u64 indexed_step)
{
	return !index_step && plain_step == size && indexed_step == size;
}

void npu_index_grid_init(struct npu_index_grid *index, const struct npu_plan *plan, u32 axes)
{
	const struct npu_cmd_indexed_copy *cmd = plan->command;
	const bool scatters = cmd->header.opcode == NPU_OP_SCATTER;
	struct npu_cmd_tensor first = scatters ? cmd->dst : cmd->src;
	const struct npu_cmd_tensor *operands[NPU_INDEX_OPERANDS] = {
		[NPU_INDEX_PLAIN] = scatters ? &cmd->src : &cmd->dst,
		[NPU_INDEX_INDICES] = &cmd->indices,
		[NPU_INDEX_INDEXED] = &first,
	};
	struct npu_walk *walk = &index->grid.walk;
	const u64 size = npu_element_size(first.dtype), *steps = walk->strides[0];

	index->scatters = scatters;
	index->extent = first.dims[cmd->axis];
	index->stride = npu_operand_stride(&first, cmd->axis) * size;
	npu_grid_bind(&index->grid, plan, operands, NPU_INDEX_OPERANDS);
	first.dims[cmd->axis] = 1;
	npu_walk_init(walk, axes, operands, NPU_INDEX_OPERANDS);
	index->effort = INDEX_COST;
	if (moves_rows(size, steps[0], steps[1], steps[2]))
		index->effort = 2 * size + INDEX_COST / npu_max(walk->dims[0], 1);
	npu_grid_cut(&index->grid, NPU_PATCH_ELEMENTS, index->effort);
}

/*
 * Turn the index at @at into an offset in the indexed tensor, or return false. The program can
 * change the index under us, so it is read exactly once. The bound is applied with a mask that the
 * compiler cannot see through, so that not even a mispredicted branch leaves the tensor.
 */
NPU_INLINE bool read_index(const struct npu_index_grid *index, const u8 *at, u64 *offset)
{
	bool wide = index->grid.views[NPU_INDEX_INDICES].dtype == NPU_DTYPE_I64;
	s64 given = wide ? NPU_READ_ONCE(s64, at) : NPU_READ_ONCE(s32, at);
	u64 place = (u64)given + (given < 0 ? index->extent : 0);
	u64 inside = (u64)((s64)((place - index->extent) & ~place) >> 63);

	__asm__("" : "+r"(inside));
	*offset = (place & inside) * index->stride;
	return inside;
}

bool npu_index_move(const struct npu_index_grid *index, const struct npu_patch *patch)
{
	const struct npu_view plain = npu_patch_view(&index->grid, patch, NPU_INDEX_PLAIN);
	const struct npu_view indices = npu_patch_view(&index->grid, patch, NPU_INDEX_INDICES);
	const struct npu_view indexed = npu_patch_view(&index->grid, patch, NPU_INDEX_INDEXED);
	const u32 size = npu_element_size(plain.dtype);
	const u64 run = moves_rows(size, plain.step, indices.step, indexed.step) ? patch->cols : 1;

	for (u64 row = 0; row < patch->rows; row++) {
		for (u64 col = 0, offset; col < patch->cols; col += run) {
			u8 *here = npu_view_at(plain, col, row).data, *there, *to, *from;

			if (!read_index(index, npu_view_at(indices, col, row).data, &offset))
				return false;
			there = npu_view_at(indexed, col, row).data + offset;
			to = index->scatters ? there : here;
			from = index->scatters ? here : there;
			if (run > 1)
				__builtin_memmove(to, from, run * size);
			else
				npu_bits_store(to, size, npu_bits_load(from, size));
		}
	}
	return true;
}
