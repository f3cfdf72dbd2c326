// SPDX-License-Identifier: MIT
/* Tell the user what a change of type does to the values of an input. */
#include <math.h>

#include "rounding.h"

/* What a conversion does to the values. */
struct survey {
	uint64_t total;
	uint64_t rounded;
	uint64_t overflowed;
	uint64_t vanished;
	uint64_t twice_rounded;
};

static bool is_padding(const struct npu_array *array, const struct npu_nz_extent *nz,
		       uint64_t index)
{
	uint64_t at[4];

	if (!nz->tiled)
		return false;
	for (int i = 0; i < 4; i++) {
		int dim = array->fortran ? i : 3 - i;

		at[dim] = index % array->dims[dim];
		index /= array->dims[dim];
	}
	return at[1] * NPU_TILE + at[2] >= nz->rows || at[0] * NPU_TILE + at[3] >= nz->cols;
}

static float round_to(uint32_t dtype, float value)
{
	if (dtype == NPU_F16)
		return npu_f16_to_float(npu_f16_from_float(value));
	return dtype == NPU_BF16 ? npu_bf16_to_float(npu_bf16_from_float(value)) : value;
}

/* Narrowing an f64 can land on a tie between two 16-bit values, which may then go the wrong way. */
static bool rounds_twice(uint32_t dtype, double value, float result)
{
	float narrow = (float)value, other;

	if (dtype == NPU_F32 || narrow == value)
		return false;
	other = round_to(dtype, nextafterf(narrow, value > narrow ? INFINITY : -INFINITY));
	return fabs(other - value) < fabs(result - value);
}

static void survey_array(const struct npu_array *array, const struct npu_nz_extent *nz,
			 uint32_t dtype, struct survey *survey)
{
	for (uint64_t i = 0; i < survey->total; i++) {
		double value = npu_array_value(array, i);
		float result = round_to(dtype, (float)value);

		if (result == value || isnan(value) || is_padding(array, nz, i))
			continue;
		survey->rounded++;
		survey->overflowed += !isfinite(result);
		survey->vanished += result == 0;
		survey->twice_rounded += rounds_twice(dtype, value, result);
	}
}

void npu_report_rounding(const char *spec, const struct npu_array *array,
			 const struct npu_nz_extent *nz, uint32_t dtype, bool implicit)
{
	uint64_t total = array->bytes / npu_dtype_size(array->dtype);
	const char *type = npu_dtype_name(dtype);
	struct survey survey = { .total = total };

	survey_array(array, nz, dtype, &survey);
	if (implicit && survey.rounded)
		npu_cli_note("note: %s: %" PRIu64 " of %" PRIu64
			     " values are rounded to %s, %" PRIu64
			     " of them to zero; --dtype chooses the type",
			     spec, survey.rounded, total, type, survey.vanished);
	if (survey.overflowed)
		npu_cli_note("warning: %s: %" PRIu64 " of %" PRIu64
			     " values overflow %s and become infinite%s",
			     spec, survey.overflowed, total, type,
			     dtype == NPU_F16 ? "; --dtype bf16 has the range of f32" : "");
	if (survey.twice_rounded)
		npu_cli_note("note: %s: f64 is rounded twice, to f32 and then to %s, so %" PRIu64
			     " of %" PRIu64 " values are one step from the nearest %s",
			     spec, type, survey.twice_rounded, total, type);
}

bool npu_has_nonfinite(const struct npu_array *array, const struct npu_nz_extent *nz)
{
	uint64_t total = array->bytes / npu_dtype_size(array->dtype);

	for (uint64_t i = 0; i < total; i++)
		if (!isfinite(npu_array_value(array, i)) && !is_padding(array, nz, i))
			return true;
	return false;
}
