// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The reference is the plain formula in double precision. A result may be off by one unit in its
 * last place, plus the f32 error derived here, to first order in u = 2^-24.
 *
 * The device adds at most 128 terms in one f32 accumulator, folds 32 of those in five levels, and
 * goes on in f64. With three roundings in a term, a sum of n terms is thus off by at most
 * k = (min(n - 1, 133) + 3) u times the sum of their sizes.
 *
 * The terms of the statistics are x - c, for a centre c such that their squares add up to at most
 * 5 n var. So their average size is at most sqrt(5) sigma, and:
 *
 *	the mean is off by sqrt(5) k sigma;
 *	the variance by 5 k var through the squares, by 2 sqrt(4 * 5) k var through the mean that is
 *	taken out of them, and by 2 sqrt(5) k var through the means of the blocks: 19 k var in all;
 *	inv_std by half of that, and 3 u for the epsilon, the root and the division.
 *
 * None of these grows with the mean. The errors of the outputs follow from the formulas, with a
 * few u for each term that is rounded on the way.
 */

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ops/norm_case.h"

#define U	0x1p-24
#define EPSILON	0x1p-12f
#define FACTOR	0.3f

/* Values, and how far from each the device may be. */
struct bounded {
	double *value;
	double *error;
};

struct problem {
	struct rig *rig;
	const struct norm_case *c;
	uint32_t rank;
	uint32_t options;
	uint64_t count;
	uint64_t nr_groups;
	uint64_t nr_parameters;
	/* The elements of one group. */
	uint64_t length;
	/* For each element of x in C order: its group, and its element of the scale. */
	uint32_t *group;
	uint32_t *parameter;

	struct npu_tensor *x_tensor;
	struct npu_tensor *scale_tensor;
	double *x;
	double *scale;
	struct bounded mean;
	struct bounded var;
	struct bounded inv_std;
};

static double sum_error(uint64_t terms)
{
	return (fmin((double)terms - 1, 133) + 3) * U;
}

static struct bounded new_bounded(struct problem *p, uint64_t count)
{
	return (struct bounded){ rig_doubles(p->rig, count), rig_doubles(p->rig, count) };
}

/* Number the elements by their indices on @axes, taking channels @run at a time. */
static uint32_t *number_elements(struct problem *p, uint32_t axes, uint64_t run, uint64_t *count)
{
	uint32_t *numbers = rig_alloc(p->rig, p->count * sizeof(*numbers));
	uint64_t inner = 1;

	*count = 1;
	for (uint32_t axis = p->rank; axis--;) {
		uint64_t extent = p->c->dims[axis], together = axis == 1 ? run : 1;
		uint64_t step = axes >> axis & 1 ? *count : 0;

		for (uint64_t i = 1; i < extent; i++)
			for (uint64_t j = 0; j < inner; j++)
				numbers[i * inner + j] = numbers[j] + i / together * step;
		inner *= extent;
		*count *= step ? extent / together : 1;
	}
	return numbers;
}

static void find_groups(struct problem *p)
{
	const struct norm_case *c = p->c;
	uint32_t kept = c->mode == NPU_NORM_BATCH ? 2 : 3, parameters = 2;
	uint64_t run = c->mode == NPU_NORM_GROUP ? c->dims[1] / c->groups : 1;

	if (c->mode == NPU_NORM_LAYER || c->mode == NPU_NORM_RMS) {
		parameters = c->axes ?: 1U << (p->rank - 1);
		kept = ~parameters;
	}
	p->group = number_elements(p, kept, run, &p->nr_groups);
	p->parameter = number_elements(p, parameters, 1, &p->nr_parameters);
	p->length = p->count / p->nr_groups;
}

static uint32_t other_type(struct problem *p, uint32_t usual)
{
	return p->options & NORM_MIXED_TYPES ? rig_float_type(p->rig) : usual;
}

static struct npu_tensor *new_data(struct problem *p, uint32_t dtype)
{
	const uint64_t *dims = p->c->dims;
	uint64_t strides[NPU_MAX_RANK], stride;

	if (p->c->layout != NORM_NHWC || p->rank < 3)
		return rig_tensor(p->rig, dtype, p->c->layout == NORM_STRIDED ? RIG_ANY : RIG_DENSE,
				  p->rank, dims);
	strides[1] = 1;
	stride = dims[1];
	for (uint32_t axis = p->rank - 1; axis > 1; axis--) {
		strides[axis] = stride;
		stride *= dims[axis];
	}
	strides[0] = stride;
	return rig_tensor_at(p->rig, dtype, p->rank, dims, strides, 64);
}

static struct npu_tensor *new_vector(struct problem *p, uint64_t count)
{
	return rig_tensor(p->rig, other_type(p, NPU_F32),
			  p->c->layout == NORM_STRIDED ? RIG_ANY : RIG_DENSE, 1, &count);
}

static struct npu_tensor *new_scalar(struct problem *p, double value)
{
	struct npu_tensor *t;

	if (!(p->options & NORM_SCALAR_TENSORS))
		return NULL;
	t = rig_tensor(p->rig, rng_range(&p->rig->rng, NPU_F16, NPU_F64), RIG_STRIDED, DIMS(1));
	tensor_set(t, 0, value);
	return t;
}

/* The values of an optional vector. */
static double *values_or(struct problem *p, const struct npu_tensor *t, double absent)
{
	double *values = rig_doubles(p->rig, p->nr_parameters);

	for (uint64_t i = 0; i < p->nr_parameters; i++)
		values[i] = t ? tensor_get(t, i) : absent;
	return values;
}

static double element(struct problem *p, uint32_t group, uint64_t position)
{
	double level = 0.7 * (group % 11) - 3, noise = rng_uniform(&p->rig->rng, -1, 1);

	switch (p->c->data) {
	case NORM_LARGE_MEAN:
		return level + noise + (p->c->dtype == NPU_F32 ? 6e5 : 60);
	case NORM_OUTLIER_FIRST:
		return position ? level + noise : 30000;
	case NORM_OUTLIER_INSIDE:
		return position != p->length * 2 / 3 ? level + noise : 30000;
	case NORM_RAMP:
		return noise + 1000.0 * (double)position / (double)p->length;
	case NORM_CONSTANT:
		return 1234.567 * level;
	case NORM_HUGE:
		return (level + noise) * (p->c->dtype == NPU_F16 ? 1e4 : group % 2 ? 1e25 : 1.5e19);
	case NORM_NEAR_THE_LIMIT:
		return (p->c->dtype == NPU_F16 ? 6e4 : 3.3e38) *
		       (position % 5 ? 0.9 + noise / 10 : -1);
	default:
		return level + noise * (1 + group % 3);
	}
}

static void compute_statistics(struct problem *p)
{
	double *mean = p->mean.value, *var = p->var.value, k = sum_error(p->length);

	memset(mean, 0, p->nr_groups * sizeof(*mean));
	memset(var, 0, p->nr_groups * sizeof(*var));
	for (uint64_t i = 0; i < p->count && p->c->mode != NPU_NORM_RMS; i++)
		mean[p->group[i]] += p->x[i];
	for (uint64_t g = 0; g < p->nr_groups; g++)
		mean[g] /= (double)p->length;
	for (uint64_t i = 0; i < p->count; i++)
		var[p->group[i]] += (p->x[i] - mean[p->group[i]]) * (p->x[i] - mean[p->group[i]]);
	for (uint64_t g = 0; g < p->nr_groups; g++) {
		var[g] /= (double)p->length;
		p->inv_std.value[g] = 1 / sqrt(var[g] + EPSILON);
		p->mean.error[g] = p->c->mode == NPU_NORM_RMS ? 0 : k * sqrt(5 * var[g]);
		p->var.error[g] = 19 * k * var[g];
		p->inv_std.error[g] =
			p->inv_std.value[g] * (p->var.error[g] / (var[g] + EPSILON) / 2 + 3 * U);
	}
}

static void set_up(struct problem *p, struct rig *rig, const struct norm_case *c)
{
	uint32_t *seen;

	*p = (struct problem){ .rig = rig, .c = c, .options = c->options, .count = 1 };
	while (p->rank < NPU_MAX_RANK && c->dims[p->rank])
		p->count *= c->dims[p->rank++];
	find_groups(p);
	p->x_tensor = new_data(p, c->dtype);
	seen = rig_alloc(rig, p->nr_groups * sizeof(*seen));
	for (uint64_t i = 0; i < p->count; i++)
		tensor_set(p->x_tensor, i, element(p, p->group[i], seen[p->group[i]]++));
	p->x = rig_values(rig, p->x_tensor, NULL);
	if (p->options & NORM_SCALE)
		p->scale_tensor = rig_randomize(rig, new_vector(p, p->nr_parameters), -2, 2);
	p->scale = values_or(p, p->scale_tensor, 1);
	p->mean = new_bounded(p, p->nr_groups);
	p->var = new_bounded(p, p->nr_groups);
	p->inv_std = new_bounded(p, p->nr_groups);
	compute_statistics(p);
}

/* Make a statistic an input, which the device then knows exactly. */
static struct npu_tensor *give(struct problem *p, struct bounded statistic, double times)
{
	struct npu_tensor *t = new_vector(p, p->nr_groups);

	for (uint64_t g = 0; g < p->nr_groups; g++) {
		tensor_set(t, g, fmin(statistic.value[g] * times, 60000));
		statistic.value[g] = tensor_get(t, g);
		statistic.error[g] = 0;
	}
	return t;
}

/* Element @i of h = (x - mean) * inv_std. */
static double normalized(const struct problem *p, uint64_t i, double *error)
{
	uint32_t g = p->group[i];
	double inv_std = p->inv_std.value[g], distance = p->x[i] - p->mean.value[g];
	/* What the mean has beyond its nearest f32 is subtracted apart, and rounded thrice. */
	double rest = fabs(p->mean.value[g] - (float)p->mean.value[g]) + p->mean.error[g];

	*error = fabs(distance) * (p->inv_std.error[g] + 3 * U * inv_std) +
		 (p->mean.error[g] + 5 * U * rest) * inv_std;
	return distance * inv_std;
}

static void expect(struct problem *p, const char *name, const struct npu_tensor *t,
		   struct bounded want)
{
	rig_expect(p->rig, name, t, want.value, want.error);
}

static bool finish(struct problem *p, bool ok)
{
	const struct norm_case *c = p->c;

	if (!ok) {
		fprintf(stderr, "# mode %u, %s, layout %u, options %#x, axes %#x, groups %u, data %u,",
			c->mode, npu_dtype_name(c->dtype), c->layout, c->options, c->axes,
			c->groups, c->data);
		for (uint32_t axis = 0; axis < p->rank; axis++)
			fprintf(stderr, "%c%" PRIu64, axis ? 'x' : ' ', c->dims[axis]);
		fprintf(stderr, "\n");
	}
	rig_clear(p->rig);
	return ok;
}

static struct bounded expect_y(struct problem *p, const double *bias)
{
	struct bounded y = new_bounded(p, p->count);

	for (uint64_t i = 0; i < p->count; i++) {
		double scale = p->scale[p->parameter[i]], offset = bias[p->parameter[i]], error;

		y.value[i] = normalized(p, i, &error) * scale + offset;
		y.error[i] = error * fabs(scale) + U * (fabs(offset) + fabs(y.value[i]));
	}
	return y;
}

/* Make a running statistic, and return what it must become. */
static struct bounded add_running(struct problem *p, const struct npu_tensor **in,
				  const struct npu_tensor **out, struct bounded batch,
				  double correction, double factor)
{
	struct bounded want = new_bounded(p, p->nr_groups);

	*in = rig_randomize(p->rig, new_vector(p, p->nr_groups), 0.5, 2);
	*out = p->options & NORM_IN_PLACE ? *in : new_vector(p, p->nr_groups);
	for (uint64_t g = 0; g < p->nr_groups; g++) {
		double old = (1 - factor) * tensor_get(*in, g);
		double fresh = factor * correction * batch.value[g];

		want.value[g] = old + fresh;
		want.error[g] = factor * correction * batch.error[g] + 5 * U * (old + fabs(fresh));
	}
	return want;
}

/* Statistics that are not those of x, so that computing them instead would show. */
static void add_inference(struct problem *p, struct npu_norm *op)
{
	if (!(p->options & NORM_RUNNING)) {
		op->mean = give(p, p->mean, 0.9);
		op->inv_std = give(p, p->inv_std, 1.2);
		return;
	}
	op->running_mean = give(p, p->mean, 0.9);
	op->running_var = give(p, p->var, 1.2);
	for (uint64_t g = 0; g < p->nr_groups; g++) {
		p->inv_std.value[g] = 1 / sqrt(p->var.value[g] + EPSILON);
		p->inv_std.error[g] = 3 * U * p->inv_std.value[g];
	}
}

bool norm_case_forward(struct rig *rig, const struct norm_case *c)
{
	struct npu_norm op = {
		.size = sizeof(op), .mode = c->mode, .axes = c->axes, .groups = c->groups
	};
	struct bounded running_mean = {}, running_var = {};
	bool batch = c->mode == NPU_NORM_BATCH;
	struct problem problem, *p = &problem;

	set_up(p, rig, c);
	op.flags = c->options & NORM_INFERENCE ? 0 : NPU_NORM_TRAINING;
	op.x = p->x_tensor;
	op.y = c->options & NORM_IN_PLACE ? op.x : new_data(p, other_type(p, c->dtype));
	op.scale = p->scale_tensor;
	if (c->options & NORM_BIAS)
		op.bias = rig_randomize(rig, new_vector(p, p->nr_parameters), -1, 1);
	op.epsilon_tensor = new_scalar(p, EPSILON);
	op.factor_tensor = new_scalar(p, FACTOR);
	op.epsilon = op.epsilon_tensor ? 1 : EPSILON;
	op.factor = op.factor_tensor ? 1 : FACTOR;
	if (batch && !op.flags) {
		add_inference(p, &op);
	} else if (batch && (c->options & NORM_RUNNING) && p->length > 1) {
		double factor = op.factor_tensor ? tensor_get(op.factor_tensor, 0) : FACTOR;

		running_mean =
			add_running(p, &op.running_mean, &op.running_mean_out, p->mean, 1, factor);
		running_var = add_running(p, &op.running_var, &op.running_var_out, p->var,
					  (double)p->length / (double)(p->length - 1), factor);
	}
	if ((c->options & NORM_SAVED) && !op.inv_std) {
		op.mean = c->mode == NPU_NORM_RMS ? NULL : new_vector(p, p->nr_groups);
		op.inv_std = new_vector(p, p->nr_groups);
	}
	expect(p, "mean", op.mean, p->mean);
	expect(p, "inv_std", op.inv_std, p->inv_std);
	expect(p, "running_mean_out", op.running_mean_out, running_mean);
	expect(p, "running_var_out", op.running_var_out, running_var);
	expect(p, "y", op.y, expect_y(p, values_or(p, op.bias, 0)));
	return finish(p, rig_check(rig, npu_cmdbuf_norm(rig->cmdbuf, &op)));
}

struct gradients {
	struct bounded dx;
	struct bounded dscale;
	struct bounded dbias;
};

static void add_term(struct bounded sum, uint32_t at, double term, double error, double k)
{
	sum.value[at] += term;
	sum.error[at] += error + k * fabs(term);
}

static struct gradients expect_gradients(struct problem *p, const double *dy)
{
	struct gradients want = { new_bounded(p, p->count), new_bounded(p, p->nr_parameters),
				  new_bounded(p, p->nr_parameters) };
	struct bounded avg_g = new_bounded(p, p->nr_groups), avg_gh = new_bounded(p, p->nr_groups);
	double k_parameter = sum_error(p->count / p->nr_parameters), k = sum_error(p->length);

	for (uint64_t i = 0; i < p->count; i++) {
		double share = dy[i] * p->scale[p->parameter[i]] / (double)p->length;
		double error, h = normalized(p, i, &error);

		add_term(want.dbias, p->parameter[i], dy[i], 0, k_parameter);
		add_term(want.dscale, p->parameter[i], dy[i] * h, fabs(dy[i]) * error, k_parameter);
		if (p->c->mode != NPU_NORM_RMS)
			add_term(avg_g, p->group[i], share, 0, k);
		add_term(avg_gh, p->group[i], share * h, fabs(share) * error, k);
	}
	for (uint64_t i = 0; i < p->count; i++) {
		uint32_t at = p->group[i];
		double error, h = normalized(p, i, &error), g = dy[i] * p->scale[p->parameter[i]];
		double rest = g - avg_g.value[at] - h * avg_gh.value[at];

		error = error * fabs(avg_gh.value[at]) + fabs(h) * avg_gh.error[at] +
			avg_g.error[at] + 2 * U * (fabs(g) + fabs(avg_g.value[at]) + fabs(rest));
		want.dx.value[i] = p->inv_std.value[at] * rest;
		want.dx.error[i] = p->inv_std.value[at] * error + p->inv_std.error[at] * fabs(rest);
	}
	return want;
}

/* The function whose gradients the backward norm gives: the sum of dy * y. */
static double loss(struct problem *p, const double *dy, const double *bias)
{
	double sum = 0, error;

	compute_statistics(p);
	for (uint64_t i = 0; i < p->count; i++)
		sum += dy[i] * (normalized(p, i, &error) * p->scale[p->parameter[i]] +
				bias[p->parameter[i]]);
	return sum;
}

/* Replace the gradient by central differences, whose own error is below 1e-7 here. */
static void differentiate(struct problem *p, const double *dy, const double *bias,
			  double *variables, uint64_t count, struct bounded gradient)
{
	const double step = 0x1p-20;

	for (uint64_t i = 0; i < count; i++) {
		double middle = variables[i], above;

		variables[i] = middle + step;
		above = loss(p, dy, bias);
		variables[i] = middle - step;
		gradient.value[i] = (above - loss(p, dy, bias)) / (2 * step);
		gradient.error[i] += 1e-7;
		variables[i] = middle;
	}
}

static bool run_backward(struct rig *rig, const struct norm_case *c, bool differences)
{
	struct npu_norm_backward op = {
		.size = sizeof(op), .mode = c->mode, .axes = c->axes, .groups = c->groups
	};
	struct problem problem, *p = &problem;
	struct gradients want;
	double *dy;

	set_up(p, rig, c);
	op.x = p->x_tensor;
	op.dy = rig_randomize(rig, new_data(p, other_type(p, c->dtype)), -1, 1.5);
	op.dx = new_data(p, other_type(p, c->dtype));
	op.scale = p->scale_tensor;
	op.epsilon_tensor = new_scalar(p, EPSILON);
	op.epsilon = op.epsilon_tensor ? 1 : EPSILON;
	if (c->options & NORM_SAVED) {
		op.mean = c->mode == NPU_NORM_RMS ? NULL : give(p, p->mean, 0.99);
		op.inv_std = give(p, p->inv_std, 1.01);
	}
	if (c->options & NORM_DSCALE)
		op.dscale = new_vector(p, p->nr_parameters);
	if (c->options & NORM_BIAS)
		op.dbias = new_vector(p, p->nr_parameters);
	dy = rig_values(rig, op.dy, NULL);
	want = expect_gradients(p, dy);
	if (differences) {
		double *bias = values_or(p, NULL, 0);

		differentiate(p, dy, bias, p->x, p->count, want.dx);
		differentiate(p, dy, bias, p->scale, p->nr_parameters, want.dscale);
		differentiate(p, dy, bias, bias, p->nr_parameters, want.dbias);
	}
	expect(p, "dbias", op.dbias, want.dbias);
	expect(p, "dscale", op.dscale, want.dscale);
	expect(p, "dx", op.dx, want.dx);
	return finish(p, rig_check(rig, npu_cmdbuf_norm_backward(rig->cmdbuf, &op)));
}

bool norm_case_backward(struct rig *rig, const struct norm_case *c)
{
	return run_backward(rig, c, false);
}

bool norm_case_differences(struct rig *rig, const struct norm_case *c)
{
	return run_backward(rig, c, true);
}

struct norm_case norm_case_random(struct rig *rig, uint64_t most)
{
	struct rng *rng = &rig->rng;
	struct norm_case c = { .mode = rng_range(rng, NPU_NORM_LAYER, NPU_NORM_GROUP) };
	bool has_axes = c.mode <= NPU_NORM_RMS;
	uint32_t rank = rng_range(rng, has_axes ? 1 : 2, rng_range(rng, 0, 3) ? 4 : 7);
	uint32_t first = rng_range(rng, 0, rank - 1);

	c.dtype = rig_float_type(rig);
	c.layout = rng_range(rng, NORM_NCHW, NORM_STRIDED);
	c.options = rng_range(rng, 0, NORM_ANY_OPTIONS);
	c.data = rng_range(rng, 0, 1) ? NORM_IRREGULAR : rng_range(rng, 0, NORM_NR_DATA - 1);
	/* Long dims and short ones, in any place. */
	for (uint32_t i = 0; i < rank; i++) {
		uint64_t longest = rng_range(rng, 0, rank - 1 - i) ? 5 : most;
		uint64_t extent = rng_range(rng, 1, longest < most ? longest : most);

		if (i + 1 < rank && extent > 40)
			extent = rng_range(rng, 16, extent < 300 ? extent : 300);
		c.dims[(first + i) % rank] = extent;
		most /= extent;
	}
	if (has_axes)
		c.axes = rng_range(rng, 0, (1U << rank) - 1);
	if (c.mode == NPU_NORM_GROUP) {
		c.groups = rng_range(rng, 1, c.dims[1]);
		while (c.dims[1] % c.groups)
			c.groups--;
	}
	return c;
}

bool norm_case_every_mode(struct rig *rig, norm_case_fn *run, uint32_t options)
{
	struct norm_case c = { .options = options, .dims = { 2, 18, 3, 7 } };

	for (c.mode = NPU_NORM_LAYER; c.mode <= NPU_NORM_GROUP; c.mode++) {
		c.axes = c.mode <= NPU_NORM_RMS ? 0xe : 0;
		c.groups = c.mode == NPU_NORM_GROUP ? 3 : 0;
		for (c.dtype = NPU_F16; c.dtype <= NPU_F32; c.dtype++)
			for (c.layout = NORM_NCHW; c.layout <= NORM_STRIDED; c.layout++)
				if (!run(rig, &c))
					return false;
	}
	return true;
}

bool norm_case_hard_data(struct rig *rig, norm_case_fn *run)
{
	struct norm_case rows = { NPU_NORM_LAYER, .dims = { 2, 4201 } };
	struct norm_case columns = { NPU_NORM_BATCH, .dims = { 301, 17 } };

	for (uint32_t data = NORM_LARGE_MEAN; data < NORM_NR_DATA; data++) {
		for (uint32_t dtype = NPU_F16; dtype <= NPU_F32; dtype++) {
			rows.data = data;
			rows.dtype = dtype;
			/* Backward then recomputes the statistics, except in bf16. */
			rows.options = dtype == NPU_BF16 ? NORM_USUAL : NORM_USUAL & ~NORM_SAVED;
			columns.data = data;
			columns.dtype = dtype;
			columns.options = rows.options | NORM_RUNNING;
			if (!run(rig, &rows) || !run(rig, &columns))
				return false;
		}
	}
	return true;
}

bool norm_case_short_dense_dims(struct rig *rig, norm_case_fn *run)
{
	static const struct norm_case cases[] = {
		{ NPU_NORM_GROUP, .layout = NORM_NHWC, .dims = { 2, 12, 7, 9 }, .groups = 6 },
		{ NPU_NORM_GROUP, .layout = NORM_NHWC, .dims = { 1, 261, 6, 6 }, .groups = 87 },
		{ NPU_NORM_BATCH, .layout = NORM_NCHW, .dims = { 24, 7, 3, 3 } },
		{ NPU_NORM_BATCH, .layout = NORM_NHWC, .dims = { 4, 3, 20, 16 } },
		{ NPU_NORM_INSTANCE, .layout = NORM_NHWC, .dims = { 2, 2, 36, 20 } },
	};

	for (uint32_t i = 0; i < 3 * sizeof(cases) / sizeof(*cases); i++) {
		static const enum norm_data data[] = { NORM_IRREGULAR, NORM_HUGE, NORM_LARGE_MEAN };
		struct norm_case c = cases[i / 3];

		c.dtype = NPU_F16 + i % 3;
		c.data = data[i % 3];
		c.options = i % 2 ? NORM_USUAL : NORM_USUAL & ~NORM_SAVED;
		if (i % 3 == 0)
			c.options |= NORM_MIXED_TYPES |
				     (c.mode == NPU_NORM_BATCH ? NORM_RUNNING : 0);
		if (!run(rig, &c))
			return false;
	}
	return true;
}

bool norm_case_every_tail(struct rig *rig, norm_case_fn *run)
{
	static const uint64_t lengths[] = { 1, 2, 7, 12, 16, 19, 29, 32, 38, 49, 63, 133 };

	for (uint32_t i = 0; i < 3 * sizeof(lengths) / sizeof(*lengths); i++) {
		uint64_t length = lengths[i / 3];
		struct norm_case c = { .dtype = NPU_F16 + i % 3 };

		/* Layer norm, RMS norm without a bias, and batch norm each have their own loops. */
		for (uint32_t form = 0; form < 6; form++) {
			bool across = form % 2, batch = form >= 4;

			c.mode = NPU_NORM_LAYER + form / 2;
			c.options = c.mode == NPU_NORM_RMS ? NORM_USUAL & ~NORM_BIAS : NORM_USUAL;
			c.axes = batch ? 0 : across ? 1 : 4;
			c.dims[0] = across ? 9 : 1;
			c.dims[1] = across ? length : 2;
			c.dims[2] = across ? 1 : length;
			if (!run(rig, &c))
				return false;
		}
	}
	return true;
}
