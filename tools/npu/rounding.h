/* SPDX-License-Identifier: MIT */
#ifndef NPU_ROUNDING_H
#define NPU_ROUNDING_H

#include "cli.h"

/* If @tiled, an array is the NZ form of a @rows x @cols matrix, and the rest of it is padding. */
struct npu_nz_extent {
	bool tiled;
	uint64_t rows;
	uint64_t cols;
};

/* Say what converting the float @array to @dtype loses. With @implicit, mention any rounding. */
void npu_report_rounding(const char *spec, const struct npu_array *array,
			 const struct npu_nz_extent *nz, uint32_t dtype, bool implicit);

/* Whether the float @array holds an infinity or a NaN outside its padding. */
bool npu_has_nonfinite(const struct npu_array *array, const struct npu_nz_extent *nz);

#endif /* NPU_ROUNDING_H */
