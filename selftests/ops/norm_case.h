/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One norm, forward or backward, run on the device and compared with the reference. */
#ifndef SELFTESTS_NORM_CASE_H
#define SELFTESTS_NORM_CASE_H

#include "common/rig.h"

enum norm_layout {
	NORM_NCHW,
	NORM_NHWC,
	/* Every operand has its own random strides. */
	NORM_STRIDED,
};

enum norm_data {
	NORM_IRREGULAR,
	/* The mean is a hundred deviations, or in f32 a million. */
	NORM_LARGE_MEAN,
	/* One element of each group is 30000. */
	NORM_OUTLIER_FIRST,
	NORM_OUTLIER_INSIDE,
	/* Each group rises steadily, so that no part of it has the mean of the whole. */
	NORM_RAMP,
	NORM_CONSTANT,
	/* In f32 and bf16, the squares overflow. In the second kind, even the differences do. */
	NORM_HUGE,
	NORM_NEAR_THE_LIMIT,
	NORM_NR_DATA,
};

enum norm_options {
	NORM_SCALE = 1 << 0,
	/* The bias, or dbias. */
	NORM_BIAS = 1 << 1,
	/* The mean and inv_std: outputs of a forward norm that computes them, else inputs. */
	NORM_SAVED = 1 << 2,
	/* Forward batch norm only. */
	NORM_RUNNING = 1 << 3,
	NORM_INFERENCE = 1 << 4,
	/* Forward only: y, and the running statistics. */
	NORM_IN_PLACE = 1 << 5,
	NORM_SCALAR_TENSORS = 1 << 6,
	/* Every operand but x has a random type. */
	NORM_MIXED_TYPES = 1 << 7,
	/* Backward only. */
	NORM_DSCALE = 1 << 8,
	NORM_ANY_OPTIONS = (1 << 9) - 1,
	NORM_USUAL = NORM_SCALE | NORM_BIAS | NORM_SAVED | NORM_DSCALE,
};

struct norm_case {
	uint32_t mode;
	uint32_t dtype;
	enum norm_layout layout;
	uint32_t options;
	/* The rank is the number of dims that are not 0. */
	uint64_t dims[NPU_MAX_RANK];
	uint32_t axes;
	uint32_t groups;
	enum norm_data data;
};

/* Any mode, layout, types and options, with at most @most elements. */
struct norm_case norm_case_random(struct rig *rig, uint64_t most);

/* These clear the rig. On failure they print the case. */
bool norm_case_forward(struct rig *rig, const struct norm_case *c);
bool norm_case_backward(struct rig *rig, const struct norm_case *c);

/* The same, against differences of the forward formula. It takes quadratic time. */
bool norm_case_differences(struct rig *rig, const struct norm_case *c);

typedef bool norm_case_fn(struct rig *rig, const struct norm_case *c);

/* Every mode, type and layout, with @options. */
bool norm_case_every_mode(struct rig *rig, norm_case_fn *run, uint32_t options);

/* Every kind of data and every type, in long rows and in long columns. */
bool norm_case_hard_data(struct rig *rig, norm_case_fn *run);

/* Layouts whose dense dim is too short for a vector, so that the lanes run over two dims. */
bool norm_case_short_dense_dims(struct rig *rig, norm_case_fn *run);

/* Lengths around those of the vectors, along the groups and across them, in every type. */
bool norm_case_every_tail(struct rig *rig, norm_case_fn *run);

#endif
