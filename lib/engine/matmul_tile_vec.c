// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The product as outer products: a panel of rows of a times strips of 16 columns of b, summed in
 * registers. Each lane is one output, so the size of a register tile never shows in a result. Each
 * block's products are added in order from zero, and then the blocks' sums in order.
 *
 * b keeps its type and is widened in registers. A plain NZ strip is used where it lies.
 */

#include "matmul_unit.h"

#define TILE		NPU_MATMUL_TILE
#define BLOCK_DEPTH	NPU_MATMUL_BLOCK_DEPTH
#define BLOCK_COLS	NPU_MATMUL_BLOCK_COLS

/* The register tile. A lone row takes more strips, or it would wait for each FMA's result. */
#if defined(NPU_VEC_AVX512)
#define HEIGHT		12U
#define STRIPS		2U
#define LONE_STRIPS	4U
#define FOR_EACH_HEIGHT(fn) fn(1) fn(2) fn(4) fn(6) fn(8) fn(10) fn(12)
#elif defined(NPU_VEC_AVX2) || defined(NPU_VEC_NEON)
#define HEIGHT		6U
#define STRIPS		1U
#define LONE_STRIPS	4U
#define FOR_EACH_HEIGHT(fn) fn(1) fn(2) fn(4) fn(6)
#else
#define HEIGHT		2U
#define STRIPS		1U
#define LONE_STRIPS	2U
#define FOR_EACH_HEIGHT(fn) fn(1) fn(2)
#endif

/* Where the kernel finds a block of b, or what it prefetches meanwhile. In bytes. */
struct strips {
	const u8 *data;
	u64 strip;
	u64 step;
	u64 tile;
};

struct product {
	/* By tile of k, then by row, then by k. */
	const float *a;
	struct strips b;
	struct strips ahead;
	float *sums;
	u64 pitch;
	u32 depth;
	u32 nr_strips;
	bool first;
};

NPU_INLINE u32 strips_for(u32 height)
{
	return height == 1 ? LONE_STRIPS : STRIPS;
}

NPU_INLINE void multiply_panel(const struct product *p, u32 dtype, u32 height)
{
	const u64 size = npu_element_size(dtype), step = p->b.step, ahead_step = p->ahead.step;
	const u32 nr_strips = strips_for(height), width = nr_strips * VF_PARTS;
	u64 strip[LONE_STRIPS], ahead_strip[LONE_STRIPS];
	vf sums[HEIGHT][LONE_STRIPS * VF_PARTS];

	/* In place of a strip that is not there, the last one is computed again. */
#pragma GCC unroll 16
	for (u32 s = 0; s < nr_strips; s++) {
		strip[s] = npu_min(s, p->nr_strips - 1) * p->b.strip;
		ahead_strip[s] = npu_min(s, p->nr_strips - 1) * p->ahead.strip;
	}
#pragma GCC unroll 16
	for (u32 r = 0; r < height; r++)
#pragma GCC unroll 16
		for (u32 v = 0; v < width; v++)
			sums[r][v] = (vf) {};

	for (u64 k = 0; k < p->depth; k += TILE) {
		const float *a = p->a + k * height, *end = a + npu_min(p->depth - k, TILE);
		const u8 *ahead = p->ahead.data + k / TILE * p->ahead.tile;
		const u8 *b = p->b.data + k / TILE * p->b.tile;

		do {
			vf row[LONE_STRIPS * VF_PARTS];

#pragma GCC unroll 16
			for (u32 s = 0; s < nr_strips; s++)
				__builtin_prefetch(ahead + ahead_strip[s], 0, 2);
#pragma GCC unroll 16
			for (u32 v = 0; v < width; v++)
				row[v] = vf_load_as(dtype, b + strip[v / VF_PARTS] +
							   v % VF_PARTS * size * VF_LANES);
#pragma GCC unroll 16
			for (u64 r = 0; r < height; r++) {
				vf factor = vf_set1(a[r * TILE]);

#pragma GCC unroll 16
				for (u32 v = 0; v < width; v++)
					sums[r][v] = vf_fma(factor, row[v], sums[r][v]);
			}
			ahead += ahead_step;
			b += step;
		} while (++a < end);
	}

	const u32 valid = p->nr_strips * VF_PARTS;
	const u64 pitch = p->pitch;
	const bool first = p->first;
	float *to = p->sums;

#pragma GCC unroll 16
	for (u64 v = 0; v < width; v++) {
		if (v >= VF_PARTS && v >= valid)
			break;
#pragma GCC unroll 16
		for (u32 r = 0; r < height; r++) {
			float *at = to + r * pitch + v * VF_LANES;

			vf_store(at, first ? sums[r][v] : vf_load(at) + sums[r][v]);
		}
	}
}

#define KERNEL(type, height) \
	static void multiply_##type##_##height(const struct product *p) \
	{ \
		multiply_panel(p, NPU_DTYPE_##type, height); \
	}
#define KERNELS(height) KERNEL(F16, height) KERNEL(BF16, height) KERNEL(F32, height)
#define KERNEL_ROW(height) \
	[(height) / 2] = { multiply_F16_##height, multiply_BF16_##height, multiply_F32_##height },

FOR_EACH_HEIGHT(KERNELS)

static void (*const kernels[][3])(const struct product *p) = { FOR_EACH_HEIGHT(KERNEL_ROW) };

/* The rows that the kernels compute: an odd number is made even with a row of zeros. */
static u32 padded_rows(const struct npu_matmul_unit *unit)
{
	return unit->rows == 1 ? 1 : npu_round_up(unit->rows, 2);
}

/* Two middling panels are faster than a full one and a very low one. */
static u32 panel_height(u32 left)
{
	if (left > HEIGHT && left <= HEIGHT + HEIGHT / 3)
		return npu_round_up(left / 2, 2);
	return npu_min(left, HEIGHT);
}

static void pack_panel(float *to, const struct npu_matmul_unit *unit, const u8 *from, u32 rows,
		       u64 height, u32 depth)
{
	const struct npu_matmul_matrix *a = &unit->mm->matrices[NPU_MATMUL_A];
	float *line = unit->scratch->row;

	for (u64 r = 0; r < height; r++) {
		if (r < rows)
			npu_row_load(line, from + r * a->row.step, a->dtype, a->col.step, depth);
		else
			__builtin_memset(line, 0, sizeof(float) * BLOCK_DEPTH);
		for (u32 k = 0; k < depth; k += TILE)
#pragma GCC unroll 4
			for (u32 i = 0; i < TILE; i += VF_LANES)
				vf_store(to + k * height + r * TILE + i, vf_load(line + k + i));
	}
}

/* The same for all panels at once, for an a whose columns are dense. */
static void pack_columns(float *to, const struct npu_matmul_unit *unit, const u8 *from, u32 depth)
{
	const struct npu_matmul_matrix *a = &unit->mm->matrices[NPU_MATMUL_A];
	u64 rows = padded_rows(unit), room = npu_round_up(depth, TILE), height;
	float *line = unit->scratch->row;

	for (u64 k = 0; k < depth; k++) {
		npu_row_load(line, from + k * a->col.step, a->dtype, a->size, unit->rows);
		for (u64 row = 0; row < rows; row += height) {
			height = panel_height(rows - row);
			for (u64 r = 0; r < height; r++)
				to[row * room + (k / TILE * height + r) * TILE + k % TILE] =
					line[row + r];
		}
	}
}

/* By block and then by panel, which is the order that the kernels read it in. */
static void pack_a(const struct npu_matmul_unit *unit)
{
	const struct npu_matmul_matrix *a = &unit->mm->matrices[NPU_MATMUL_A];
	u64 rows = padded_rows(unit), height;

	for (u64 k = 0; k < unit->depth; k += BLOCK_DEPTH) {
		const u8 *from = unit->data[NPU_MATMUL_A] + k * a->col.step;
		u32 depth = npu_min(unit->depth - k, BLOCK_DEPTH);
		float *to = unit->scratch->a + k * rows;

		if (a->row.step == a->size && a->col.step > a->size && rows >= TILE) {
			pack_columns(to, unit, from, depth);
			continue;
		}
		for (u64 row = 0; row < rows; row += height) {
			height = panel_height(rows - row);
			pack_panel(to + row * npu_round_up(depth, TILE), unit,
				   from + row * a->row.step, unit->rows - row, height, depth);
		}
	}
}

struct block {
	const u8 *data;
	u32 k, col;
	u32 depth, cols;
};

/* Blocks follow each other in the direction in which b is closer together. No depth: no more. */
static struct block find_block(const struct npu_matmul_unit *unit, u32 index)
{
	const struct npu_matmul_matrix *b = &unit->mm->matrices[NPU_MATMUL_B];
	u32 down = npu_div_up(unit->depth, BLOCK_DEPTH), across = npu_div_up(unit->cols, BLOCK_COLS);
	bool k_first = b->row.tile < b->col.tile;
	struct block block = {};

	if (index >= down * across)
		return block;
	block.k = (k_first ? index % down : index / across) * BLOCK_DEPTH;
	block.col = (k_first ? index / down : index % across) * BLOCK_COLS;
	block.depth = npu_min(unit->depth - block.k, BLOCK_DEPTH);
	block.cols = npu_min(unit->cols - block.col, BLOCK_COLS);
	block.data = unit->data[NPU_MATMUL_B] + npu_matmul_offset(&b->row, block.k) +
		     npu_matmul_offset(&b->col, block.col);
	return block;
}

/* The strips of a block that can be read whole. */
static u32 whole_strips(const struct npu_matmul_matrix *b, const struct block *block)
{
	return b->tiled ? npu_div_up(block->cols, TILE) : block->cols / TILE;
}

/* Far-apart rows would evict each other, so they are packed if several panels read them. */
static struct strips place_b(const struct npu_matmul_unit *unit, const struct block *block)
{
	const struct npu_matmul_matrix *b = &unit->mm->matrices[NPU_MATMUL_B];
	u64 step = (u64)TILE * b->size;

	if (b->col.step == b->size && whole_strips(b, block) * TILE >= block->cols &&
	    (b->tiled || unit->rows <= HEIGHT))
		return (struct strips){ block->data, b->col.tile, b->row.step, b->row.tile };
	npu_matmul_pack_b(unit->scratch->b, b, block->data, block->depth, block->cols);
	return (struct strips){ unit->scratch->b, step * BLOCK_DEPTH, step, step * TILE };
}

/* Even a prefetch stays inside b: where @next is too small, the scratch stands in for it. */
static struct strips place_ahead(const struct npu_matmul_unit *unit, const struct block *next,
				 u32 depth, u32 strip, u32 nr_strips)
{
	const struct npu_matmul_matrix *b = &unit->mm->matrices[NPU_MATMUL_B];

	if (next->depth < depth || whole_strips(b, next) < strip + nr_strips)
		return (struct strips){ .data = unit->scratch->b };
	return (struct strips){
		.data = next->data + strip * b->col.tile,
		.strip = b->col.tile,
		.step = b->row.step == b->size ? b->col.step : b->row.step,
		.tile = b->row.tile,
	};
}

static void multiply_block(const struct npu_matmul_unit *unit, const struct block *block,
			   const struct block *next)
{
	u32 type = unit->mm->matrices[NPU_MATMUL_B].dtype - NPU_DTYPE_F16;
	u64 rows = padded_rows(unit), nr_strips = npu_div_up(block->cols, TILE), height;
	struct product p = {
		.b = place_b(unit, block),
		.pitch = unit->mm->unit_cols,
		.depth = block->depth,
		.first = !block->k,
	};
	const u8 *b = p.b.data;

	for (u64 strip = 0; strip < nr_strips; strip += p.nr_strips) {
		p.nr_strips = npu_min(nr_strips - strip, strips_for(rows));
		p.b.data = b + strip * p.b.strip;
		p.ahead = place_ahead(unit, next, p.depth, strip, p.nr_strips);
		for (u64 row = 0; row < rows; row += height) {
			height = panel_height(rows - row);
			p.a = unit->scratch->a + block->k * rows + row * npu_round_up(p.depth, TILE);
			p.sums = unit->scratch->sums + row * p.pitch + block->col + strip * TILE;
			kernels[height / 2][type](&p);
		}
	}
}

void npu_matmul_tiles(const struct npu_matmul_unit *unit)
{
	struct block block = find_block(unit, 0);

	if (!unit->a_kept)
		pack_a(unit);
	for (u32 i = 1; block.depth; i++) {
		struct block next = find_block(unit, i);

		multiply_block(unit, &block, &next);
		block = next;
	}
}
