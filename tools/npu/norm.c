// SPDX-License-Identifier: MIT
#include <float.h>
#include <math.h>

#include "input.h"

#define MODE(name) (1U << NPU_NORM_##name)

static const char *const mode_names[] = {
	[NPU_NORM_LAYER] = "layer",	  [NPU_NORM_RMS] = "rms",     [NPU_NORM_BATCH] = "batch",
	[NPU_NORM_INSTANCE] = "instance", [NPU_NORM_GROUP] = "group",
};

struct norm_options {
	const char *in, *out, *mode, *axis, *groups, *eps, *scale, *bias, *mean_out, *inv_std_out;
	const char *running_mean, *running_var, *train, *factor;
	const char *running_mean_out, *running_var_out;
};

/* One buffer, in the shape that its file has and in the shape that the operation takes. */
struct norm_param {
	struct npu_tensor saved;
	struct npu_tensor used;
};

struct norm_run {
	struct norm_options options;
	struct npu_session session;
	struct npu_norm op;
	int64_t axis;
	/* A scale or a bias spans @param_rank dims of x, from @param_axis on. */
	uint32_t param_axis;
	uint32_t param_rank;
	/* The number of means. */
	uint64_t nr_stats;
	struct npu_tensor x, y, mean, inv_std;
	struct norm_param scale, bias, running_mean, running_var;
};

static uint32_t parse_mode(const char *text)
{
	for (uint32_t mode = NPU_NORM_LAYER; mode < ARRAY_SIZE(mode_names); mode++)
		if (!strcmp(text, mode_names[mode]))
			return mode;
	npu_cli_usage("--mode: '%s' is not layer, rms, batch, instance or group", text);
}

static void check_options(const struct norm_options *o, uint32_t mode)
{
	const struct {
		const char *name;
		const char *value;
		unsigned int modes;
		bool updates;
	} rules[] = {
		{ "--axis", o->axis, MODE(LAYER) | MODE(RMS), false },
		{ "--groups", o->groups, MODE(GROUP), false },
		{ "--mean-out", o->mean_out, ~MODE(RMS), false },
		{ "--running-mean", o->running_mean, MODE(BATCH), false },
		{ "--running-var", o->running_var, MODE(BATCH), false },
		{ "--factor", o->factor, MODE(BATCH), true },
		{ "--running-mean-out", o->running_mean_out, MODE(BATCH), true },
		{ "--running-var-out", o->running_var_out, MODE(BATCH), true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (!rules[i].value)
			continue;
		if (!(rules[i].modes & 1U << mode))
			npu_cli_usage("%s does not apply to --mode %s", rules[i].name, o->mode);
		if (rules[i].updates && !o->train)
			npu_cli_usage("%s applies only with --train", rules[i].name);
		if (rules[i].updates && !o->running_mean)
			npu_cli_usage("%s needs --running-mean and --running-var", rules[i].name);
	}
	if (!o->running_mean != !o->running_var)
		npu_cli_usage("--running-mean and --running-var come together");
	if (mode == NPU_NORM_BATCH && !o->train && !o->running_mean)
		npu_cli_usage("--mode batch needs --running-mean and --running-var, or --train");
	if (mode == NPU_NORM_GROUP && !o->groups)
		npu_cli_usage("--mode group needs --groups");
}

static void parse(struct norm_run *norm, char **argv)
{
	struct norm_options *o = &norm->options;
	const struct npu_cli_arg args[] = {
		{ "IN", &o->in, NPU_CLI_REQUIRED, NULL },
		{ "--output", &o->out, NPU_CLI_REQUIRED, "-o" },
		{ "--mode", &o->mode, NPU_CLI_REQUIRED, NULL },
		{ "--axis", &o->axis, 0, NULL },
		{ "--groups", &o->groups, 0, NULL },
		{ "--eps", &o->eps, 0, NULL },
		{ "--scale", &o->scale, 0, NULL },
		{ "--bias", &o->bias, 0, NULL },
		{ "--mean-out", &o->mean_out, 0, NULL },
		{ "--inv-std-out", &o->inv_std_out, 0, NULL },
		{ "--running-mean", &o->running_mean, 0, NULL },
		{ "--running-var", &o->running_var, 0, NULL },
		{ "--train", &o->train, NPU_CLI_SWITCH, NULL },
		{ "--factor", &o->factor, 0, NULL },
		{ "--running-mean-out", &o->running_mean_out, 0, NULL },
		{ "--running-var-out", &o->running_var_out, 0, NULL },
	};
	struct npu_norm *op = &norm->op;

	npu_cli_parse(argv, args, ARRAY_SIZE(args));
	op->size = sizeof(*op);
	op->mode = parse_mode(o->mode);
	check_options(o, op->mode);
	op->flags = o->train && op->mode == NPU_NORM_BATCH ? NPU_NORM_TRAINING : 0;
	op->groups = npu_cli_integer("--groups", o->groups, 1, UINT32_MAX, 0);
	op->epsilon = (float)npu_cli_real("--eps", o->eps, 0, FLT_MAX, 1e-5);
	op->factor = (float)npu_cli_real("--factor", o->factor, 0, 1, 0.1);
	norm->axis = npu_cli_integer("--axis", o->axis, INT32_MIN, INT32_MAX, -1);
}

static void plan_trailing(struct norm_run *norm, const struct npu_input *x)
{
	int64_t rank = x->array.rank, axis = norm->axis < 0 ? norm->axis + rank : norm->axis;

	if (axis < 0 || axis >= rank)
		npu_cli_fail("%s: shape is %s, which has no --axis %" PRId64 " to normalize",
			     x->spec, npu_input_shape(x).text, norm->axis);
	norm->op.axes = (1U << rank) - (1U << axis);
	norm->param_rank = rank - axis;
	norm->param_axis = axis;
	norm->nr_stats = 1;
	while (axis--)
		norm->nr_stats *= x->array.dims[axis];
}

static void plan_channels(struct norm_run *norm, const struct npu_input *x)
{
	uint32_t least = norm->op.mode == NPU_NORM_INSTANCE ? 3 : 2, groups = norm->op.groups;
	const uint64_t *dims = x->array.dims;

	if (x->array.rank < least)
		npu_cli_fail("%s: shape is %s, but --mode %s needs [N, C, ...] with %u dims or more",
			     x->spec, npu_input_shape(x).text, norm->options.mode, least);
	if (groups && dims[1] % groups)
		npu_cli_fail("%s: --groups %u does not divide its %" PRIu64 " channels", x->spec,
			     groups, dims[1]);
	norm->param_rank = 1;
	norm->param_axis = 1;
	norm->nr_stats = norm->op.mode == NPU_NORM_BATCH ? dims[1] : dims[0] * (groups ?: dims[1]);
}

/* Copy the dims that are not 1 to @kept, and return their number. */
static uint32_t squeeze(uint32_t rank, const uint64_t *dims, uint64_t *kept)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < rank; i++)
		if (dims[i] != 1)
			kept[count++] = dims[i];
	return count;
}

/*
 * Whether @array has the rank of x and would broadcast along other dims than a scale spans.
 * A (4, 1) scale of a (4, 4) matrix is meant for its rows, so it must not go to its columns.
 */
static bool fits_other_dims(const struct norm_run *norm, const struct npu_array *array)
{
	bool elsewhere = false;

	if (array->rank != norm->x.rank)
		return false;
	for (uint32_t i = 0; i < array->rank; i++) {
		if (array->dims[i] == 1)
			continue;
		if (array->dims[i] != norm->x.dims[i])
			return false;
		elsewhere |= i < norm->param_axis || i >= norm->param_axis + norm->param_rank;
	}
	return elsewhere;
}

/* The file may have more or fewer dims of 1 than are needed. */
static bool fits(const struct norm_run *norm, const struct npu_array *array)
{
	uint64_t given[NPU_MAX_RANK], needed[NPU_MAX_RANK];
	uint32_t rank = squeeze(array->rank, array->dims, given);

	return rank == squeeze(norm->param_rank, norm->x.dims + norm->param_axis, needed) &&
	       !memcmp(given, needed, rank * sizeof(*given)) && !fits_other_dims(norm, array);
}

/* Load it as f32, which loses nothing and lets the running statistics be updated in place. */
static const struct npu_tensor *load_param(struct norm_run *norm, const char *option,
					   const char *spec,
					   struct norm_param *param)
{
	const uint64_t *dims = norm->x.dims + norm->param_axis;
	struct npu_input input;

	if (!spec)
		return NULL;
	npu_input_open(&input, spec, NPU_FLOAT_TYPES);
	if (!fits(norm, &input.array))
		npu_cli_fail("%s %s: shape is %s, but --mode %s of %s needs %s", option, spec,
			     npu_input_shape(&input).text, norm->options.mode,
			     npu_cli_shape(norm->x.rank, norm->x.dims).text,
			     npu_cli_shape(norm->param_rank, dims).text);
	param->saved = npu_input_load(&input, &norm->session, NPU_F32, false);
	param->used = (struct npu_tensor){ .size = sizeof(param->used), .dtype = NPU_F32,
					   .rank = norm->param_rank,
					   .buffer = param->saved.buffer };
	memcpy(param->used.dims, dims, norm->param_rank * sizeof(*dims));
	return &param->used;
}

static const struct npu_tensor *create_stat(struct norm_run *norm, const char *spec,
					    struct npu_tensor *tensor)
{
	struct npu_session *session = &norm->session;

	if (!spec)
		return NULL;
	*tensor = npu_session_tensor(session, spec, NPU_F32, 1, &norm->nr_stats);
	/* The norm of an empty tensor writes no statistics. They are undefined, so give NaN. */
	if (!npu_buffer_size(norm->x.buffer))
		npu_cli_check(npu_cmdbuf_fill(session->cmdbuf, tensor, NAN), spec);
	return tensor;
}

/* Batch inference computes no statistics. Derive the outputs from the running ones. */
static void derive_stats(struct norm_run *norm)
{
	struct npu_cmdbuf *cmdbuf = norm->session.cmdbuf;
	const char *spec = norm->options.inv_std_out;
	struct npu_elementwise step = {
		.size = sizeof(step),
		.func = NPU_ADD,
		.a = &norm->inv_std,
		.b = &norm->running_var.used,
		.out = &norm->inv_std,
	};

	norm->mean = norm->running_mean.used;
	if (!create_stat(norm, spec, &norm->inv_std))
		return;
	npu_cli_check(npu_cmdbuf_fill(cmdbuf, &norm->inv_std, norm->op.epsilon), spec);
	npu_cli_check(npu_cmdbuf_elementwise(cmdbuf, &step), spec);
	step.func = NPU_RSQRT;
	step.b = NULL;
	npu_cli_check(npu_cmdbuf_elementwise(cmdbuf, &step), spec);
}

static void run(char **argv)
{
	struct norm_run norm = {};
	struct npu_session *session = &norm.session;
	const struct norm_options *o = &norm.options;
	struct npu_norm *op = &norm.op;
	struct npu_input input;

	parse(&norm, argv);
	npu_input_open(&input, o->in, NPU_FLOAT_TYPES);
	if (op->mode == NPU_NORM_LAYER || op->mode == NPU_NORM_RMS)
		plan_trailing(&norm, &input);
	else
		plan_channels(&norm, &input);

	npu_session_open(session);
	norm.x = npu_input_load(&input, session, input.dtype, false);
	norm.y = npu_session_tensor(session, o->out, norm.x.dtype, norm.x.rank, norm.x.dims);
	op->x = &norm.x;
	op->y = &norm.y;
	op->scale = load_param(&norm, "--scale", o->scale, &norm.scale);
	op->bias = load_param(&norm, "--bias", o->bias, &norm.bias);
	op->running_mean = load_param(&norm, "--running-mean", o->running_mean, &norm.running_mean);
	op->running_var = load_param(&norm, "--running-var", o->running_var, &norm.running_var);
	if (op->mode == NPU_NORM_BATCH && !o->train) {
		derive_stats(&norm);
	} else {
		op->mean = create_stat(&norm, o->mean_out, &norm.mean);
		op->inv_std = create_stat(&norm, o->inv_std_out, &norm.inv_std);
		op->running_mean_out = op->running_mean;
		op->running_var_out = op->running_var;
	}
	npu_cli_check(npu_cmdbuf_norm(session->cmdbuf, op), o->in);

	npu_session_output(session, o->out, &norm.y);
	npu_session_output(session, o->mean_out, &norm.mean);
	npu_session_output(session, o->inv_std_out, &norm.inv_std);
	npu_session_output(session, o->running_mean_out, &norm.running_mean.saved);
	npu_session_output(session, o->running_var_out, &norm.running_var.saved);
	npu_session_run(session);
	npu_session_close(session);
}

const struct npu_cli_command npu_cli_norm = {
	.name = "norm",
	.summary = "Normalize a tensor",
	.usage = "IN -o OUT --mode layer|rms|batch|instance|group [OPTION...]",
	.help = "OUT = scale * (IN - mean) / sqrt(var + eps) + bias, in the type of IN. Batch,\n"
		"instance and group mode take IN as [N, C, ...]. Statistics are flat f32.\n"
		"\n"
		"  -o, --output OUT         FILE.npy (bf16 becomes f32) or FILE.safetensors:NAME\n"
		"  --axis A                 layer, rms: the first normalized axis (default: -1)\n"
		"  --groups G               group: a divisor of C\n"
		"  --eps E                  default: 1e-5\n"
		"  --scale FILE             of the normalized shape for layer and rms, else [C]\n"
		"  --bias FILE              likewise\n"
		"  --mean-out FILE          write the means (not for rms)\n"
		"  --inv-std-out FILE       write 1 / sqrt(var + eps)\n"
		"\n"
		"Batch mode:\n"
		"  --running-mean FILE      [C]; needed without --train, and used as the mean\n"
		"  --running-var FILE       likewise\n"
		"  --train                  compute the statistics, as the other modes always do\n"
		"  --factor X               this batch's weight in the update (default: 0.1)\n"
		"  --running-mean-out FILE  write the updated running mean\n"
		"  --running-var-out FILE   likewise, from the unbiased variance\n"
		"\n"
		"Examples:\n"
		"  npu norm x.npy --mode layer --scale model.safetensors:ln.weight -o y.npy\n"
		"  npu norm x.npy --mode group --groups 8 --mean-out mean.npy -o y.npy\n"
		"  npu norm x.npy --mode batch --train --running-mean m.npy --running-var v.npy \\\n"
		"           --running-mean-out m.npy --running-var-out v.npy -o y.npy\n",
	.run = run,
};
