// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "common/small_stack.h"
#include "rig.h"

#define FWD(op, name, t) LINK(op, OPERATION_NORM_FWD_##name, t)
#define BWD(op, name, t) LINK(op, OPERATION_NORM_BWD_##name, t)
#define X "2x6x3x2"
#define C "1x6x1x1"

static float epsilon = 0.125F;

static const struct mode {
	cudnnBackendNormMode_t mode;
	const char *parameters, *statistics;
} modes[] = {
	{ CUDNN_BATCH_NORM, C "/6x1x6x6", C "/6x1x6x6" },
	{ CUDNN_INSTANCE_NORM, C, "2x6x1x1" },
	{ CUDNN_GROUP_NORM, C, "2x3x1x1" },
	{ CUDNN_LAYER_NORM, "1x6x3x2", "2x1x1x1" },
	{ CUDNN_LAYER_NORM, C, "2x1x3x2" },
	{ CUDNN_RMS_NORM, "1x1x3x2", "2x6x1x1" },
	/* Forward only: the statistics overrule the scale. */
	{ CUDNN_LAYER_NORM, C, "2x1x1x1" },
};

struct norm {
	cudnnBackendNormMode_t mode;
	struct array *x, *y, *scale, *bias, *mean, *inv;
	struct moments *moments;
};

static struct norm norm(const struct mode *m, enum number type)
{
	bool rms = m->mode == CUDNN_RMS_NORM;
	struct norm n = { m->mode, make(type, X "/36x1x12x6"), make(type, X),
			  make(F32, m->parameters), rms ? NULL : make(F32, m->parameters),
			  rms ? NULL : make(F32, m->statistics), make(F32, m->statistics) };

	n.moments = reference_moments(n.x, n.inv, rms, epsilon);
	return n;
}

static const struct moments *moments_at(const struct norm *n, int64_t i)
{
	return &n->moments[array_index(n->inv, n->x, i)];
}

static double hat(const struct norm *n, int64_t i)
{
	return (array_at(n->x, n->x, i) - moments_at(n, i)->mean) * moments_at(n, i)->inv_std;
}

static void check_y(struct __test_metadata *_metadata, const struct norm *n)
{
	EXPECT_VALUES(n->y, n->x, i, hat(n, i) * array_at(n->scale, n->x, i) +
		      (n->bias ? array_at(n->bias, n->x, i) : 0));
}

enum { NO_STATISTICS = 1, NO_EPSILON = 2, INFERENCE = 4 };

static void *forward(const struct norm *n, int flags)
{
	void *op = CREATE(OPERATION_NORM_FORWARD);

	SET(op, OPERATION_NORM_FWD_MODE, NORM_MODE, (int)n->mode);
	SET(op, OPERATION_NORM_FWD_PHASE, NORM_FWD_PHASE, !(flags & INFERENCE));
	FWD(op, XDESC, tensor(n->x));
	FWD(op, YDESC, tensor(n->y));
	FWD(op, SCALE_DESC, tensor(n->scale));
	if (n->bias)
		FWD(op, BIAS_DESC, tensor(n->bias));
	if (!(flags & NO_EPSILON))
		FWD(op, EPSILON_DESC, by_value(CUDNN_DATA_FLOAT, &epsilon, true));
	if (n->mean && !(flags & NO_STATISTICS))
		FWD(op, MEAN_DESC, tensor(n->mean));
	if (!(flags & NO_STATISTICS))
		FWD(op, INV_VARIANCE_DESC, tensor(n->inv));
	return op;
}

TEST(every_norm_mode_runs_forward)
{
	for (int m = 0; m < 7; m++) {
		struct norm n = norm(&modes[m], m % 3);

		run(forward(&n, 0));
		check_y(_metadata, &n);
		EXPECT_VALUES(n.inv, n.x, i, moments_at(&n, i)->inv_std);
		if (n.mean)
			EXPECT_VALUES(n.mean, n.x, i, moments_at(&n, i)->mean);
		n = norm(&modes[m], F32);
		run(forward(&n, (m ? INFERENCE : 0) | (m == 2 || m == 6 ? 0 : NO_STATISTICS)));
		check_y(_metadata, &n);
		EXPECT_VALUES(n.inv, n.inv, i, array_at(n.inv, n.inv, i));
	}
}

static void *backward(const struct norm *n, struct array *const gradients[3], int flags)
{
	void *op = CREATE(OPERATION_NORM_BACKWARD);

	SET(op, OPERATION_NORM_BWD_MODE, NORM_MODE, (int)n->mode);
	BWD(op, XDESC, tensor(n->x));
	BWD(op, DYDESC, tensor(gradients[0]));
	BWD(op, DXDESC, tensor(gradients[1]));
	BWD(op, DSCALE_DESC, tensor(gradients[2]));
	BWD(op, SCALE_DESC, tensor(n->scale));
	if (n->bias)
		BWD(op, DBIAS_DESC, tensor(n->bias));
	if (n->mean && !(flags & NO_STATISTICS))
		BWD(op, MEAN_DESC, tensor(n->mean));
	if (!(flags & NO_STATISTICS))
		BWD(op, INV_VARIANCE_DESC, tensor(n->inv));
	if (!(flags & NO_EPSILON))
		BWD(op, EPSILON_DESC, by_value(CUDNN_DATA_FLOAT, &epsilon, true));
	return op;
}

static void check_backward(struct __test_metadata *_metadata, const struct mode *m, int flags)
{
	struct norm n = norm(m, F32);
	struct array *dy = make(F32, X), *dx = make(F32, X), *dscale = make(F32, m->parameters);
	double g[72], mean_g[72] = {}, mean_gx[72] = {}, sum[72] = {}, sum_x[72] = {};
	double share = (double)n.inv->count / 72;

	if (!(flags & NO_STATISTICS))
		run(forward(&n, 0));
	run(backward(&n, (struct array *[]){ dy, dx, dscale }, flags));
	for_each_element(i, dy) {
		g[i] = array_at(dy, dy, i) * array_at(n.scale, dy, i);
		mean_g[array_index(n.inv, dy, i)] += n.mean ? g[i] * share : 0;
		mean_gx[array_index(n.inv, dy, i)] += g[i] * hat(&n, i) * share;
		sum[array_index(dscale, dy, i)] += array_at(dy, dy, i);
		sum_x[array_index(dscale, dy, i)] += array_at(dy, dy, i) * hat(&n, i);
	}
	EXPECT_VALUES(dx, dx, i, moments_at(&n, i)->inv_std *
		      (g[i] - mean_g[array_index(n.inv, dy, i)] -
		       hat(&n, i) * mean_gx[array_index(n.inv, dy, i)]));
	EXPECT_VALUES(dscale, dscale, i, sum_x[i]);
	if (n.bias)
		EXPECT_VALUES(n.bias, dscale, i, sum[i]);
}

TEST(every_norm_mode_runs_backward)
{
	for (int m = 0; m < 6; m++) {
		check_backward(_metadata, &modes[m], NO_EPSILON);
		if (modes[m].mode != CUDNN_GROUP_NORM)
			check_backward(_metadata, &modes[m], NO_STATISTICS);
	}
}

static void *with_running(void *op, void *mean, void *new_mean, void *var, void *new_var)
{
	static double factor = 0.25;

	FWD(op, EXP_AVG_FACTOR_DESC, by_value(CUDNN_DATA_DOUBLE, &factor, true));
	FWD(op, INPUT_RUNNING_MEAN_DESC, mean);
	FWD(op, OUTPUT_RUNNING_MEAN_DESC, new_mean);
	FWD(op, INPUT_RUNNING_VAR_DESC, var);
	FWD(op, OUTPUT_RUNNING_VAR_DESC, new_var);
	return op;
}

TEST(running_statistics_are_updated_apart_or_in_place)
{
	for (int way = 0; way < 3; way++) {
		struct norm n = norm(modes, F32);
		struct array *mean = make(F32, C), *var = make_from(F32, C, 0.5);
		struct array *mean2 = way ? mean : make(F32, C), *var2 = way ? var : make(F32, C);
		void *m = tensor(mean), *v = tensor(var);

		run(with_running(forward(&n, 0), m, way == 2 ? m : tensor(mean2), v,
				 way == 2 ? v : tensor(var2)));
		EXPECT_VALUES(mean2, mean, i,
			      0.75 * array_at(mean, mean, i) + n.moments[i].mean / 4);
		EXPECT_VALUES(var2, var, i,
			      0.75 * array_at(var, var, i) + n.moments[i].variance * 3 / 11);
	}
}

TEST(batch_inference_reads_its_statistics_and_ignores_the_rest)
{
	struct norm n = norm(modes, F32);
	void *unused = shaped(C);

	for_each_element(i, n.inv)
		n.moments[i] = (struct moments){ array_at(n.mean, n.inv, i), 0,
						 array_at(n.inv, n.inv, i) };
	run(forward(&n, INFERENCE | NO_EPSILON));
	check_y(_metadata, &n);
	n.y = make(F32, X);
	run(with_running(forward(&n, INFERENCE), unused, unused, unused, unused));
	check_y(_metadata, &n);
}

/* The norms have the deepest calls. */
static void *run_norms(void *data)
{
	struct norm *n = data;

	run(forward(n, 0));
	run(backward(n, (struct array *[]){ make(F32, X), make(F32, X), make(F32, C) }, 0));
	return NULL;
}

TEST(operations_run_on_the_smallest_stack)
{
	struct norm n = norm(modes, F32);

	MUST(run_on_small_stack(run_norms, &n, NULL));
	check_y(_metadata, &n);
}

TEST(the_pointer_decides_where_epsilon_is)
{
	void *device = allocate(4);

	MUST(cudaMemcpy(device, &epsilon, 4, cudaMemcpyDefault));
	for (int way = 0; way < 4; way++) {
		struct norm n = norm(&modes[3], F32);
		void *op = forward(&n, NO_EPSILON);

		FWD(op, EPSILON_DESC,
		    by_value(CUDNN_DATA_FLOAT, way & 1 ? device : &epsilon, way & 2));
		run(op);
		check_y(_metadata, &n);
	}
}

/* Valid but for the one tensor. */
#define REFUSE_FWD(status, n, name, t) \
	do { \
		void *bad = forward(n, 0); \
		FWD(bad, name, t); \
		REFUSE(status, #name, bad); \
	} while (0)

TEST(a_bad_norm_names_its_attribute)
{
	struct norm n = norm(modes, F32), group = norm(&modes[2], F32), rms = norm(&modes[5], F32);
	struct norm spread = norm(&modes[6], F32);
	struct array *gradients[] = { make(F32, X), n.y, make(F32, C) };
	void *op = forward(&n, 0);

	REFUSE_FWD(SHAPE, &n, YDESC, shaped("2x6x3x1"));
	REFUSE_FWD(SHAPE, &n, SCALE_DESC, shaped("1x5x1x1"));
	REFUSE_FWD(SHAPE, &n, BIAS_DESC, shaped("6"));
	REFUSE_FWD(SHAPE, &n, MEAN_DESC, shaped("2x6x1x1"));
	REFUSE_FWD(SHAPE, &n, EPSILON_DESC, shaped(C));
	REFUSE_FWD(SHAPE, &n, XDESC, shaped("6"));
	REFUSE_FWD(SHAPE, &group, INV_VARIANCE_DESC, shaped("2x4x1x1"));
	REFUSE_FWD(SHAPE, &rms, INV_VARIANCE_DESC, shaped(X));
	REFUSE_FWD(UNSUPPORTED, &rms, MEAN_DESC, shaped("2x6x1x1"));
	REFUSE_FWD(UNSUPPORTED, &group, OUTPUT_RUNNING_VAR_DESC, shaped(C));
	REFUSE(BAD, "EPSILON_DESC is required", forward(&n, NO_EPSILON));
	REFUSE(BAD, "MEAN_DESC is required", forward(&n, INFERENCE | NO_STATISTICS));
	REFUSE(BAD, "{N,G,1,1}", forward(&group, NO_STATISTICS));
	FWD(op, INPUT_RUNNING_MEAN_DESC, shaped(C));
	REFUSE(BAD, "EXP_AVG_FACTOR_DESC is required", op);
	EXPECT_STATUS(UNSUPPORTED, "PEER_STAT_DESCS",
		      TRY_SET(op, OPERATION_NORM_FWD_PEER_STAT_DESCS, BACKEND_DESCRIPTOR,
			      shaped(C)));
	SET(op, OPERATION_NORM_FWD_MODE, NORM_MODE, CUDNN_ADA_LAYER_NORM);
	REFUSE(UNSUPPORTED, "NORM_FWD_MODE", op);
	REFUSE(BAD, "EPSILON_DESC is required",
	       backward(&n, gradients, NO_STATISTICS | NO_EPSILON));
	REFUSE(UNSUPPORTED, "DSCALE_DESC", backward(&spread, gradients, 0));
	op = with_running(forward(&n, 0), shaped(C), shaped(C), shaped(C), shaped(C));
	FWD(op, XDESC, shaped(C));
	FWD(op, YDESC, shaped(C));
	REFUSE(BAD, "RUNNING_VAR_DESC is unbiased", op);
	n.mean = NULL;
	REFUSE(BAD, "MEAN_DESC is required", backward(&n, gradients, 0));
	n.bias = NULL;
	REFUSE(BAD, "FWD_BIAS_DESC is required", forward(&n, NO_STATISTICS));
	REFUSE(BAD, "DBIAS_DESC is required", backward(&n, gradients, NO_STATISTICS));
}

TEST(matmul_broadcasts_transposes_and_mixes_types)
{
	for (enum number type = F32; type <= BF16; type++) {
		struct array *a = make(type, "2x1x3x19"), *b = make(type, "1x3x19x5/7x95x1x19");
		struct array *c = make(F32, "2x3x3x5");
		void *op = matmul(tensor(a), tensor(b), tensor(c));

		SET(op, OPERATION_MATMUL_IRREGULARLY_STRIDED_BATCH_COUNT, INT64, (int64_t)1);
		run(op);
		EXPECT_VALUES(c, c, i, reference_product(a, b, c, i));
	}
}

/* 0 for a mode outside the subset. */
static double apply(int mode, double x, double b)
{
	const double results[] = {
		[CUDNN_POINTWISE_ADD] = x + b, [CUDNN_POINTWISE_SUB] = x - b,
		[CUDNN_POINTWISE_MUL] = x * b, [CUDNN_POINTWISE_DIV] = x / b,
		[CUDNN_POINTWISE_MIN] = fmin(x, b), [CUDNN_POINTWISE_MAX] = fmax(x, b),
		[CUDNN_POINTWISE_IDENTITY] = x, [CUDNN_POINTWISE_NEG] = -x,
		[CUDNN_POINTWISE_SQRT] = sqrt(x), [CUDNN_POINTWISE_RSQRT] = 1 / sqrt(x),
		[CUDNN_POINTWISE_EXP] = exp(x), [CUDNN_POINTWISE_RELU_FWD] = fmax(x, 0),
		[CUDNN_POINTWISE_POW] = pow(x, b), [CUDNN_POINTWISE_ABS] = fabs(x),
		[CUDNN_POINTWISE_LOG] = log(x), [CUDNN_POINTWISE_ERF] = erf(x),
		[CUDNN_POINTWISE_SIN] = sin(x), [CUDNN_POINTWISE_COS] = cos(x),
		[CUDNN_POINTWISE_TANH_FWD] = tanh(x),
		[CUDNN_POINTWISE_SIGMOID_FWD] = 1 / (1 + exp(-x)),
		[CUDNN_POINTWISE_SWISH_FWD] = x / (1 + exp(-x)),
		[CUDNN_POINTWISE_GELU_FWD] = reference_gelu(x),
		[CUDNN_POINTWISE_GELU_APPROX_TANH_FWD] =
			x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))),
		[CUDNN_POINTWISE_BINARY_SELECT] = 0,
	};

	return results[mode];
}

TEST(every_pointwise_mode_is_right_or_not_supported)
{
	struct array *any = make(F32, "3x7"), *positive = make_from(F32, "3x7", 0.1);
	struct array *b = make_from(F16, "1x7", 0.5), *y = make(F32, "3x7/1x3");
	int known = 0;

	for (int mode = 0; mode <= CUDNN_POINTWISE_BINARY_SELECT; mode++) {
		struct array *x = isnan(apply(mode, -1, 0.5)) ? positive : any;
		bool binary = apply(mode, 2, 1) != apply(mode, 2, 3);
		void *how = settings(CUDNN_POINTWISE_ADD), *op;

		if (TRY_SET(how, POINTWISE_MODE, POINTWISE_MODE, mode) == BAD)
			continue;
		known++;
		/* frontend.c tests the backward mode. */
		if (mode == CUDNN_POINTWISE_RELU_BWD)
			continue;
		if (!apply(mode, 2, 1)) {
			REFUSE(UNSUPPORTED, "POINTWISE_MODE", how);
			continue;
		}
		op = pointwise(how, tensor(x), binary ? tensor(b) : NULL, tensor(y));
		SET(op, OPERATION_POINTWISE_ALPHA1, FLOAT, 1.5F);
		SET(op, OPERATION_POINTWISE_ALPHA2, DOUBLE, 0.75);
		run(op);
		EXPECT_VALUES(y, y, i,
			      apply(mode, 1.5 * array_at(x, y, i), 0.75 * array_at(b, y, i)));
	}
	EXPECT_EQ(51, known);
}

TEST(relu_obeys_its_clips)
{
	for (int way = 1; way < 4; way++) {
		struct array *x = make(F32, "31"), *y = make(F32, "31");
		void *how = settings(CUDNN_POINTWISE_RELU_FWD);

		if (way & 1)
			SET(how, POINTWISE_RELU_LOWER_CLIP, DOUBLE, -0.5);
		if (way & 2)
			SET(how, POINTWISE_RELU_UPPER_CLIP, DOUBLE, 1.25);
		run(pointwise(how, tensor(x), NULL, tensor(y)));
		EXPECT_VALUES(y, y, i,
			      fmin(fmax(array_at(x, x, i), way & 1 ? -0.5 : 0),
				   way & 2 ? 1.25 : 9));
	}
}

TEST(a_graph_runs_in_any_order_with_virtual_and_by_value_tensors)
{
	struct array *a = make(F16, "1x1x3x9"), *b = make(F16, "1x1x9x5");
	struct array *y = make(F32, "1x1x3x5");
	void *product = virtual("1x1x3x5"), *scaled = virtual("1x1x3x5/1x1x1x3");
	float factor;
	void *ops[] = {
		finalized(matmul(tensor(a), tensor(b), product)),
		finalized(pointwise(settings(CUDNN_POINTWISE_MUL), product,
				    by_value(CUDNN_DATA_FLOAT, &factor, true), scaled)),
		finalized(pointwise(settings(CUDNN_POINTWISE_ADD), scaled, product, tensor(y))),
	};

	for (int order = 0; order < 6; order++) {
		int step = 1 + order / 3;
		void *plan = plan_of(graph(3, (void *[]){ ops[order % 3], ops[(order + step) % 3],
							  ops[(order + 2 * step) % 3] }));

		factor = (float)order;
		MUST(execute(plan));
		factor = 99;
		EXPECT_VALUES(y, y, i, (order + 1) * reference_product(a, b, y, i));
	}
}

TEST_HARNESS_MAIN
