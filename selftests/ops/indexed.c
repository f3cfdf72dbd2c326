// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gather and scatter, which are exact. */

#include "common/test.h"

RIG_FIXTURE(op, SEED_FROM_NAME)

/* The plain tensor is the one that the indices broadcast to. */
struct indexed_case {
	bool scatters;
	uint32_t axis;
	struct npu_tensor *plain;
	struct npu_tensor *indices;
	struct npu_tensor *indexed;
};

static int record(struct rig *rig, const struct indexed_case *c)
{
	if (c->scatters)
		return npu_cmdbuf_scatter(rig->cmdbuf, c->axis, c->plain, c->indices, c->indexed);
	return npu_cmdbuf_gather(rig->cmdbuf, c->axis, c->indexed, c->indices, c->plain);
}

static bool moves(struct rig *rig, const struct indexed_case *c)
{
	exact_t *plain = rig_exact_values(rig, c->plain, NULL);
	exact_t *indexed = rig_exact_values(rig, c->indexed, NULL);
	const double *indices = rig_values(rig, c->indices, c->plain);
	uint64_t step = tensor_step(c->plain, c->axis), extent = c->indexed->dims[c->axis];

	for (uint64_t i = 0; i < tensor_count(c->plain); i++) {
		uint64_t place = indices[i] < 0 ? indices[i] + extent : indices[i];
		uint64_t at =
			(i / step / c->plain->dims[c->axis] * extent + place) * step + i % step;

		if (c->scatters)
			indexed[at] = plain[i];
		else
			plain[i] = indexed[at];
	}
	rig_expect_exactly(rig, "dst", c->scatters ? c->indexed : c->plain,
			   c->scatters ? indexed : plain);
	return rig_check(rig, record(rig, c));
}

static struct indexed_case make_case(struct rig *rig, bool scatters, struct shape shape,
				     uint32_t axis, struct shape of_indices, uint64_t extent)
{
	uint32_t dtype = rng_range(&rig->rng, NPU_F16, NPU_U64);
	struct indexed_case c = { scatters, axis };

	c.plain = rig_irregular(rig, rig_tensor(rig, dtype, RIG_ANY, SHAPE(shape)));
	c.indices = rig_tensor(rig, rng_range(&rig->rng, 0, 1) ? NPU_I32 : NPU_I64, RIG_ANY,
			       SHAPE(of_indices));
	for (uint64_t i = 0; i < tensor_count(c.indices); i++)
		tensor_set(c.indices, i, (double)rng_range(&rig->rng, 0, 2 * extent - 1) - extent);
	shape.dims[axis] = extent;
	c.indexed = rig_irregular(rig, rig_tensor(rig, dtype, RIG_ANY, SHAPE(shape)));
	return c;
}

TEST_F(op, indices_of_either_sign_work_on_any_axis)
{
	struct rig *rig = &self->rig;

	for (int round = 0; round < 100; round++, rig_clear(rig)) {
		struct shape shape = rig_random_shape(rig, 1, 300);
		struct shape of_indices = rig_broadcast_shape(rig, shape, shape.rank);
		uint32_t axis = rng_range(&rig->rng, 0, shape.rank - 1);
		struct indexed_case c = make_case(rig, round % 2, shape, axis, of_indices,
						  rng_range(&rig->rng, 1, 6));

		ASSERT_TRUE(moves(rig, &c)) TH_LOG("round %d", round);
	}
}

/* These take several phases, or several tasks. */
TEST_F(op, the_last_of_equal_indices_wins)
{
	static const struct shape shapes[] = { { 2, { 9000, 1 } }, { 2, { 3, 9000 } } };
	struct rig *rig = &self->rig;

	for (int i = 0; i < ARRAY_SIZE(shapes); i++, rig_clear(rig)) {
		struct indexed_case c = make_case(rig, true, shapes[i], 0, shapes[i], 2);

		ASSERT_TRUE(moves(rig, &c));
	}
}

TEST_F(op, an_index_out_of_range_fails_the_job_and_names_the_command)
{
	static const exact_t wrong[] = {
		5, -6, 0x1p31L - 1, -0x1p31L, 0x1p32L, 0x1p63L - 1, -0x1p63L,
	};
	const struct shape shape = { 2, { 3, 40 } }, column = { 2, { 3, 1 } };
	struct rig *rig = &self->rig;

	for (int i = 0; i < 4 * ARRAY_SIZE(wrong); i++, rig_clear(rig)) {
		struct indexed_case c = make_case(rig, i % 2, shape, 0, i & 2 ? shape : column, 5);

		tensor_set_exact(c.indices, 1, wrong[i / 4]);
		ASSERT_OK(record(rig, &c));
		EXPECT_REFUSED(EIO, i % 2 ? "(scatter): an index is out of range" :
					    "(gather): an index is out of range", rig_run(rig));
		ASSERT_OK(npu_stream_reset(rig->stream));
	}
}

/*
 * An index that is checked and then read again would, now and then, reach the row behind the table
 * or far outside the buffer. On the debug kernel, KASAN watches too.
 */
TEST_F(op, indices_that_change_under_a_job_reach_nothing_outside)
{
	static const int64_t values[] = { 0, 4, 1, 1LL << 40, 2, -5, 3, -(1LL << 40) };
	enum { COUNT = 512, COMMANDS = 8, ROUNDS = 40, MARK = 77 };
	struct rig *rig = &self->rig;
	struct npu_tensor *whole =
		rig_tensor_of(rig, NPU_I32, DIMS(6), VALUES(MARK, 1, 2, 3, 4, MARK));
	struct npu_tensor *indices = rig_tensor(rig, NPU_I64, RIG_DENSE, DIMS(COUNT));
	struct npu_tensor *out =
		rig_randomize(rig, rig_tensor(rig, NPU_I32, RIG_DENSE, DIMS(COUNT)), 1, 1);
	int64_t *data = tensor_at(indices, 0);
	struct npu_tensor table;

	ASSERT_OK(npu_tensor_slice(whole, 0, 1, 4, 1, &table));
	for (int i = 0; i < COMMANDS; i++) {
		ASSERT_OK(npu_cmdbuf_gather(rig->cmdbuf, 0, &table, indices, out));
		ASSERT_OK(npu_cmdbuf_scatter(rig->cmdbuf, 0, out, indices, &table));
	}
	ASSERT_OK(npu_cmdbuf_finalize(rig->cmdbuf));
	for (uint32_t round = 0, turn = 0; round < ROUNDS; round++) {
		int ret;

		memset(data, 0, COUNT * sizeof(*data));
		ASSERT_OK(npu_stream_submit(rig->stream, rig->cmdbuf));
		while ((ret = npu_stream_wait(rig->stream, 0)) == -ETIME)
			for (int i = 0; i <= 512; i++)
				__atomic_store_n(&data[turn++ / 513 % COUNT],
						 values[i % ARRAY_SIZE(values)], __ATOMIC_RELAXED);
		ASSERT_TRUE(!ret || ret == -EIO) TH_LOG("%s", npu_error_message());
		ASSERT_OK(npu_stream_reset(rig->stream));
		ASSERT_TRUE(tensor_get(whole, 0) == MARK && tensor_get(whole, 5) == MARK);
		for (int i = 0; i < COUNT; i++)
			ASSERT_TRUE(tensor_get(out, i) != MARK);
	}
}

TEST_F(op, no_indices_move_nothing)
{
	const struct shape shape = { 2, { 0, 3 } };

	for (int scatters = 0; scatters < 2; scatters++) {
		struct indexed_case c = make_case(&self->rig, scatters, shape, 0, shape, 2);

		EXPECT_TRUE(moves(&self->rig, &c));
	}
}

#define DENSE(dtype, ...) rig_tensor(rig, dtype, RIG_DENSE, DIMS(__VA_ARGS__))

TEST_F(op, wrong_gathers_are_refused)
{
	struct rig *rig = &self->rig;
	struct npu_cmdbuf *cb = rig->cmdbuf;
	struct npu_tensor *src = DENSE(NPU_F32, 5, 4), *dst = DENSE(NPU_F32, 3, 4);
	struct npu_tensor *indices = DENSE(NPU_I32, 3, 1);

	EXPECT_REFUSED(EINVAL, "axis is 2", npu_cmdbuf_gather(cb, 2, src, indices, dst));
	EXPECT_REFUSED(EINVAL, "only on the axis", npu_cmdbuf_gather(cb, 1, src, indices, dst));
	EXPECT_REFUSED(EINVAL, "f16", npu_cmdbuf_gather(cb, 0, DENSE(NPU_F16, 5, 4), indices, dst));
	EXPECT_REFUSED(EINVAL, "no index", npu_cmdbuf_gather(cb, 0, DENSE(NPU_F32, 0, 4), indices, dst));
	EXPECT_REFUSED(EINVAL, "broadcast", npu_cmdbuf_gather(cb, 0, src, DENSE(NPU_I32, 3), dst));
	EXPECT_REFUSED(EOPNOTSUPP, "i32 or i64",
		       npu_cmdbuf_gather(cb, 0, src, DENSE(NPU_U32, 3, 1), dst));
}

TEST_HARNESS_MAIN
