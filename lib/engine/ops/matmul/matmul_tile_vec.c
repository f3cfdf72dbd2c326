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
#define CACHE_LINE	64U
/* The registers of the largest tile. */
#define MAX_SUMS	24U

/*
 * The register tiles, as rows and strips. A lone row takes more strips, or it would wait for each
 * FMA's result.
 */
#if defined(NPU_VEC_AVX512)
#define HEIGHT		6U
#define STRIPS		4U
#define LONE_STRIPS	4U
#define FOR_EACH_TILE(fn) fn(1, 4) fn(2, 2) fn(4, 2) fn(6, 2) fn(2, 4) fn(4, 4) fn(6, 4)
#elif defined(NPU_VEC_AVX2) || defined(NPU_VEC_NEON)
#define HEIGHT		6U
#define STRIPS		1U
#define LONE_STRIPS	4U
#define FOR_EACH_TILE(fn) fn(1, 4) fn(2, 1) fn(4, 1) fn(6, 1)
#else
#define HEIGHT		2U
#define STRIPS		1U
#define LONE_STRIPS	2U
#define FOR_EACH_TILE(fn) fn(1, 2) fn(2, 1)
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

NPU_INLINE void multiply_panel(const struct product *p, u32 dtype, u32 height, u32 nr_strips)
{
	const u64 size = npu_element_size(dtype), step = p->b.step, ahead_step = p->ahead.step;
	const u64 width = (u64)nr_strips * VF_PARTS, count = height * width;
	u64 strip[LONE_STRIPS], ahead_strip[LONE_STRIPS];
	vf sums[MAX_SUMS];

	/* In place of a strip that is not there, the last one is computed again. */
	for_each_unrolled(u32 s = 0; s < nr_strips; s++) {
		strip[s] = npu_min(s, p->nr_strips - 1) * p->b.strip;
		ahead_strip[s] = npu_min(s, p->nr_strips - 1) * p->ahead.strip;
	}
	for_each_unrolled(u64 i = 0; i < count; i++)
		sums[i] = (vf) {};

	for (u64 k = 0; k < p->depth; k += TILE) {
		const float *a = p->a + k * height, *end = a + npu_min(p->depth - k, TILE);
		const u8 *ahead = p->ahead.data + k / TILE * p->ahead.tile;
		const u8 *b = p->b.data + k / TILE * p->b.tile;

		do {
			vf row[LONE_STRIPS * VF_PARTS];

			for_each_unrolled(u32 s = 0; s < nr_strips; s++)
				__builtin_prefetch(ahead + ahead_strip[s], 0, 2);
			for_each_unrolled(u64 i = 0; i < count; i++) {
				u64 r = i / width, v = i % width;

				if (!r)
					row[v] = vf_load_as(dtype, b + strip[v / VF_PARTS] +
								   v % VF_PARTS * size * VF_LANES);
				sums[i] = vf_fma(vf_set1(a[r * TILE]), row[v], sums[i]);
			}
			ahead += ahead_step;
			b += step;
		} while (++a < end);
	}

	const u32 valid = p->nr_strips * VF_PARTS;
	const u64 pitch = p->pitch;
	const bool first = p->first;
	float *to = p->sums;

	for_each_unrolled(u64 i = 0; i < count; i++) {
		float *at = to + i / width * pitch + i % width * VF_LANES;

		if (i % width < VF_PARTS || i % width < valid)
			vf_store(at, first ? sums[i] : vf_load(at) + sums[i]);
	}
}

#define KERNEL_NAME(type, height, strips) multiply_##type##_##height##x##strips
#define KERNEL(type, height, strips) \
	static void KERNEL_NAME(type, height, strips)(const struct product *p) \
	{ \
		multiply_panel(p, NPU_DTYPE_##type, height, strips); \
	}
#define KERNELS(h, s) KERNEL(F16, h, s) KERNEL(BF16, h, s) KERNEL(F32, h, s)
#define KERNEL_ENTRY(h, s) \
	[(h) / 2][(s) / 2] = { KERNEL_NAME(F16, h, s), KERNEL_NAME(BF16, h, s), \
			       KERNEL_NAME(F32, h, s) },

FOR_EACH_TILE(KERNELS)

static void (*const kernels[][3][3])(const struct product *p) = { FOR_EACH_TILE(KERNEL_ENTRY) };

static u32 tile_strips(u32 rows, u32 nr_strips)
{
	if (rows == 1)
		return LONE_STRIPS;
	return npu_min(npu_round_up(nr_strips, 2), STRIPS);
}

/* The rows that the kernels compute: an odd number above 1 is made even. */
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

/*
 * The packed a goes by block and then by panel, which is the order that the kernels read it in.
 * This is where a panel's part of a block starts.
 */
static float *packed_panel(const struct npu_matmul_unit *unit, u64 row, u64 k)
{
	u64 depth = npu_min(unit->depth - k, BLOCK_DEPTH);

	return unit->scratch->a + k * padded_rows(unit) + row * npu_round_up(depth, TILE);
}

/* Spread @from, which holds k from @begin to @end, over row @r of the panel at @row. */
NPU_INLINE void spread_row(const struct npu_matmul_unit *unit, u64 row, u64 r, const u8 *from,
			   u32 dtype, u64 begin, u64 end, u64 ahead)
{
	const u64 size = npu_element_size(dtype), height = panel_height(padded_rows(unit) - row);

	for (u64 k = begin; k < end;) {
		u64 block = k - k % BLOCK_DEPTH, stop = npu_min(block + BLOCK_DEPTH, end);
		float *to = packed_panel(unit, row, block) + (k - block) * height + r * TILE;

		for (; k < stop; k += TILE, to += TILE * height, from += TILE * size) {
			__builtin_prefetch(from + ahead, 0, 2);
			for_each_unrolled(u64 i = 0; i < TILE; i += VF_LANES)
				vf_store(to + i, vf_load_as(dtype, from + i * size));
		}
	}
}

static void pack_row(const struct npu_matmul_unit *unit, u64 row, u64 r)
{
	const struct npu_matmul_matrix *a = &unit->mm->matrices[NPU_MATMUL_A];
	/* The row that makes their number even repeats the last. */
	const u8 *from = unit->data[NPU_MATMUL_A] + npu_min(row + r, unit->rows - 1) * a->row.step;
	u64 whole = a->col.step == a->size ? unit->depth - unit->depth % TILE : 0;
	u64 ahead = row + r + 2 < unit->rows ? 2 * a->row.step : 0;
	float *line = unit->scratch->lanes;

	if (a->dtype == NPU_DTYPE_F32)
		spread_row(unit, row, r, from, NPU_DTYPE_F32, 0, whole, ahead);
	else if (a->dtype == NPU_DTYPE_F16)
		spread_row(unit, row, r, from, NPU_DTYPE_F16, 0, whole, ahead);
	else
		spread_row(unit, row, r, from, NPU_DTYPE_BF16, 0, whole, ahead);
	if (whole == unit->depth)
		return;
	npu_row_load(line, from + whole * a->col.step, a->dtype, a->col.step, unit->depth - whole);
	spread_row(unit, row, r, (const u8 *)line, NPU_DTYPE_F32, whole, unit->depth, 0);
}

/* For an a whose columns are dense. */
static void pack_column(const struct npu_matmul_unit *unit, u64 k)
{
	const struct npu_matmul_matrix *a = &unit->mm->matrices[NPU_MATMUL_A];
	const u8 *from = unit->data[NPU_MATMUL_A] + k * a->col.step;
	u64 rows = padded_rows(unit), inner = k % BLOCK_DEPTH, height;
	float *line = unit->scratch->row;

	for (u64 i = 0; k + TILE < unit->depth && i < (u64)unit->rows * a->size; i += CACHE_LINE)
		__builtin_prefetch(from + a->col.tile + i, 0, 2);
	npu_row_load(line, from, a->dtype, a->size, unit->rows);
	for (u64 row = 0; row < rows; row += height) {
		float *to = packed_panel(unit, row, k - inner) + k % TILE;

		height = panel_height(rows - row);
		for (u64 r = 0; r < height; r++)
			to[(inner / TILE * height + r) * TILE] = line[row + r];
	}
}

static void pack_a(const struct npu_matmul_unit *unit)
{
	const struct npu_matmul_matrix *a = &unit->mm->matrices[NPU_MATMUL_A];
	u64 rows = padded_rows(unit), height;

	if (a->row.step == a->size && a->col.step > a->size && rows >= TILE) {
		for (u64 k = 0; k < unit->depth; k++)
			pack_column(unit, k);
		return;
	}
	for (u64 row = 0; row < rows; row += height) {
		height = panel_height(rows - row);
		for (u64 r = 0; r < height; r++)
			pack_row(unit, row, r);
	}
}

struct block {
	const u8 *data;
	u32 k, col;
	u32 depth, cols;
};

static struct block block_at(const struct npu_matmul_unit *unit, u32 k, u32 col)
{
	const struct npu_matmul_matrix *b = &unit->mm->matrices[NPU_MATMUL_B];

	return (struct block){
		.data = unit->data[NPU_MATMUL_B] + npu_matmul_offset(&b->row, k) +
			npu_matmul_offset(&b->col, col),
		.k = k,
		.col = col,
		.depth = npu_min(unit->depth - k, BLOCK_DEPTH),
		.cols = npu_min(unit->cols - col, BLOCK_COLS),
	};
}

/* Blocks follow each other in the direction in which b is closer together; then, no data. */
static struct block next_block(const struct npu_matmul_unit *unit, struct block block)
{
	const struct npu_matmul_matrix *b = &unit->mm->matrices[NPU_MATMUL_B];
	bool down = block.k + BLOCK_DEPTH < unit->depth;
	bool across = block.col + BLOCK_COLS < unit->cols;
	bool k_first = b->row.tile < b->col.tile;

	if (down && (k_first || !across))
		return block_at(unit, block.k + BLOCK_DEPTH, k_first ? block.col : 0);
	if (across)
		return block_at(unit, k_first ? 0 : block.k, block.col + BLOCK_COLS);
	return (struct block){};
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

	/* For a lone row on plain NZ, the processor's own prefetcher does better. */
	if (unit->rows == 1 && b->tiled && b->col.step == b->size)
		return (struct strips){ .data = unit->scratch->b };
	if (next->depth < depth || whole_strips(b, next) < strip + nr_strips)
		return (struct strips){ .data = unit->scratch->b };
	return (struct strips){
		.data = next->data + strip * b->col.tile,
		.strip = b->col.tile,
		.step = b->row.step == b->size ? b->col.step : b->row.step,
		.tile = b->row.tile,
	};
}

/* Each panel fetches its share of every tile, so that memory is kept evenly busy. */
static struct strips share_ahead(struct strips ahead, u32 row, u32 height, u32 rows)
{
	if (ahead.step && ahead.step <= CACHE_LINE) {
		ahead.data += (u32)ahead.step * TILE * row / rows;
		ahead.step = (u32)ahead.step * height / rows;
	}
	return ahead;
}

static void prefetch_out(const struct npu_matmul_unit *unit, u64 row, u64 height, u64 col)
{
	const struct npu_matmul_matrix *out = &unit->mm->matrices[NPU_MATMUL_OUT];
	const u8 *at = unit->data[NPU_MATMUL_OUT] + col * out->col.step;

	for (u64 r = row; r < npu_min(row + height, unit->rows); r++)
		__builtin_prefetch(at + r * out->row.step, 0, 2);
}

static void multiply_block(const struct npu_matmul_unit *unit, const struct block *block,
			   const struct block *next)
{
	u32 type = unit->mm->matrices[NPU_MATMUL_B].dtype - NPU_DTYPE_F16;
	u64 rows = padded_rows(unit), nr_strips = npu_div_up(block->cols, TILE), height;
	u32 width = tile_strips(rows, nr_strips);
	struct product p = {
		.b = place_b(unit, block),
		.pitch = unit->mm->unit_cols,
		.depth = block->depth,
		.first = !block->k,
	};
	const u8 *b = p.b.data;
	struct strips ahead;

	for (u64 strip = 0; strip < nr_strips; strip += p.nr_strips) {
		p.nr_strips = npu_min(nr_strips - strip, width);
		p.b.data = b + strip * p.b.strip;
		ahead = place_ahead(unit, next, p.depth, strip, p.nr_strips);
		for (u64 row = 0; row < rows; row += height) {
			height = panel_height(rows - row);
			p.a = packed_panel(unit, row, block->k);
			p.ahead = share_ahead(ahead, row, height, rows);
			p.sums = unit->scratch->sums + row * p.pitch + block->col + strip * TILE;
			for (u64 s = strip; p.first && s < strip + p.nr_strips; s++)
				prefetch_out(unit, row, height, block->col + s * TILE);
			kernels[height / 2][width / 2][type](&p);
		}
	}
}

void npu_matmul_tiles(const struct npu_matmul_unit *unit)
{
	struct block block = block_at(unit, 0, 0), beyond = {};

	if (!unit->a_kept)
		pack_a(unit);
	if (unit->next_b) {
		beyond = block;
		beyond.data = unit->next_b;
	}
	while (block.data) {
		struct block next = next_block(unit, block);

		multiply_block(unit, &block, next.data ? &next : &beyond);
		block = next;
	}
}
