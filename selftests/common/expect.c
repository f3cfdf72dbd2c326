// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Comparing a command's outputs with what its test expects. */

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/rig.h"

static void add_output(struct rig *rig, struct rig_output output)
{
	assert(rig->nr_outputs < RIG_OUTPUTS);
	if (output.tensor)
		rig->outputs[rig->nr_outputs++] = output;
}

void rig_expect(struct rig *rig, const char *name, const struct npu_tensor *t, const double *want,
		const double *slack)
{
	add_output(rig, (struct rig_output){ name, t, want, slack });
}

void rig_expect_exactly(struct rig *rig, const char *name, const struct npu_tensor *t,
			const exact_t *want)
{
	add_output(rig, (struct rig_output){ name, t, .exact = want });
}

static bool element_matches(const struct rig_output *output, uint64_t index, const void *element)
{
	double slack = output->slack ? output->slack[index] : 0;
	uint32_t dtype = output->tensor->dtype;

	if (output->exact ? number_is_exactly(dtype, element, output->exact[index]) :
			    number_is_near(dtype, element, output->want[index], slack))
		return true;
	fprintf(stderr, "# %s element %" PRIu64 " of %s is %.20Lg, not %.20Lg (slack %.3g)\n",
		npu_dtype_name(dtype), index, output->name, number_load_exact(dtype, element),
		output->exact ? output->exact[index] : output->want[index], slack);
	return false;
}

/* The payload of a NaN may differ between back ends, so it is left out. */
static void add_to_digest(struct rig *rig, uint32_t dtype, const void *element)
{
	struct rng mix = { 0 };

	if (dtype_is_integer(dtype) || !isnan(number_load(dtype, element)))
		memcpy(&mix.state, element, dtype_size(dtype));
	mix.state ^= rig->digest;
	rig->digest = rng_next(&mix);
}

static bool output_matches(struct rig *rig, const struct rig_output *output)
{
	const struct npu_tensor *t = output->tensor;
	uint64_t bytes = npu_buffer_size(t->buffer);
	const uint8_t *data = npu_buffer_data(t->buffer);
	/* The elements are set back to 0xff in this copy, which leaves any stray store. */
	uint8_t *rest = memcpy(rig_alloc(rig, bytes), data, bytes);

	for (uint64_t i = 0, count = tensor_count(t); i < count; i++) {
		const uint8_t *element = tensor_at(t, i);

		if (!element_matches(output, i, element))
			return false;
		add_to_digest(rig, t->dtype, element);
		memset(rest + (element - data), 0xff, dtype_size(t->dtype));
	}
	/* The padding of a tiled tensor is for its test to judge. */
	for (uint64_t i = t->layout == NPU_ND ? 0 : bytes - RIG_GUARD; i < bytes; i++) {
		if (rest[i] != 0xff) {
			fprintf(stderr, "# byte %" PRIu64 ", outside %s, was written\n", i,
				output->name);
			return false;
		}
	}
	return true;
}

bool rig_matches(struct rig *rig, const struct npu_tensor *t, const double *want,
		 const double *slack)
{
	return output_matches(rig, &(struct rig_output){ "the output", t, want, slack });
}

bool rig_check(struct rig *rig, int recorded)
{
	bool holds = !recorded && !rig_run(rig);

	/* A case that expects nothing could never fail. */
	assert(rig->nr_outputs);
	if (!holds)
		fprintf(stderr, "# %s\n", npu_error_message());
	for (uint32_t i = 0; holds && i < rig->nr_outputs; i++)
		holds = output_matches(rig, &rig->outputs[i]);
	rig->nr_outputs = 0;
	if (!holds)
		rig_print_tensors(rig);
	return holds;
}

void rig_print_digest(struct rig *rig, const char *name)
{
	dprintf(STDOUT_FILENO, "# digest %s %016" PRIx64 "\n", name, rig->digest);
}
