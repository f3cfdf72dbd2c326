// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "rig.h"

#define EPS 0.125

TEST(elementwise_operators_broadcast_in_every_type)
{
	for (enum number type = F32; type <= BF16; type++) {
		struct array *a = make(type, "3x1x5/1x0x4"), *b = make(type, "2x1");
		struct array *y = make(type, "3x2x5"), *z = make(F32, "3x1x5");
		aclTensor *ncl = label(type_of(type), "3x2x5", ACL_FORMAT_NCL, "30", y->device);

		RUN(Add, tensor(a), tensor(b), scalar(-1.5F), ncl);
		EXPECT_VALUES(y, y, i, array_at(a, y, i) - 1.5 * array_at(b, y, i));
		RUN(Mul, tensor(a), tensor(b), tensor(y));
		EXPECT_VALUES(y, y, i, array_at(a, y, i) * array_at(b, y, i));
		RUN(Cast, tensor(a), ACL_FLOAT, tensor(z));
		EXPECT_VALUES(z, z, i, array_at(a, z, i));
		z = make(F32, "3x2x5");
		RUN(Cast, tensor(z), type_of(type), tensor(y));
		EXPECT_VALUES(y, y, i, array_at(z, y, i));
		RUN(Gelu, tensor(a), tensor(a));
		EXPECT_VALUES(a, a, i, reference_gelu(array_at(a, a, i)));
	}
}

TEST(softmax_sums_over_the_dim_given)
{
	struct array *x = make(F32, "3x7"), *y = make(F32, "3x7");
	double rows[3] = {}, columns[7] = {};

	for_each_element(i, x) {
		rows[i / 7] += exp(array_at(x, x, i));
		columns[i % 7] += exp(array_at(x, x, i));
	}
	RUN(Softmax, tensor(x), -1, tensor(y));
	EXPECT_VALUES(y, y, i, exp(array_at(x, x, i)) / rows[i / 7]);
	RUN(Softmax, tensor(x), 0, tensor(y));
	EXPECT_VALUES(y, y, i, exp(array_at(x, x, i)) / columns[i % 7]);
}

TEST(pad_starts_from_the_last_dim_and_crops)
{
	struct array *x = make(F16, "16x15"), *y = make(F16, "16x16"), *z = make(F16, "17x13");
	int64_t *narrow = allocate(8), *wide = allocate(16), got[2], value = -(1LL << 60);

	RUN(ConstantPadNd, tensor(x), integers("0x1"), scalar(321), tensor(y));
	EXPECT_VALUES(y, y, i, i % 16 == 15 ? 321 : array_at(x, x, i - i / 16));
	RUN(ConstantPadNd, tensor(x), integers("-2x0x1x0"), scalar(7), tensor(z));
	EXPECT_VALUES(z, z, i, i < 13 ? 7 : array_at(x, x, (i / 13 - 1) * 15 + i % 13 + 2));
	MUST(aclrtMemset(narrow, 8, 0, 8));
	RUN(ConstantPadNd, label(ACL_INT64, "1", ND, NULL, narrow), integers("0x1"),
	    aclCreateScalar(&value, ACL_INT64), label(ACL_INT64, "2", ND, NULL, wide));
	MUST(aclrtMemcpy(got, 16, wide, 16, D2H));
	EXPECT_EQ(value, got[1]);
	value++;
	EXPECT_STATUS(INVALID, "53 significant bits",
		      PLAN(ConstantPadNd, label(ACL_INT64, "1", ND, NULL, allocate(8)),
			   integers("0x1"), aclCreateScalar(&value, ACL_INT64),
			   label(ACL_INT64, "2", ND, NULL, wide)));
	EXPECT_STATUS(INVALID, "below 2^53",
		      PLAN(InplaceAdd, label(ACL_INT64, "2", ND, NULL, wide),
			   label(ACL_INT64, "1", ND, NULL, narrow),
			   aclCreateScalar(&value, ACL_INT64)));
	value = 1000000001;
	EXPECT_STATUS(INVALID, "below 2^53",
		      PLAN(InplaceAdds, label(ACL_INT64, "2", ND, NULL, wide),
			   aclCreateScalar(&value, ACL_INT64), aclCreateScalar(&value, ACL_INT64)));
}

struct norm {
	struct array *x, *y, *scale, *bias, *mean, *rstd;
	struct moments *moments;
};

static struct norm norm(const char *parameters, const char *statistics, bool rms)
{
	struct norm n = { make(F16, "2x6x5"), make(F16, "2x6x5"), make(F32, parameters),
			  rms ? NULL : make(F32, parameters), rms ? NULL : make(F32, statistics),
			  make(F32, statistics) };

	n.moments = reference_moments(n.x, n.rstd, rms, EPS);
	return n;
}

static double normalized(const struct norm *n, int64_t i)
{
	const struct moments *m = &n->moments[array_index(n->rstd, n->x, i)];

	return (array_at(n->x, n->x, i) - m->mean) * m->inv_std *
	       (n->scale ? array_at(n->scale, n->x, i) : 1) +
	       (n->bias ? array_at(n->bias, n->x, i) : 0);
}

static void check_norm(struct __test_metadata *_metadata, const struct norm *n)
{
	EXPECT_VALUES(n->y, n->x, i, normalized(n, i));
	EXPECT_VALUES(n->rstd, n->rstd, i, n->moments[i].inv_std);
	if (n->mean)
		EXPECT_VALUES(n->mean, n->mean, i, n->moments[i].mean);
}

TEST(layer_and_rms_norm_reduce_the_last_dims)
{
	struct norm n = norm("6x5", "2x1x1", false);

	RUN(LayerNorm, tensor(n.x), integers("6x5"), tensor(n.scale), tensor(n.bias), EPS,
	    tensor(n.y), tensor(n.mean), tensor(n.rstd));
	check_norm(_metadata, &n);
	RUN(LayerNorm, tensor(n.x), integers("6x5"), NULL, NULL, EPS, tensor(n.y), NULL, NULL);
	n.scale = NULL;
	n.bias = NULL;
	check_norm(_metadata, &n);
	n = norm("5", "2x6x1", true);
	RUN(RmsNorm, tensor(n.x), tensor(n.scale), EPS, tensor(n.y), reshaped(n.rstd, "2x6"));
	check_norm(_metadata, &n);
	MUST(PLAN(RmsNorm, any(F16, "5"), tensor(n.scale), EPS, any(F16, "5"), any(F32, "1")));
}

TEST(batch_norm_updates_and_uses_running_statistics)
{
	struct norm n = norm("6x1", "6x1", false);
	struct array *mean = make(F32, "6"), *var = make_from(F32, "6", 0.5);
	aclTensor *scale = reshaped(n.scale, "6"), *bias = reshaped(n.bias, "6");

	RUN(BatchNorm, tensor(n.x), scale, bias, tensor(mean), tensor(var), true, 0.25, EPS,
	    tensor(n.y), reshaped(n.mean, "6"), reshaped(n.rstd, "6"));
	check_norm(_metadata, &n);
	EXPECT_VALUES(mean, mean, i, 0.75 * array_at(mean, mean, i) + 0.25 * n.moments[i].mean);
	EXPECT_VALUES(var, var, i, 0.75 * array_at(var, var, i) + n.moments[i].variance / 3.6);

	RUN(BatchNorm, tensor(n.x), scale, bias, tensor(mean), tensor(var), false, 0.25, EPS,
	    tensor(n.y), scale, bias);
	for_each_element(i, mean) {
		n.moments[i].mean = number_get(F32, mean->fetched, i);
		n.moments[i].inv_std = 1 / sqrt(number_get(F32, var->fetched, i) + EPS);
	}
	EXPECT_VALUES(n.y, n.x, i, normalized(&n, i));
	EXPECT_VALUES(n.scale, n.scale, i, array_at(n.scale, n.scale, i));
	EXPECT_VALUES(n.bias, n.bias, i, array_at(n.bias, n.bias, i));
}

TEST(group_norm_allows_overlapping_unaligned_statistics)
{
	struct norm n = norm("6x1", "2x3x1", false);
	char *room = allocate(32);

	RUN(GroupNorm, tensor(n.x), reshaped(n.scale, "6"), reshaped(n.bias, "6"), 2, 6, 5, 3, EPS,
	    tensor(n.y), reshaped(n.mean, "2x3"), reshaped(n.rstd, "2x3"));
	check_norm(_metadata, &n);
	RUN(GroupNorm, tensor(n.x), NULL, NULL, 2, 6, 5, 3, EPS, tensor(n.y),
	    label(ACL_FLOAT, "2x3", ND, NULL, room), label(ACL_FLOAT, "2x3", ND, NULL, room + 6));
	n.scale = NULL;
	n.bias = NULL;
	EXPECT_VALUES(n.y, n.x, i, normalized(&n, i));
}

TEST(bad_descriptors_are_not_created)
{
	int64_t one = 1;

	EXPECT_STATUS(1, "viewDims[1]", !label(ACL_FLOAT, "2x-1", ND, "2", NULL));
	EXPECT_STATUS(1, "strides[0]", !label(ACL_FLOAT, "2/-1", ND, NULL, NULL));
	EXPECT_STATUS(1, "the most is 8", !label(ACL_FLOAT, "1x1x1x1x1x1x1x1x1", ND, NULL, NULL));
	EXPECT_STATUS(1, "offset -1",
		      !aclCreateTensor(&one, 1, ACL_FLOAT, NULL, -1, ND, NULL, 0, NULL));
	EXPECT_STATUS(1, "values is NULL", !aclCreateIntArray(NULL, 1));
	EXPECT_STATUS(1, "value is NULL", !aclCreateScalar(NULL, ACL_FLOAT));
	EXPECT_STATUS(1, "type 13", !aclCreateScalar(&one, ACL_STRING));
}

TEST(each_launch_of_a_repeatable_executor_keeps_its_addresses)
{
	struct array *b = make(F32, "9"), *x[3], *y[3];
	aclTensor *in = label(ACL_FLOAT, "9", ND, NULL, NULL), *other = tensor(b);
	aclTensor *out = label(ACL_FLOAT, "9", ND, NULL, NULL);
	aclScalar *alpha = aclCreateScalar(&(int8_t){ -2 }, ACL_INT8);

	for (int j = 0; j < 3; j++) {
		x[j] = make(F32, "9");
		y[j] = make(F32, "9");
	}
	MUST(PLAN(Add, in, other, alpha, out) ?: aclSetAclOpExecutorRepeatable(executor));
	MUST(aclDestroyTensor(other) ?: aclDestroyScalar(alpha) ?:
	     aclDestroyIntArray(integers("1")));
	EXPECT_STATUS(NULLPTR, "self has a NULL address", LAUNCH(Add, NULL));
	EXPECT_STATUS(INVALID, "no tensor 3", AclSetTensorAddr(executor, 3, in, b->device));
	for (int j = 0; j < 3; j++)
		MUST(AclSetTensorAddr(executor, 0, in, x[j]->device) ?:
		     aclSetTensorAddr(executor, 2, out, y[j]->device) ?: LAUNCH(Add, NULL));
	MUST(AclSetTensorAddr(executor, 2, out, allocate(32)));
	EXPECT_STATUS(INVALID, "out overruns", LAUNCH(Add, NULL));
	MUST(aclDestroyAclOpExecutor(executor));
	EXPECT_STATUS(INVALID, "destroyed", LAUNCH(Add, NULL));
	for (int j = 0; j < 3; j++)
		EXPECT_VALUES(y[j], b, i, array_at(x[j], b, i) - 2 * array_at(b, b, i));
}

TEST(a_refused_launch_keeps_its_executor_and_a_good_one_ends_it)
{
	char host[512];
	void *room;

	MUST(PLAN(TransMatmulWeight, any(F16, "16x16")));
	room = allocate(size);
	EXPECT_STATUS(INVALID, "comes from aclnnTrans", LAUNCH(Add, NULL));
	EXPECT_STATUS(NULLPTR, "executor", aclnnTransMatmulWeight(room, size, NULL, NULL));
	EXPECT_STATUS(NULLPTR, "workspace", aclnnTransMatmulWeight(NULL, size, executor, NULL));
	EXPECT_STATUS(INVALID, "workspace has 8", aclnnTransMatmulWeight(room, 8, executor, NULL));
	EXPECT_STATUS(INVALID, "workspace (0x", aclnnTransMatmulWeight(host, size, executor, NULL));
	EXPECT_STATUS(INVALID, "stream", LAUNCH(TransMatmulWeight, host));
	MUST(LAUNCH(TransMatmulWeight, NULL));
	EXPECT_STATUS(INVALID, "not repeatable", LAUNCH(TransMatmulWeight, NULL));
	EXPECT_EQ(0, aclDestroyAclOpExecutor(executor));
}

TEST_HARNESS_MAIN
