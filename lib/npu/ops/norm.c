// SPDX-License-Identifier: MIT
/* The five norms, forward and backward, as the commands' one mask of reduced dims. */

#include "npu/cmdbuf/record.h"

#define DIM_N 1U
#define DIM_C 2U

/* Sets of the dims of x, which for group norm is [N, groups, C / groups, ...]. */
struct geometry {
	const struct npu_cmd_tensor *x;
	u32 reduced;
	/* Those along which scale and bias vary. */
	u32 weighted;
	/* If not 0, C is split. */
	u32 groups;
};

static int check_mode(const char *op, u32 mode, u32 axes, u32 groups)
{
	if (mode < NPU_NORM_LAYER || mode > NPU_NORM_GROUP)
		return npu_fail(-EINVAL, "%s: mode %u is unknown", op, mode);
	if (axes && mode != NPU_NORM_LAYER && mode != NPU_NORM_RMS)
		return npu_fail(-EINVAL, "%s: axes is 0x%x, but only layer and RMS norm take it",
				op, axes);
	if (groups && mode != NPU_NORM_GROUP)
		return npu_fail(-EINVAL, "%s: groups is %u, but only group norm takes it", op,
				groups);
	return 0;
}

static int find_geometry(const char *op, const struct npu_cmd_tensor *x, u32 mode, u32 axes,
			 u32 groups, struct geometry *geometry)
{
	u32 all = (1U << x->rank) - 1;

	*geometry = (struct geometry){ .x = x, .weighted = DIM_C, .groups = groups };
	if (x->layout != NPU_LAYOUT_ND)
		return npu_fail(-EOPNOTSUPP, "%s: x must have the ND layout", op);
	if (mode == NPU_NORM_LAYER || mode == NPU_NORM_RMS) {
		if (!x->rank)
			return npu_fail(-EINVAL, "%s: axes is 0x%x, but x is %s", op, axes,
					NPU_DIMS(x));
		geometry->reduced = axes ? axes : 1U << (x->rank - 1);
		geometry->weighted = geometry->reduced;
		return 0;
	}
	if (x->rank < 2)
		return npu_fail(-EINVAL, "%s: x is %s, but this mode needs [N, C, ...]", op,
				NPU_DIMS(x));
	geometry->reduced = all & ~(mode == NPU_NORM_BATCH ? DIM_C : DIM_N | DIM_C);
	if (mode != NPU_NORM_GROUP)
		return 0;
	if (!groups || x->dims[1] % groups)
		return npu_fail(-EINVAL,
				"%s: groups is %u, which does not divide the %llu channels of x",
				op, groups, x->dims[1]);
	if (x->rank == NPU_MAX_RANK)
		return npu_fail(-EOPNOTSUPP,
				"%s: x is %s, but group norm takes a rank of at most %d",
				op, NPU_DIMS(x), NPU_MAX_RANK - 1);
	geometry->reduced = (all << 1 | 1) & ~(DIM_N | DIM_C);
	geometry->weighted = DIM_C | DIM_C << 1;
	return 0;
}

/* For a tensor with the dims of x. One that is tiled is left for the validator to refuse. */
static void split_channels(const struct geometry *geometry, struct npu_cmd_tensor *t)
{
	if (!geometry->groups)
		return;
	for (u32 i = t->rank++; i > 1; i--) {
		t->dims[i] = t->dims[i - 1];
		t->strides[i] = t->strides[i - 1];
	}
	t->dims[1] = geometry->groups;
	t->dims[2] /= geometry->groups;
	t->strides[1] *= t->dims[2];
}

/*
 * Find the strides with which @want has the elements of @given. That works if each dim of @given is
 * the product of some consecutive dims of @want.
 */
static bool unfold(const struct npu_cmd_tensor *given, struct npu_cmd_tensor *want)
{
	u32 next = want->rank;

	if (npu_operand_elements(given) != npu_operand_elements(want))
		return false;
	if (!npu_operand_elements(want))
		return true;
	for (u32 i = given->rank; i--;) {
		u64 run = 1;

		while (run < given->dims[i]) {
			next--;
			want->strides[next] = want->dims[next] == 1 ? 0 : given->strides[i] * run;
			run *= want->dims[next];
		}
		if (run != given->dims[i])
			return false;
	}
	return true;
}

/* Give @t, if it is present, the dims of x in the set @dims, and 1 elsewhere. */
static void fit(struct npu_record *record, const struct geometry *geometry,
		struct npu_cmd_tensor *t, u32 dims)
{
	struct npu_cmd_tensor want, shown = {};

	if (record->error || !t->dtype || t->layout != NPU_LAYOUT_ND)
		return;
	want = (struct npu_cmd_tensor){ .dtype = t->dtype, .rank = geometry->x->rank,
					.offset = t->offset };
	for (u32 i = 0; i < want.rank; i++)
		want.dims[i] = dims >> i & 1 ? geometry->x->dims[i] : 1;
	if (unfold(t, &want)) {
		*t = want;
		return;
	}
	for (u32 i = 0; i < want.rank; i++)
		if (dims >> i & 1)
			shown.dims[shown.rank++] = want.dims[i];
	record->error = npu_fail(-EINVAL, "%s: %s is %s, but must be %s or a vector of %llu",
				 record->call, npu_record_operand(record, t)->name,
				 NPU_DIMS(t), NPU_DIMS(&shown), npu_operand_elements(&want));
}

static int check_epsilon(const char *op, float epsilon, const struct npu_tensor *tensor)
{
	if (!tensor && (!__builtin_isfinite(epsilon) || epsilon < 0))
		return npu_fail(-EINVAL, "%s: epsilon is %g, but must be finite and not negative",
				op, epsilon);
	return 0;
}

/* Which statistics are given and which are wanted, as the command's flags. */
static int choose_flags(const struct npu_norm *op, u32 *flags)
{
	u32 inputs = !!op->running_mean + !!op->running_var;
	u32 outputs = !!op->running_mean_out + !!op->running_var_out;

	if (op->flags & ~NPU_NORM_TRAINING)
		return npu_fail_flags("norm", op->flags);
	if (op->pad)
		return npu_fail(-EINVAL, "norm: pad is %u, but must be zero", op->pad);
	if (op->mode != NPU_NORM_BATCH) {
		if (inputs || outputs)
			return npu_fail(-EINVAL,
					"norm: only batch norm takes running_mean, running_var and their outputs");
		*flags = op->mode == NPU_NORM_RMS ? NPU_CMD_NORM_RMS : 0;
		return 0;
	}
	if (op->flags & NPU_NORM_TRAINING) {
		if (inputs + outputs && inputs + outputs != 4)
			return npu_fail(-EINVAL,
					"norm: %u of running_mean, running_var, running_mean_out and running_var_out are given, but training takes all or none",
					inputs + outputs);
		return 0;
	}
	if (outputs)
		return npu_fail(-EINVAL,
				"norm: running_mean_out and running_var_out need NPU_NORM_TRAINING");
	if (inputs == 1 || (!inputs && !(op->mean && op->inv_std)))
		return npu_fail(-EINVAL,
				"norm: batch inference needs running_mean and running_var, or mean and inv_std");
	*flags = inputs ? NPU_CMD_NORM_GIVEN_RUNNING : NPU_CMD_NORM_GIVEN_INV_STD;
	return 0;
}

static void load_scalar(struct npu_record *record, struct npu_cmd_scalar *scalar, const char *name,
			const struct npu_tensor *tensor, float value)
{
	if (tensor)
		npu_record_scalar(record, scalar, name, tensor);
	else
		npu_record_immediate(scalar, &value);
}

static int load_forward(struct npu_record *record, const struct npu_norm *op,
			struct npu_cmd_norm *cmd)
{
	load_scalar(record, &cmd->epsilon, "epsilon_tensor", op->epsilon_tensor, op->epsilon);
	load_scalar(record, &cmd->factor, "factor_tensor", op->factor_tensor, op->factor);
	npu_record_tensor(record, &cmd->x, op->x);
	npu_record_tensor(record, &cmd->scale, op->scale);
	npu_record_tensor(record, &cmd->bias, op->bias);
	npu_record_tensor(record, &cmd->running_mean, op->running_mean);
	npu_record_tensor(record, &cmd->running_var, op->running_var);
	npu_record_tensor(record, &cmd->y, op->y);
	npu_record_tensor(record, &cmd->mean, op->mean);
	npu_record_tensor(record, &cmd->inv_std, op->inv_std);
	npu_record_tensor(record, &cmd->running_mean_out, op->running_mean_out);
	npu_record_tensor(record, &cmd->running_var_out, op->running_var_out);
	return npu_record_check_shape(record, &cmd->y);
}

/* An empty x writes nothing, so a virtual statistic would be read with no value in it. */
static int check_unwritten(const struct npu_record *record, const struct npu_cmd_tensor *x)
{
	for (u32 i = 0; !record->error && !npu_operand_elements(x) && i < record->nr_operands; i++) {
		const struct npu_operand *operand = &record->operands[i];

		if (operand->written && operand->bytes &&
		    operand->storage == NPU_STORAGE_VIRTUAL)
			return npu_fail(-EINVAL,
					"norm: x is empty, so %s, virtual id %llu, is never written",
					operand->name, operand->id);
	}
	return 0;
}

int npu_cmdbuf_norm(struct npu_cmdbuf *cmdbuf, const struct npu_norm *user)
{
	struct npu_cmd_norm cmd = {};
	struct npu_cmd_tensor *statistics[] = {
		&cmd.mean,	  &cmd.inv_std,		 &cmd.running_mean,
		&cmd.running_var, &cmd.running_mean_out, &cmd.running_var_out,
	};
	struct geometry geometry;
	struct npu_record record;
	struct npu_norm op;
	int ret;

	npu_record_begin(&record, cmdbuf, NPU_OP_NORM, &cmd.header, NULL);
	ret = npu_record_read(&record, user, &op, factor_tensor);
	if (!ret)
		ret = check_mode("norm", op.mode, op.axes, op.groups);
	if (!ret)
		ret = choose_flags(&op, &cmd.flags);
	if (!ret)
		ret = check_epsilon("norm", op.epsilon, op.epsilon_tensor);
	if (!ret)
		ret = load_forward(&record, &op, &cmd);
	if (!ret)
		ret = find_geometry("norm", &cmd.x, op.mode, op.axes, op.groups, &geometry);
	if (ret)
		return ret;

	cmd.axes = geometry.reduced;
	split_channels(&geometry, &cmd.x);
	split_channels(&geometry, &cmd.y);
	fit(&record, &geometry, &cmd.scale, geometry.weighted);
	fit(&record, &geometry, &cmd.bias, geometry.weighted);
	for (u32 i = 0; i < ARRAY_SIZE(statistics); i++)
		fit(&record, &geometry, statistics[i], ~geometry.reduced);
	return check_unwritten(&record, &cmd.x) ?: npu_record_commit(&record);
}

static int load_backward(struct npu_record *record, const struct npu_norm_backward *op,
			 struct npu_cmd_norm_backward *cmd)
{
	if (op->flags)
		return npu_fail_flags(record->call, op->flags);
	load_scalar(record, &cmd->epsilon, "epsilon_tensor", op->epsilon_tensor, op->epsilon);
	npu_record_tensor(record, &cmd->x, op->x);
	npu_record_tensor(record, &cmd->dy, op->dy);
	npu_record_tensor(record, &cmd->scale, op->scale);
	npu_record_tensor(record, &cmd->mean, op->mean);
	npu_record_tensor(record, &cmd->inv_std, op->inv_std);
	npu_record_tensor(record, &cmd->dx, op->dx);
	npu_record_tensor(record, &cmd->dscale, op->dscale);
	npu_record_tensor(record, &cmd->dbias, op->dbias);
	npu_record_check_shape(record, &cmd->dy);
	return npu_record_check_shape(record, &cmd->dx);
}

int npu_cmdbuf_norm_backward(struct npu_cmdbuf *cmdbuf, const struct npu_norm_backward *user)
{
	static const char call[] = "norm_backward";
	struct npu_cmd_norm_backward cmd = {};
	struct geometry geometry;
	struct npu_record record;
	struct npu_norm_backward op;
	int ret;

	npu_record_begin(&record, cmdbuf, NPU_OP_NORM_BACKWARD, &cmd.header, NULL);
	ret = npu_record_read(&record, user, &op, epsilon_tensor);
	if (!ret)
		ret = check_mode(call, op.mode, op.axes, op.groups);
	if (!ret)
		ret = check_epsilon(call, op.epsilon, op.epsilon_tensor);
	if (!ret)
		ret = load_backward(&record, &op, &cmd);
	if (!ret)
		ret = find_geometry(call, &cmd.x, op.mode, op.axes, op.groups, &geometry);
	if (ret)
		return ret;

	cmd.flags = op.mode == NPU_NORM_RMS ? NPU_CMD_NORM_RMS : 0;
	cmd.axes = geometry.reduced;
	split_channels(&geometry, &cmd.x);
	split_channels(&geometry, &cmd.dy);
	split_channels(&geometry, &cmd.dx);
	fit(&record, &geometry, &cmd.scale, geometry.weighted);
	fit(&record, &geometry, &cmd.dscale, geometry.weighted);
	fit(&record, &geometry, &cmd.dbias, geometry.weighted);
	fit(&record, &geometry, &cmd.mean, ~geometry.reduced);
	fit(&record, &geometry, &cmd.inv_std, ~geometry.reduced);
	return npu_record_commit(&record);
}
