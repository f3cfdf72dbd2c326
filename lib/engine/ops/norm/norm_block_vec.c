// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The loops over one block of a norm, specialised by kernel, type and direction. */

#include "norm_block.h"

/* A sum along a row has this many lanes, to hide the latency of an addition. */
#define SUM_LANES	32
#define SUM_PARTS	(SUM_LANES / VF_LANES)
/* A sum across groups takes this many rows between loading and storing its accumulators. */
#define SUM_ROWS	8
/* It takes this many vectors of each row at once. */
#define SUM_COLUMNS	4ULL

/* The constants of a specialisation. */
struct variant {
	enum npu_norm_kernel kernel;
	u32 dtype;
	bool across;
	/* The block may fetch ahead, and store past the caches. */
	bool large;
};

/* One row of the block. As a local, it is known to survive the stores to the output. */
struct row {
	struct npu_norm_view x, dy, out, scale, bias, centre, gain, shift;
	u64 ahead;
	bool non_temporal;
};

/* What the groups in the lanes of one vector found. */
struct found {
	vf centre, gain, shift, avg_g, avg_gh;
};

#ifdef NPU_VEC_AVX512

/* A NaN that comes from arithmetic is quiet, so it stays one when it is merely cut short. */
NPU_INLINE vh result_to_bf16(vf v)
{
	static const u16 upper[32] = { 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31 };
	__mmask16 odd = _mm512_test_epi32_mask((__m512i)v, _mm512_set1_epi32(0x10000));
	__m512i half = _mm512_mask_blend_epi32(odd, _mm512_set1_epi32(0x7fff),
					       _mm512_set1_epi32(0x8000));
	__m512i bits = _mm512_mask_add_epi32((__m512i)v, _mm512_cmp_ps_mask(v, v, _CMP_ORD_Q),
					     (__m512i)v, half);

	return (vh)_mm512_castsi512_si256(_mm512_permutexvar_epi16((__m512i)vf_load(upper), bits));
}

#define store_floats_nt(to, v)	_mm512_stream_ps((void *)(to), v)
#define store_halves_nt(to, h)	_mm256_stream_si256((void *)(to), (__m256i)(h))

NPU_INLINE vf load_some(u32 dtype, const u8 *from, u64 count)
{
	__mmask16 mask = (1U << count) - 1;
	vh half;

	if (dtype == NPU_DTYPE_F32)
		return (vf)_mm512_maskz_loadu_ps(mask, from);
	half = (vh)_mm256_maskz_loadu_epi16(mask, from);
	return vf_load_as(dtype, &half);
}

NPU_INLINE void store_some(u32 dtype, u8 *to, vf v, u64 count)
{
	__mmask16 mask = (1U << count) - 1;
	vh half;

	if (dtype == NPU_DTYPE_F32) {
		_mm512_mask_storeu_ps(to, mask, v);
		return;
	}
	vf_store_as(dtype, &half, v);
	_mm256_mask_storeu_epi16(to, mask, (__m256i)half);
}

#else

#define result_to_bf16		vf_result_to_bf16

#ifdef NPU_VEC_AVX2
#define store_floats_nt(to, v)	_mm256_stream_ps((void *)(to), v)
#define store_halves_nt(to, h)	_mm_stream_si128((void *)(to), (__m128i)(h))
#else
#define store_floats_nt(to, v)	__builtin_memcpy(to, &(v), sizeof(vf))
#define store_halves_nt(to, h)	__builtin_memcpy(to, &(h), sizeof(vh))
#endif

/* Less than a vector, in pieces of constant size. */
NPU_INLINE void copy_some(u8 *to, const u8 *from, u64 bytes)
{
#pragma GCC unroll 4
	for (u64 piece = sizeof(vf) / 2; piece >= sizeof(u16); piece /= 2) {
		u64 done = bytes & ~(2 * piece - 1);

		if (bytes & piece)
			__builtin_memcpy(to + done, from + done, piece);
	}
}

static __attribute__((__noinline__)) vf load_some(u32 dtype, const u8 *from, u64 count)
{
	u8 packed[sizeof(vf)] = {};

	copy_some(packed, from, count % VF_LANES * npu_element_size(dtype));
	return vf_load_as(dtype, packed);
}

static __attribute__((__noinline__)) void store_some(u32 dtype, u8 *to, vf v, u64 count)
{
	u8 packed[sizeof(vf)] = {};

	vf_store_as(dtype, packed, v);
	copy_some(to, packed, count % VF_LANES * npu_element_size(dtype));
}

#endif

/* Here and below, @count lanes are left. In the main loops it is a constant. */
NPU_INLINE vf load(u32 dtype, const u8 *from, u64 count)
{
	return count < VF_LANES ? load_some(dtype, from, count) : vf_load_as(dtype, from);
}

NPU_INLINE void store(u32 dtype, u8 *to, vf v, u64 count, bool non_temporal)
{
	vh half = dtype == NPU_DTYPE_F16 ? vf_to_f16(v) : result_to_bf16(v);

	if (count < VF_LANES)
		store_some(dtype, to, v, count);
	else if (non_temporal && dtype == NPU_DTYPE_F32)
		store_floats_nt(to, v);
	else if (non_temporal)
		store_halves_nt(to, half);
	else if (dtype == NPU_DTYPE_F32)
		vf_store(to, v);
	else
		vh_store(to, half);
}

NPU_INLINE vf load_data(struct variant v, struct npu_norm_view view, u64 lane, u64 count)
{
	return load(v.dtype, view.data + lane * npu_element_size(v.dtype), count);
}

NPU_INLINE vf load_floats(struct npu_norm_view view, u64 lane, u64 count)
{
	return load(NPU_DTYPE_F32, view.data + lane * view.step, count);
}

NPU_INLINE vf keep_lanes(vf v, u64 count)
{
	return count < VF_LANES ? vf_select(vi_first((s32)count), v, (vf) {}) : v;
}

NPU_INLINE struct npu_norm_view view_row(const struct npu_norm_block *block, u32 role, u64 row)
{
	struct npu_norm_view view = block->views[role];

	view.data += row * view.pitch;
	return view;
}

NPU_INLINE void get_row(struct variant v, const struct npu_norm_block *block, u64 index,
			struct row *row)
{
	row->x = view_row(block, NPU_NORM_X, index);
	row->ahead = block->ahead;
	if (v.kernel >= NPU_NORM_MAP_PLAIN) {
		row->out = view_row(block, NPU_NORM_OUT, index);
		row->non_temporal = v.large && block->non_temporal;
	}
	if (v.kernel < NPU_NORM_SUM_GRADIENTS || v.kernel == NPU_NORM_MAP_PLAIN)
		return;
	row->scale = view_row(block, NPU_NORM_SCALE, index);
	if (v.kernel == NPU_NORM_MAP_AFFINE)
		row->bias = view_row(block, NPU_NORM_BIAS, index);
	else if (v.kernel != NPU_NORM_MAP_SCALED)
		row->dy = view_row(block, NPU_NORM_DY, index);
	if (v.kernel == NPU_NORM_SUM_GRADIENTS) {
		row->centre = view_row(block, NPU_NORM_CENTRE, index);
		row->gain = view_row(block, NPU_NORM_GAIN, index);
		row->shift = view_row(block, NPU_NORM_SHIFT, index);
	}
}

NPU_INLINE vf load_group(struct variant v, const float *values, u64 group)
{
	return v.across ? vf_load(values + group) : vf_set1(values[group]);
}

NPU_INLINE void get_found(struct variant v, const struct npu_norm_groups *groups, u64 group,
			  struct found *found)
{
	found->centre = load_group(v, groups->centre, group);
	found->gain = load_group(v, groups->gain, group);
	found->shift = load_group(v, groups->shift, group);
	found->avg_g = load_group(v, groups->avg_g, group);
	found->avg_gh = load_group(v, groups->avg_gh, group);
}

NPU_INLINE void fetch_ahead(struct variant v, const struct row *row, u64 lane)
{
	__builtin_prefetch(row->x.data + lane * npu_element_size(v.dtype) + row->ahead, 0, 2);
}

NPU_INLINE void sum_vector(struct variant v, const struct row *row, vf centre, u64 lane, u64 count,
			   vf *first, vf *second)
{
	vf x = load_data(v, row->x, lane, count), term, factor;

	if (v.kernel == NPU_NORM_SUM_SQUARES) {
		*second = vf_fma(x, x, *second);
		return;
	}
	if (v.kernel == NPU_NORM_SUM_MOMENTS) {
		term = x - centre;
		factor = term;
	} else {
		term = load_data(v, row->dy, lane, count) * load_floats(row->scale, lane, count);
		factor = vf_fma(x - load_floats(row->centre, lane, count),
				load_floats(row->gain, lane, count),
				load_floats(row->shift, lane, count));
	}
	term = keep_lanes(term, count);
	*first += term;
	*second = vf_fma(term, keep_lanes(factor, count), *second);
}

/* Element i goes to lane i % 32, or after the last whole 32 to lane i % 16. */
NPU_INLINE void sum_along(struct variant v, struct npu_norm_block *block, u64 index)
{
	vf centre = load_group(v, block->groups->centre, index);
	vf first[SUM_PARTS], second[SUM_PARTS];
	u64 lanes = block->lanes, lane = 0;
	struct row row;

	get_row(v, block, index, &row);
#pragma GCC unroll 8
	for (u32 i = 0; i < SUM_PARTS; i++) {
		first[i] = (vf) {};
		second[i] = (vf) {};
	}
	for (; lane + SUM_LANES <= lanes; lane += SUM_LANES) {
#pragma GCC unroll 8
		for (u64 i = 0; i < SUM_PARTS; i++) {
			vf idle = first[i];

			sum_vector(v, &row, centre, lane + i * VF_LANES, VF_LANES, &first[i],
				   &second[i]);
			/* The squares have both sets of accumulators, and take them in turns. */
			if (v.kernel == NPU_NORM_SUM_SQUARES) {
				first[i] = second[i];
				second[i] = idle;
			}
		}
	}
#pragma GCC unroll 4
	for (u32 i = 0; i < VF_PARTS; i++) {
		first[i] += first[i + VF_PARTS];
		second[i] += second[i + VF_PARTS];
		if (v.kernel == NPU_NORM_SUM_SQUARES) {
			second[i] += first[i];
			first[i] = (vf) {};
		}
	}
	for (; lane < lanes; lane += 16) {
#pragma GCC unroll 4
		for (u64 i = 0; i < VF_PARTS; i++) {
			u64 at = lane + i * VF_LANES;

			if (at < lanes)
				sum_vector(v, &row, centre, at, lanes - at, &first[i], &second[i]);
		}
	}
	block->first[index] = v.kernel == NPU_NORM_SUM_SQUARES ? 0 : vf_sum16(first);
	block->second[index] = vf_sum16(second);
}

/* Sum some rows of @width vectors, or of one with @count lanes. */
NPU_INLINE void sum_columns(struct variant v, struct npu_norm_block *block, u64 begin, u64 end,
			    u64 lane, u64 width, u64 count)
{
	vf centre[SUM_COLUMNS], first[SUM_COLUMNS], second[SUM_COLUMNS];
	struct row row;

	for_each_unrolled(u64 i = 0; i < width; i++) {
		centre[i] = load_group(v, block->groups->centre, lane + i * VF_LANES);
		first[i] = begin ? vf_load(block->first + lane + i * VF_LANES) : (vf) {};
		second[i] = begin ? vf_load(block->second + lane + i * VF_LANES) : (vf) {};
	}
	for (u64 index = begin; index < end; index++) {
		get_row(v, block, index, &row);
		for_each_unrolled(u64 i = 0; i < width; i++) {
			if (i * VF_LANES * npu_element_size(v.dtype) % NPU_NORM_LINE == 0)
				fetch_ahead(v, &row, lane + i * VF_LANES);
			sum_vector(v, &row, centre[i], lane + i * VF_LANES, count, &first[i],
				   &second[i]);
		}
	}
	for_each_unrolled(u64 i = 0; i < width; i++) {
		vf_store(block->first + lane + i * VF_LANES, first[i]);
		vf_store(block->second + lane + i * VF_LANES, second[i]);
	}
}

/* Each group adds its elements in order. */
NPU_INLINE void sum_across(struct variant v, struct npu_norm_block *block, u64 begin)
{
	u64 end = npu_min(begin + SUM_ROWS, block->rows), lanes = block->lanes, lane = 0;

	for (; lane + SUM_COLUMNS * VF_LANES <= lanes; lane += SUM_COLUMNS * VF_LANES)
		sum_columns(v, block, begin, end, lane, SUM_COLUMNS, VF_LANES);
	for (; lane < lanes; lane += VF_LANES)
		sum_columns(v, block, begin, end, lane, 1, lanes - lane);
}

NPU_INLINE void map_vector(struct variant v, const struct row *row, const struct found *found,
			   u64 lane, u64 count)
{
	vf x = load_data(v, row->x, lane, count);
	vf h = vf_fma(x - found->centre, found->gain, found->shift), out = h;

	if (v.kernel == NPU_NORM_MAP_SCALED) {
		out = x * found->gain * load_floats(row->scale, lane, count);
	} else if (v.kernel == NPU_NORM_MAP_AFFINE) {
		out = vf_fma(h, load_floats(row->scale, lane, count),
			     load_floats(row->bias, lane, count));
	} else if (v.kernel == NPU_NORM_MAP_GRADIENT) {
		vf g = load_data(v, row->dy, lane, count) * load_floats(row->scale, lane, count);

		out = found->gain * vf_fma(-h, found->avg_gh, g - found->avg_g);
	}
	store(v.dtype, row->out.data + lane * npu_element_size(v.dtype), out, count,
	      row->non_temporal);
}

NPU_INLINE void map_row(struct variant v, const struct npu_norm_block *block, u64 index)
{
	const struct npu_norm_groups *groups = block->groups;
	u64 lanes = block->lanes, lane = 0;
	struct found found;
	struct row row;

	get_row(v, block, index, &row);
	get_found(v, groups, v.across ? 0 : index, &found);
	for (; lane + 2ULL * VF_LANES <= lanes; lane += 2ULL * VF_LANES) {
#pragma GCC unroll 2
		for (u64 i = 0; i < 2ULL * VF_LANES; i += VF_LANES) {
			if (v.across)
				get_found(v, groups, lane + i, &found);
			if (v.large && i * npu_element_size(v.dtype) % NPU_NORM_LINE == 0)
				fetch_ahead(v, &row, lane + i);
			map_vector(v, &row, &found, lane + i, VF_LANES);
		}
	}
	for (; lane < lanes; lane += VF_LANES) {
		if (v.across)
			get_found(v, groups, lane, &found);
		map_vector(v, &row, &found, lane, lanes - lane);
	}
}

NPU_INLINE void run_variant(struct npu_norm_block *block, enum npu_norm_kernel kernel, u32 dtype,
			    bool across)
{
	struct variant v = { kernel, dtype, across, false };
	struct variant large = { kernel, dtype, across, true };
	bool maps = kernel >= NPU_NORM_MAP_PLAIN;

	for (u64 index = 0; index < block->rows; index += across && !maps ? SUM_ROWS : 1) {
		if (maps && block->ahead)
			map_row(large, block, index);
		else if (maps)
			map_row(v, block, index);
		else if (across)
			sum_across(v, block, index);
		else
			sum_along(v, block, index);
	}
}

/* Each variant is a function of its own, which keeps the stack frames small. */
#define FOR_EACH_TYPE(fn, kernel, across) \
	fn(kernel, F16, across) fn(kernel, BF16, across) fn(kernel, F32, across)
#define FOR_EACH_FORM(fn, kernel) FOR_EACH_TYPE(fn, kernel, 0) FOR_EACH_TYPE(fn, kernel, 1)
#define FOR_EACH_VARIANT(fn) \
	FOR_EACH_FORM(fn, SUM_MOMENTS) FOR_EACH_FORM(fn, SUM_SQUARES) \
	FOR_EACH_FORM(fn, SUM_GRADIENTS) FOR_EACH_FORM(fn, MAP_PLAIN) \
	FOR_EACH_FORM(fn, MAP_SCALED) FOR_EACH_FORM(fn, MAP_AFFINE) \
	FOR_EACH_FORM(fn, MAP_GRADIENT)

#define DEFINE_VARIANT(kernel, type, across) \
	static void run_##kernel##_##type##_##across(struct npu_norm_block *block) \
	{ \
		run_variant(block, NPU_NORM_##kernel, NPU_DTYPE_##type, across); \
	}
#define LIST_VARIANT(kernel, type, across) \
	[NPU_NORM_##kernel][NPU_DTYPE_##type][across] = run_##kernel##_##type##_##across,

FOR_EACH_VARIANT(DEFINE_VARIANT)

void npu_norm_block_run(struct npu_norm_block *block, enum npu_norm_kernel kernel)
{
	static void (*const variants[][NPU_DTYPE_F32 + 1][2])(struct npu_norm_block *) = {
		FOR_EACH_VARIANT(LIST_VARIANT)
	};

	variants[kernel][block->dtype][block->across](block);
}
