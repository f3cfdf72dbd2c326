// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The microkernels: a panel of rows of a times strips of 16 columns of b, summed in registers. Each
 * lane is one output, and adds its products in order from zero, so the shape of a microkernel never
 * shows in a result. b keeps its type and is widened in registers.
 */

#include "unit.h"

#define TILE		NPU_GEMM_TILE
#define HEIGHT		NPU_GEMM_HEIGHT
#define MAX_STRIPS	4U
#define MAX_SUMS	24U
#define HIGH_HALF	0xffff0000U
/* So many rows of a are reached from one pointer. */
#define ROW_GROUP	3U

/*
 * The shapes, as rows and strips. A low panel takes more strips, or it would wait for each FMA's
 * result. A narrow shape serves instead where a block has no more strips than that. Tall shapes are
 * for such blocks too, and for a 16-bit b: on Intel's processors, widening it takes FMAs' turns.
 */
#if VF_LANES == 16
#define SHAPES(ROW)		ROW(1, 4) ROW(2, 4) ROW(3, 4) ROW(4, 4) ROW(5, 4) ROW(6, 4)
#define NARROW_SHAPES(ROW)	ROW(4, 2) ROW(5, 2) ROW(6, 2)
#define TALL_SHAPES(ROW)	ROW(7, 2) ROW(8, 2) ROW(9, 2) ROW(10, 2) ROW(11, 2) ROW(12, 2)
#define TALLEST			12U
#elif VF_LANES == 8
#define SHAPES(ROW)		ROW(1, 4) ROW(2, 2) ROW(3, 2) ROW(4, 1) ROW(5, 1) ROW(6, 1)
#elif VF_REGISTERS == 32
#define SHAPES(ROW)		ROW(1, 4) ROW(2, 2) ROW(3, 1) ROW(4, 1) ROW(5, 1) ROW(6, 1)
#else
#define SHAPES(ROW)		ROW(1, 2) ROW(2, 1)
#endif
#ifndef NARROW_SHAPES
#define NARROW_SHAPES(ROW)
#define TALL_SHAPES(ROW)
#define TALLEST			HEIGHT
#endif

#define FLOATS(ROW, ...) ROW(F16, __VA_ARGS__) ROW(BF16, __VA_ARGS__) ROW(F32, __VA_ARGS__)
#ifdef VF_BF16_DOT
#define FORMATS(ROW, ...) \
	FLOATS(ROW, __VA_ARGS__) ROW(BF16_PAIRS, __VA_ARGS__) ROW(TINY_PAIRS, __VA_ARGS__)
#else
#define FORMATS FLOATS
#endif

NPU_INLINE vf load_b(enum npu_gemm_format format, const u8 *row, u64 part)
{
	if (format == NPU_GEMM_F16)
		return vf_load_as(NPU_DTYPE_F16, row + part * sizeof(vh));
	if (format == NPU_GEMM_BF16)
		return vf_load_as(NPU_DTYPE_BF16, row + part * sizeof(vh));
	return vf_load(row + part * sizeof(vf));
}

NPU_INLINE vf load_a(enum npu_gemm_format format, const u8 *at)
{
	return format < NPU_GEMM_BF16_PAIRS ? vf_set1(*(const float *)at) :
					      (vf)(*(const u32 *)at | (vu) {});
}

NPU_INLINE vf add_product(enum npu_gemm_format format, vf a, vf b, vf sum)
{
#ifdef VF_BF16_DOT
	if (format == NPU_GEMM_BF16_PAIRS)
		return vf_dot_bf16((vu)a, (vu)b, sum);
	if (format == NPU_GEMM_TINY_PAIRS)
		return vf_fma((vf)((vu)a << 16), (vf)((vu)b << 16),
			      vf_fma((vf)((vu)a & HIGH_HALF), (vf)((vu)b & HIGH_HALF), sum));
#endif
	return vf_fma(a, b, sum);
}

/* One step along k. The smaller of the two factors is held in registers, and the other passes. */
NPU_INLINE void add_step(vf *sums, enum npu_gemm_format format, u64 height, u64 width,
			 const u8 *const *a, u64 pitch, const u8 *b, const u64 *strip)
{
	vf rows[TALLEST], columns[MAX_STRIPS * VF_PARTS];

	for_each_unrolled(u64 i = 0; i < height * width; i++) {
		u64 r = height < width ? i % height : i / width;
		u64 v = height < width ? i / height : i % width;

		if (!v)
			rows[r] = load_a(format, a[r / ROW_GROUP] + r % ROW_GROUP * pitch);
		if (!r)
			columns[v] = load_b(format, b + strip[v / VF_PARTS], v % VF_PARTS);
		sums[r * width + v] = add_product(format, rows[r], columns[v], sums[r * width + v]);
	}
}

NPU_INLINE void multiply_fetching(const struct npu_gemm_panel *p, enum npu_gemm_format format,
				  u64 height, u64 nr_strips, u64 nr_streams)
{
	const u64 a_pitch = p->a.pitch, a_step = p->a.step, b_step = p->b.step;
	const u64 ahead_step = p->ahead.step, width = nr_strips * VF_PARTS;
	u64 strip[MAX_STRIPS], ahead_strip[MAX_STRIPS];
	const u64 nr_groups = npu_div_up(height, ROW_GROUP);
	const u64 run = p->ahead.tile == TILE * ahead_step ? p->depth : TILE;
	const u8 *a[TALLEST / ROW_GROUP + 1], *b = p->b.data;
	vf sums[MAX_SUMS];

	/* In place of a strip that is not there, the last one is computed again. */
	for_each_unrolled(u32 s = 0; s < nr_strips; s++) {
		strip[s] = npu_min(s, p->nr_strips - 1) * p->b.strip;
		ahead_strip[s] = npu_min(s, p->nr_strips - 1) * p->ahead.strip;
	}
	for_each_unrolled(u64 g = 0; g < nr_groups; g++)
		a[g] = p->a.data + g * ROW_GROUP * a_pitch;
	for_each_unrolled(u64 i = 0; i < height * width; i++)
		sums[i] = (vf) {};

	for (u64 k = 0; k < p->depth; k += run) {
		const u8 *ahead = p->ahead.data + k / TILE * p->ahead.tile;
		u32 left = npu_min(p->depth - k, run);

		do {
			for_each_unrolled(u32 s = 0; s < nr_streams; s++)
				__builtin_prefetch(ahead + ahead_strip[s], 0, 2);
			add_step(sums, format, height, width, a, a_pitch, b, strip);
			ahead += ahead_step;
			/* Left to itself, GCC keeps an offset for each row, and spills them. */
			for_each_unrolled(u64 g = 0; g < nr_groups; g++) {
				a[g] += a_step;
				__asm__("" : "+r"(a[g]));
			}
			b += b_step;
		} while (--left);
	}

	const u32 valid = p->nr_strips * VF_PARTS;
	const u64 pitch = p->pitch;
	const bool first = p->first;
	float *to = p->sums;

	for_each_unrolled(u64 i = 0; i < height * width; i++) {
		float *at = to + i / width * pitch + i % width * VF_LANES;

		if (i % width < VF_PARTS || i % width < valid)
			vf_store(at, first ? sums[i] : vf_load(at) + sums[i]);
	}
}

/* The shapes that are both high and wide have no registers to spare for prefetches that repeat. */
NPU_INLINE void multiply_panel(const struct npu_gemm_panel *p, enum npu_gemm_format format,
			       u64 height, u64 nr_strips)
{
	if (height > 4 && nr_strips > 2 && !p->ahead.strip)
		multiply_fetching(p, format, height, nr_strips, 1);
	else
		multiply_fetching(p, format, height, nr_strips, nr_strips);
}

#define DEFINE(format, height, strips) \
	static void multiply_##format##_##height##x##strips(const struct npu_gemm_panel *panel) \
	{ \
		multiply_panel(panel, NPU_GEMM_##format, height, strips); \
	}
#define NAME(format, height, strips) [NPU_GEMM_##format] = multiply_##format##_##height##x##strips,
#define DEFINE_SHAPE(height, strips) FORMATS(DEFINE, height, strips)
#define LIST_SHAPE(height, strips) [height] = { { FORMATS(NAME, height, strips) }, strips },
#define DEFINE_TALL(height, strips) FLOATS(DEFINE, height, strips)
#define LIST_TALL(height, strips) [height] = { { FLOATS(NAME, height, strips) }, strips },

struct micro_shape {
	void (*multiply[NPU_GEMM_FORMATS])(const struct npu_gemm_panel *panel);
	u32 nr_strips;
};

SHAPES(DEFINE_SHAPE)
NARROW_SHAPES(DEFINE_SHAPE)
TALL_SHAPES(DEFINE_TALL)

static const struct micro_shape *find_shape(u32 height, u32 nr_strips)
{
	static const struct micro_shape wide[] = { SHAPES(LIST_SHAPE) TALL_SHAPES(LIST_TALL) };
	static const struct micro_shape narrow[TALLEST + 1] = { NARROW_SHAPES(LIST_SHAPE) };

	return nr_strips <= narrow[height].nr_strips ? &narrow[height] : &wide[height];
}

u32 npu_gemm_panel_rows(enum npu_gemm_format format, u32 nr_strips)
{
	if (format < NPU_GEMM_F32 || (format == NPU_GEMM_F32 && nr_strips <= 2))
		return TALLEST;
	return HEIGHT;
}

u32 npu_gemm_panel_strips(u32 height, u32 nr_strips)
{
	return find_shape(height, nr_strips)->nr_strips;
}

void npu_gemm_multiply(const struct npu_gemm_panel *panel)
{
	const struct micro_shape *shape = find_shape(panel->height, panel->nr_strips);
	struct npu_gemm_panel part;

	if (panel->nr_strips <= shape->nr_strips) {
		shape->multiply[panel->b.format](panel);
		return;
	}
	part = *panel;
	for (u32 left = panel->nr_strips; left; left -= part.nr_strips) {
		part.nr_strips = npu_min(left, shape->nr_strips);
		shape->multiply[part.b.format](&part);
		part.b.data += part.nr_strips * part.b.strip;
		part.ahead.data += part.nr_strips * part.ahead.strip;
		part.sums += (u64)part.nr_strips * TILE;
	}
}
