// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The graphs and calls that the norm samples of cudnn-frontend make. Those samples look only at
 * statuses, so these tests also check the values.
 */

#include "rig.h"

#define FWD(op, name, t) LINK(op, OPERATION_NORM_FWD_##name, t)
#define BWD(op, name, t) LINK(op, OPERATION_NORM_BWD_##name, t)
#define BN(op, name, t) LINK(op, OPERATION_BN_FINALIZE_##name##_DESC, t)

/* The channels come last in memory, and dims of 1 have strides that are never used. */
#define X "2x6x3x2/36x1x12x6"
#define C "1x6x1x1/6x1x6x6"
#define X_ELEMENTS 72
#define CHANNELS 6

static float epsilon = 0.125F, factor = 0.25F;

/* The frontend aligns every tensor to 16, and does not say that a scalar is passed by value. */
static void *scalar(float *value)
{
	return by_value(CUDNN_DATA_FLOAT, value, false);
}

/* Ask what the frontend asks of a configuration before it makes a plan of it, and run that. */
static void run_like_the_frontend(struct __test_metadata *_metadata, int count, void *const *ops)
{
	void *heuristics = CREATE(ENGINEHEUR), *config = CREATE(ENGINECFG), *found = CREATE(ENGINE);
	int64_t configs, notes = -1, behaviours = -1;

	for (int i = 0; i < count; i++)
		finalized(ops[i]);
	SET(heuristics, ENGINEHEUR_MODE, HEUR_MODE, CUDNN_HEUR_MODE_FALLBACK);
	LINK(heuristics, ENGINEHEUR_OPERATION_GRAPH, finalized(graph(count, ops)));
	MUST(GET(finalized(heuristics), ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 0, &configs, NULL));
	ASSERT_EQ(1, configs);
	MUST(GET(heuristics, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 1, &configs, &config));
	MUST(GET(config, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, NULL, &found));
	MUST(GET(found, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE, 0, &notes, NULL));
	MUST(GET(found, ENGINE_BEHAVIOR_NOTE, BEHAVIOR_NOTE, 0, &behaviours, NULL));
	EXPECT_TRUE(!notes && !behaviours);
	MUST(execute(plan_from(config)));
}

#define RUN(...) \
	run_like_the_frontend(_metadata, ARRAY_SIZE(((void *[]){ __VA_ARGS__ })), \
			      (void *[]){ __VA_ARGS__ })

static void *forward(cudnnBackendNormMode_t mode, cudnnBackendNormFwdPhase_t phase, void *x,
		     void *scale, void *y)
{
	void *op = CREATE(OPERATION_NORM_FORWARD);

	SET(op, OPERATION_NORM_FWD_MODE, NORM_MODE, mode);
	SET(op, OPERATION_NORM_FWD_PHASE, NORM_FWD_PHASE, phase);
	FWD(op, XDESC, x);
	FWD(op, SCALE_DESC, scale);
	FWD(op, YDESC, y);
	return op;
}

TEST(layer_and_rms_norm_take_rows_with_two_trailing_dims_of_one)
{
	for (int way = 0; way < 4; way++) {
		const char *rows = "5x8x1x1/8x1x8x8", *row = "1x8x1x1/8x1x8x8";
		bool rms = way % 2, training = way / 2;
		struct array *x = make(F16, rows), *y = make(F16, rows), *scale = make(F32, row);
		struct array *bias = make(F32, row), *inv = make(F32, "5x1x1x1");
		struct moments *m = reference_moments(x, inv, rms, epsilon);
		void *op = forward(rms ? CUDNN_RMS_NORM : CUDNN_LAYER_NORM,
				   training ? CUDNN_NORM_FWD_TRAINING : CUDNN_NORM_FWD_INFERENCE,
				   tensor(x), tensor(scale), tensor(y));

		FWD(op, BIAS_DESC, tensor(bias));
		FWD(op, EPSILON_DESC, scalar(&epsilon));
		if (training)
			FWD(op, INV_VARIANCE_DESC, tensor(inv));
		RUN(op);
		EXPECT_VALUES(y, x, i, (array_at(x, x, i) - m[i / 8].mean) * m[i / 8].inv_std *
			      array_at(scale, x, i) + array_at(bias, x, i));
		if (training)
			EXPECT_VALUES(inv, inv, i, m[i].inv_std);
	}
}

TEST(a_batch_norm_feeds_an_add_and_a_relu)
{
	struct array *x = make(F16, X), *addend = make(F16, X), *y = make(F16, X);
	struct array *scale = make(F32, C), *bias = make(F32, C);
	struct moments *m = reference_moments(x, scale, false, epsilon);
	void *normalized = virtual(X), *sum = virtual(X);
	void *op = forward(CUDNN_BATCH_NORM, CUDNN_NORM_FWD_TRAINING, tensor(x), tensor(scale),
			   normalized);

	FWD(op, BIAS_DESC, tensor(bias));
	FWD(op, EPSILON_DESC, scalar(&epsilon));
	RUN(op, pointwise(settings(CUDNN_POINTWISE_ADD), normalized, tensor(addend), sum),
	    pointwise(settings(CUDNN_POINTWISE_RELU_FWD), sum, NULL, tensor(y)));
	EXPECT_VALUES(y, x, i, fmax(0, (array_at(x, x, i) - m[array_index(scale, x, i)].mean) *
				       m[array_index(scale, x, i)].inv_std * array_at(scale, x, i) +
				       array_at(bias, x, i) + array_at(addend, x, i)));
}

TEST(statistics_of_peer_devices_are_not_supported)
{
	void *op = forward(CUDNN_BATCH_NORM, CUDNN_NORM_FWD_TRAINING, shaped(X), shaped(C),
			   shaped(X));
	void *peers[] = { shaped("2x24x1x1"), shaped("2x24x1x1") };

	FWD(op, BIAS_DESC, shaped(C));
	FWD(op, EPSILON_DESC, scalar(&epsilon));
	EXPECT_STATUS(UNSUPPORTED, "PEER_STAT_DESCS",
		      SET_LIST(op, OPERATION_NORM_FWD_PEER_STAT_DESCS, BACKEND_DESCRIPTOR, 2, peers) ?:
		      cudnnBackendFinalize(op));
}

/* The tensors of a batch norm's backward pass, with saved statistics. */
struct batch {
	struct array *x, *scale, *mean, *inv, *dx, *dscale, *dbias;
};

static struct batch batch(void)
{
	return (struct batch){ make(F16, X), make(F32, C), make(F32, C), make_from(F32, C, 0.5),
			       make(F16, X), make(F32, C), make(F32, C) };
}

static double hat(const struct batch *b, int64_t i)
{
	return (array_at(b->x, b->x, i) - array_at(b->mean, b->x, i)) * array_at(b->inv, b->x, i);
}

static void *backward(const struct batch *b, void *dy)
{
	void *op = CREATE(OPERATION_NORM_BACKWARD);

	SET(op, OPERATION_NORM_BWD_MODE, NORM_MODE, CUDNN_BATCH_NORM);
	BWD(op, XDESC, tensor(b->x));
	BWD(op, SCALE_DESC, tensor(b->scale));
	BWD(op, MEAN_DESC, tensor(b->mean));
	BWD(op, INV_VARIANCE_DESC, tensor(b->inv));
	BWD(op, DYDESC, dy);
	BWD(op, DXDESC, tensor(b->dx));
	BWD(op, DSCALE_DESC, tensor(b->dscale));
	BWD(op, DBIAS_DESC, tensor(b->dbias));
	return op;
}

static void check_gradients(struct __test_metadata *_metadata, const struct batch *b,
			    const double *dy)
{
	const double share = (double)CHANNELS / X_ELEMENTS;
	double dbias[CHANNELS] = {}, dscale[CHANNELS] = {}, dx[X_ELEMENTS];

	for_each_element(i, b->x) {
		dbias[array_index(b->scale, b->x, i)] += dy[i];
		dscale[array_index(b->scale, b->x, i)] += dy[i] * hat(b, i);
	}
	for_each_element(i, b->x) {
		int64_t c = array_index(b->scale, b->x, i);

		dx[i] = array_at(b->scale, b->x, i) * array_at(b->inv, b->x, i) *
			(dy[i] - share * (dbias[c] + hat(b, i) * dscale[c]));
	}
	EXPECT_VALUES(b->dbias, b->dbias, i, dbias[i]);
	EXPECT_VALUES(b->dscale, b->dscale, i, dscale[i]);
	EXPECT_VALUES(b->dx, b->x, i, dx[i]);
}

static void *mask_of(const struct array *like, void *bits)
{
	void *t = draft(like, bits);

	SET(t, TENSOR_DATA_TYPE, DATA_TYPE, CUDNN_DATA_BOOLEAN);
	return t;
}

TEST(a_mask_of_bits_selects_the_gradient_of_a_batch_norm)
{
	static const uint8_t bits[X_ELEMENTS / 8] = { 0x01, 0x80, 0xff, 0, 0x5a, 0x13, 0xc4, 7, 0xee };
	struct array *dy = make(F16, X), *masked = make(F16, X);
	void *on_device = allocate(sizeof(bits)), *between = tensor(masked);
	struct batch b = batch();
	double wanted[X_ELEMENTS];

	MUST(cudaMemcpy(on_device, bits, sizeof(bits), cudaMemcpyHostToDevice));
	RUN(pointwise(settings(CUDNN_POINTWISE_MUL), tensor(dy), finalized(mask_of(dy, on_device)),
		      between),
	    backward(&b, between));
	for_each_element(i, dy) {
		int64_t bit = array_index(dy, dy, i);

		wanted[i] = bits[bit / 8] >> bit % 8 & 1 ? array_at(dy, dy, i) : 0;
	}
	EXPECT_VALUES(masked, dy, i, wanted[i]);
	check_gradients(_metadata, &b, wanted);
}

TEST(a_mask_cannot_be_written)
{
	void *mask = finalized(mask_of(array_create(F32, X, 0), NULL));

	REFUSE(UNSUPPORTED, "YDESC is BOOLEAN",
	       pointwise(settings(CUDNN_POINTWISE_IDENTITY), shaped(X), NULL, mask));
}

static void *relu_backward(void *x, void *dy, void *dx)
{
	void *op = CREATE(OPERATION_POINTWISE);

	LINK(op, OPERATION_POINTWISE_PW_DESCRIPTOR, finalized(settings(CUDNN_POINTWISE_RELU_BWD)));
	LINK(op, OPERATION_POINTWISE_XDESC, x);
	if (dy)
		LINK(op, OPERATION_POINTWISE_DYDESC, dy);
	LINK(op, OPERATION_POINTWISE_DXDESC, dx);
	return op;
}

TEST(batch_inference_feeds_the_gradients_of_a_relu_and_of_a_batch_norm)
{
	struct array *dy = make(F16, X), *bias = make(F32, C);
	void *y = virtual(X), *between = virtual(X);
	struct batch b = batch();
	void *op = forward(CUDNN_BATCH_NORM, CUDNN_NORM_FWD_INFERENCE, tensor(b.x), tensor(b.scale),
			   y);
	double wanted[X_ELEMENTS];

	FWD(op, BIAS_DESC, tensor(bias));
	FWD(op, MEAN_DESC, tensor(b.mean));
	FWD(op, INV_VARIANCE_DESC, tensor(b.inv));
	RUN(op, relu_backward(y, tensor(dy), between), backward(&b, between));
	for_each_element(i, dy) {
		double normalized = hat(&b, i) * array_at(b.scale, dy, i) + array_at(bias, dy, i);

		wanted[i] = normalized > 0 ? array_at(dy, dy, i) : 0;
	}
	check_gradients(_metadata, &b, wanted);
}

TEST(the_gradient_of_a_relu_needs_dy)
{
	REFUSE(BAD, "DYDESC is required", relu_backward(shaped(X), NULL, shaped(X)));
}

static void *finalize_statistics(void *sum, void *squares, void *scale, void *bias, void *count)
{
	void *op = CREATE(OPERATION_BN_FINALIZE_STATISTICS);

	SET(op, OPERATION_BN_FINALIZE_STATS_MODE, BN_FINALIZE_STATS_MODE,
	    CUDNN_BN_FINALIZE_STATISTICS_TRAINING);
	SET(op, OPERATION_BN_FINALIZE_MATH_PREC, DATA_TYPE, CUDNN_DATA_FLOAT);
	BN(op, Y_SUM, sum);
	BN(op, Y_SQ_SUM, squares);
	BN(op, SCALE, scale);
	BN(op, BIAS, bias);
	BN(op, ACCUM_COUNT, count);
	BN(op, EPSILON, by_value(CUDNN_DATA_FLOAT, &epsilon, true));
	BN(op, EXP_AVERATE_FACTOR, by_value(CUDNN_DATA_FLOAT, &factor, true));
	return op;
}

TEST(sums_become_the_scale_bias_and_statistics_of_a_batch_norm)
{
	int64_t count = 4;

	for (int running = 0; running < 2; running++) {
		struct array *sum = make(F32, C), *squares = make_from(F32, C, 1.5);
		struct array *scale = make(F32, C), *bias = make(F32, C);
		struct array *eq_scale = make(F32, C), *eq_bias = make(F32, C);
		struct array *saved_mean = make(F32, C), *saved_inv = make(F32, C);
		struct array *old_mean = make(F32, C), *old_var = make(F32, C);
		struct array *new_mean = make(F32, C), *new_var = make(F32, C);
		void *op = finalize_statistics(tensor(sum), tensor(squares), tensor(scale),
					       tensor(bias), by_value(CUDNN_DATA_INT64, &count, true));
		double mean[CHANNELS], var[CHANNELS], gain[CHANNELS];

		BN(op, EQ_SCALE, tensor(eq_scale));
		BN(op, EQ_BIAS, tensor(eq_bias));
		BN(op, SAVED_MEAN, tensor(saved_mean));
		BN(op, SAVED_INV_STD, tensor(saved_inv));
		if (running) {
			BN(op, PREV_RUNNING_MEAN, tensor(old_mean));
			BN(op, PREV_RUNNING_VAR, tensor(old_var));
			BN(op, UPDATED_RUNNING_MEAN, tensor(new_mean));
			BN(op, UPDATED_RUNNING_VAR, tensor(new_var));
		}
		RUN(op);
		for_each_element(i, sum) {
			mean[i] = array_at(sum, sum, i) / 4;
			var[i] = array_at(squares, sum, i) / 4 - mean[i] * mean[i];
			gain[i] = array_at(scale, sum, i) / sqrt(var[i] + epsilon);
		}
		EXPECT_VALUES(saved_mean, sum, i, mean[i]);
		EXPECT_VALUES(saved_inv, sum, i, 1 / sqrt(var[i] + epsilon));
		EXPECT_VALUES(eq_scale, sum, i, gain[i]);
		EXPECT_VALUES(eq_bias, sum, i, array_at(bias, sum, i) - mean[i] * gain[i]);
		if (!running)
			continue;
		EXPECT_VALUES(new_mean, sum, i, 0.75 * array_at(old_mean, sum, i) + mean[i] / 4);
		EXPECT_VALUES(new_var, sum, i, 0.75 * array_at(old_var, sum, i) + var[i] / 3);
	}
}

static void *with_results(void *op)
{
	BN(op, EQ_SCALE, shaped(C));
	BN(op, EQ_BIAS, shaped(C));
	return op;
}

TEST(the_count_of_a_batch_norms_sums_is_an_int64)
{
	void *op = finalize_statistics(shaped(C), shaped(C), shaped(C), shaped(C), scalar(&factor));

	REFUSE(UNSUPPORTED, "expected INT64", with_results(op));
}

TEST(the_running_statistics_of_a_batch_norms_sums_come_together)
{
	void *op = finalize_statistics(shaped(C), shaped(C), shaped(C), shaped(C),
				       by_value(CUDNN_DATA_INT64, NULL, true));

	BN(op, PREV_RUNNING_MEAN, shaped(C));
	REFUSE(BAD, "PREV_RUNNING_VAR_DESC is required", with_results(op));
}

TEST_HARNESS_MAIN
