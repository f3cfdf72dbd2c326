// SPDX-License-Identifier: MIT
/*
 * Only the device sees what an operand holds while its command runs. So each float input gets a
 * "probe" before its command, and each float output one behind it. A probe is a command that takes
 * the operand's maximum, which is NaN if any element is. The results follow the trace's timestamps
 * in their slot, and are read when a wait has seen the job end.
 */

#include "footprint.h"
#include "nan.h"
#include "npu/cmdbuf/trace_stamps.h"
#include "npu/stream/pending.h"
#include "report.h"

struct npu_probe {
	/* Of its result in the slot. */
	u32 offset;
	u32 command;
	const char *operand;
	bool output;
};

/* The program with probes, while it is being made. */
struct probed_program {
	NPU_ARRAY(u8) commands;
	NPU_ARRAY(u32) origins;
	NPU_ARRAY(struct npu_probe) probes;
	struct npu_cmdbuf *cmdbuf;
	u32 slot_bytes;
	u32 scratch_size;
	u64 work;
	/* -ENOMEM, or the refusal of a device that is too old for the probes. */
	int error;
};

struct probed_job {
	struct npu_pending pending;
	struct npu_site *site;
};

static bool is_nan(u32 dtype, u64 bits)
{
	switch (dtype) {
	case NPU_DTYPE_F16:
		return (bits & INT16_MAX) > 0x7c00;
	case NPU_DTYPE_BF16:
		return (bits & INT16_MAX) > 0x7f80;
	case NPU_DTYPE_F32:
		return (bits & INT32_MAX) > 0x7f800000;
	default:
		return false;
	}
}

/* Could the field bring in a NaN that no probe sees: as a constant, or in an f64? */
static bool may_hide_nan(const struct npu_cmd_header *command, const struct npu_field *field)
{
	const struct npu_cmd_tensor *related = npu_field_at(command, field->related);
	const struct npu_cmd_scalar *scalar = npu_field_at(command, field->offset);
	struct npu_cmd_tensor tensor;

	if (field->kind == NPU_FIELD_ELEMENT)
		return is_nan(related->dtype, npu_field_number(field, command));
	if (field->kind == NPU_FIELD_SCALAR && scalar->kind == NPU_SCALAR_IMMEDIATE)
		return is_nan(NPU_DTYPE_F32, scalar->value);
	return field->kind == NPU_FIELD_TENSOR && npu_footprint_get(command, field, &tensor) &&
	       tensor.dtype == NPU_DTYPE_F64;
}

static bool needs_probes(const struct npu_cmd_header *command)
{
	const struct npu_op *op = npu_op_find(command->opcode);
	struct npu_cmd_tensor tensor;
	bool writes_floats = false;

	for (const struct npu_field *field = op->fields; field < op->fields + op->nr_fields; field++) {
		if (may_hide_nan(command, field))
			return false;
		if (npu_field_written(field, command) && npu_footprint_get(command, field, &tensor))
			writes_floats |= npu_element_is_float(tensor.dtype);
	}
	return writes_floats;
}

/* Append a command that belongs to command @origin of the program without probes. */
static void append(struct probed_program *program, const struct npu_cmd_header *command, u32 origin)
{
	if (!npu_array_reserve(&program->commands, command->size) ||
	    !npu_array_reserve(&program->origins, 1)) {
		program->error = -ENOMEM;
		return;
	}
	memcpy(program->commands.items + program->commands.count, command, command->size);
	program->commands.count += command->size;
	program->origins.items[program->origins.count++] = origin;
}

/* Complete a probe whose x is set, so that it looks at each element once and writes to @offset. */
static void shape_probe(struct npu_cmd_reduce *reduce, u32 offset)
{
	struct npu_cmd_tensor *x = &reduce->x;

	if (x->layout != NPU_LAYOUT_ND) {
		x->dims[x->rank - 1] = npu_operand_block(x);
		x->dims[x->rank - 2] = 1;
		x->strides[x->rank - 1] = 1;
		x->layout = NPU_LAYOUT_ND;
	}
	npu_tensor_raise(x, 1);
	reduce->header = (struct npu_cmd_header){ NPU_OP_REDUCE, sizeof(*reduce) };
	reduce->kind = NPU_CMD_REDUCE_MAX;
	reduce->axes = (1U << x->rank) - 1;
	reduce->out = (struct npu_cmd_tensor){ .slot = NPU_TRACE_SLOT, .dtype = NPU_DTYPE_F32,
					       .rank = x->rank, .offset = offset };
	for (u32 i = 0; i < x->rank; i++) {
		if (!x->strides[i])
			x->dims[i] = 1;
		reduce->out.dims[i] = 1;
	}
}

static int measure(struct probed_program *program, const struct npu_cmd_header *command)
{
	struct npu_command_needs needs;
	struct npu_refusal why = {};
	int ret = npu_command_check(command, program->cmdbuf->device->cmdset, &needs, &why);

	if (ret)
		return ret;
	program->work += needs.work;
	program->scratch_size = npu_max(program->scratch_size, needs.scratch_size);
	return 0;
}

static void append_probes(struct probed_program *program, const struct npu_cmd_header *command,
			  u32 origin, bool outputs)
{
	const struct npu_op *op = npu_op_find(command->opcode);

	for (const struct npu_field *field = op->fields; field < op->fields + op->nr_fields; field++) {
		/* An indexed output keeps its other elements, so it is an input too. */
		bool wanted = outputs ? npu_field_written(field, command) :
					npu_field_read(field, command) || field->indexed;
		struct npu_cmd_reduce reduce;

		if (program->error || !wanted || !npu_footprint_get(command, field, &reduce.x) ||
		    !npu_element_is_float(reduce.x.dtype))
			continue;
		shape_probe(&reduce, program->slot_bytes);
		program->error = npu_array_reserve(&program->probes, 1) ?
					 measure(program, &reduce.header) : -ENOMEM;
		if (program->error)
			return;
		program->probes.items[program->probes.count++] = (struct npu_probe){
			.offset = program->slot_bytes,
			.command = program->cmdbuf->traced ? npu_trace_command_index(origin) : origin,
			.operand = field->name,
			.output = outputs,
		};
		program->slot_bytes += sizeof(float);
		append(program, &reduce.header, origin);
	}
}

static void install(struct npu_cmdbuf *cmdbuf, const struct probed_program *program)
{
	cmdbuf->probed = program->commands.items;
	cmdbuf->probes = program->probes.items;
	cmdbuf->nr_probes = program->probes.count;
	cmdbuf->outline->origins = program->origins.items;
	cmdbuf->outline->nr_origins = program->origins.count;
	cmdbuf->program.commands = cmdbuf->probed;
	cmdbuf->program.size = program->commands.count;
	cmdbuf->program.nr_commands = program->origins.count;
	cmdbuf->program.scratch_size = program->scratch_size;
	cmdbuf->needs.items[NPU_TRACE_SLOT] =
		(struct npu_slot_needs){ program->slot_bytes, sizeof(u64), true };
}

bool npu_nan_add_probes(struct npu_cmdbuf *cmdbuf)
{
	const struct npu_device_info *info = &cmdbuf->device->info;
	const struct npu_cmd_header *command = cmdbuf->program.commands;
	struct probed_program program = {
		.cmdbuf = cmdbuf,
		.slot_bytes = cmdbuf->needs.items[NPU_TRACE_SLOT].bytes,
		.scratch_size = cmdbuf->program.scratch_size,
		/* The timestamps of a trace count too. */
		.work = cmdbuf->program.work + cmdbuf->program.nr_commands,
	};

	/* An earlier finalize may have got this far. */
	free(cmdbuf->probed);
	free(cmdbuf->probes);
	cmdbuf->probed = NULL;
	cmdbuf->probes = NULL;
	if (!npu_sanitizer_wants(NPU_CHECK_NAN))
		return true;
	for (u32 i = 0; i < cmdbuf->program.nr_commands; i++, command = npu_command_next(command)) {
		bool probed = needs_probes(command);

		if (probed)
			append_probes(&program, command, i, false);
		append(&program, command, i);
		if (probed)
			append_probes(&program, command, i, true);
	}
	/* The check must not make a command buffer fail, so one near a limit goes without. */
	if (!program.error && program.probes.count && program.work <= info->max_work &&
	    program.commands.count <= info->max_cmdbuf_size) {
		install(cmdbuf, &program);
		return true;
	}
	free(program.commands.items);
	free(program.origins.items);
	free(program.probes.items);
	return program.error != -ENOMEM;
}

/* The first output with a NaN whose command has none in its inputs, or NULL. */
static const struct npu_probe *find_source(const struct npu_cmdbuf *cmdbuf, const u8 *results)
{
	u32 excused = NPU_NONE;

	for (u32 i = 0; i < cmdbuf->nr_probes; i++) {
		const struct npu_probe *probe = &cmdbuf->probes[i];
		u32 bits;

		memcpy(&bits, results + probe->offset, sizeof(bits));
		if (!is_nan(NPU_DTYPE_F32, bits) || probe->command == excused)
			continue;
		if (probe->output)
			return probe;
		excused = probe->command;
	}
	return NULL;
}

static void report(struct npu_site *site, const struct npu_probe *probe)
{
	const struct npu_touch touch = { .site = site, .command = probe->command,
					 .operand = probe->operand };

	npu_sanitizer_lock();
	if (npu_report_begin(NPU_CHECK_NAN, npu_touch_key(&touch))) {
		npu_report_text("a command makes a NaN from inputs that have none\n");
		npu_report_command(site, probe->command);
		npu_report_text(", writes it to %s.\n", probe->operand);
		npu_report_site("It was submitted by", site);
		npu_report_end("look in its inputs for an infinity, or for a value outside the function's domain");
	}
	npu_sanitizer_unlock();
}

static void read_probes(const struct npu_pending *pending, bool succeeded)
{
	struct npu_site *site = ((const struct probed_job *)pending)->site;
	struct npu_cmdbuf *cmdbuf = pending->target;
	const struct npu_probe *source = succeeded ? find_source(cmdbuf, pending->data) : NULL;

	if (source)
		report(site, source);
	npu_site_put(site);
	npu_cmdbuf_put(cmdbuf);
}

void npu_nan_watch(struct npu_stream *stream, const struct npu_request *request,
		   struct npu_site *site)
{
	struct probed_job *job = npu_sanitizer_alloc(sizeof(*job));

	if (!job)
		return;
	job->site = npu_site_get(site);
	job->pending.finish = read_probes;
	job->pending.target = request->cmdbuf;
	npu_ref_get(&request->cmdbuf->refs);
	npu_pending_add(stream, &job->pending, &request->bindings[NPU_TRACE_SLOT]);
}
