// SPDX-License-Identifier: MIT
/*
 * An indexed operand touches some bytes of its region, but which ones is not known at the submit.
 * It is reported only for what holds whichever they are, and it counts as writing all of them.
 */

#include "allocation.h"
#include "footprint.h"
#include "job.h"

struct job_check {
	struct npu_timeline *timeline;
	const struct npu_slot_binding *bindings;
	/* The access at hand. */
	struct npu_touch touch;
	/* One missing wait makes many commands of a job race. Only the first is reported. */
	bool has_raced;
};

static bool collides(struct npu_open_access *access, const void *context)
{
	const struct npu_touch *a = &access->touch, *b = context;

	if (a->indexed)
		return !b->indexed && npu_region_covers(&b->region, &a->region);
	if (b->indexed)
		return npu_region_covers(&a->region, &b->region);
	return npu_region_meets(&a->region, &b->region);
}

static void check_race(struct job_check *job, const struct npu_allocation *allocation)
{
	const struct npu_touch *touch = &job->touch;
	const struct npu_access_query query = {
		.begin = touch->region.begin,
		.end = touch->region.end,
		.writes_only = !touch->written,
		.unordered_with = job->timeline,
		.matches = collides,
		.context = touch,
	};
	const struct npu_open_access *earlier = npu_timeline_find(&query);

	if (!earlier)
		return;
	job->has_raced = true;
	/* The sum is the same whichever of the two is submitted first. */
	if (!npu_report_begin(NPU_CHECK_RACE, npu_touch_key(&earlier->touch) + npu_touch_key(touch)))
		return;
	npu_report_text("nothing orders two accesses to ");
	npu_allocation_describe(allocation);
	npu_report_text("\n");
	npu_report_touch(&earlier->touch);
	npu_report_touch(touch);
	npu_report_end("record an event behind the first job and make the second job's stream wait for it, or wait for the first job before submitting the second");
}

/* One operator may touch an allocation many times, which is still one mistake. */
static u64 key_of_use(const struct npu_touch *touch, const struct npu_allocation *allocation)
{
	return npu_hash_add(npu_operator_key(touch), allocation->allocated->trace.hash);
}

static void check_written(const struct npu_touch *touch, const struct npu_allocation *allocation)
{
	u64 address;

	if (touch->indexed && npu_written_find(allocation->written, &touch->region, true, &address))
		return;
	if (!npu_written_find(allocation->written, &touch->region, false, &address) ||
	    !npu_report_begin(NPU_CHECK_UNWRITTEN, key_of_use(touch, allocation)))
		return;
	npu_report_text("byte %llu of ", address - allocation->base);
	npu_allocation_describe(allocation);
	npu_report_text(" is read, but nothing has written it\n");
	npu_report_touch(touch);
	npu_report_site("The memory was allocated by", allocation->allocated);
	npu_report_end("fill the memory or copy to it first; hardware does not zero it");
}

static void check_slack(const struct npu_touch *touch, const struct npu_allocation *allocation)
{
	u64 end = touch->region.end - allocation->base;

	if (end <= allocation->size ||
	    !npu_report_begin(NPU_CHECK_LIFETIME, key_of_use(touch, allocation)))
		return;
	npu_report_text("an access reaches %llu bytes into the slack behind ", end - allocation->size);
	npu_allocation_describe(allocation);
	npu_report_text("\n");
	npu_report_touch(touch);
	npu_report_site("The memory was allocated by", allocation->allocated);
	npu_report_end("allocate all the bytes that the access spans");
}

/* Check and remember the access at hand, whose region, command and operand are set. */
static void check_touch(struct job_check *job, const struct npu_allocation *allocation,
			const void *pinned)
{
	struct npu_touch *touch = &job->touch;

	touch->base = allocation->base;
	if (!job->has_raced && npu_sanitizer_wants(NPU_CHECK_RACE))
		check_race(job, allocation);
	if (allocation->written && touch->written)
		npu_written_mark(allocation->written, &touch->region);
	else if (allocation->written)
		check_written(touch, allocation);
	check_slack(touch, allocation);
	npu_timeline_add(job->timeline, touch, pinned);
}

/* NULL for inline bytes and for the library's own buffers. */
static const struct npu_allocation *allocation_of(const struct npu_slot_binding *binding)
{
	return binding->buffer ? binding->buffer->allocation : NULL;
}

static void check_operand(struct job_check *job, const struct npu_cmd_header *command,
			  const struct npu_field *field)
{
	const struct npu_allocation *allocation;
	struct npu_cmd_tensor tensor;

	if (!npu_footprint_get(command, field, &tensor) || tensor.slot == NPU_WORKSPACE_SLOT)
		return;
	allocation = allocation_of(&job->bindings[tensor.slot]);
	if (!allocation)
		return;
	npu_region_of_tensor(&job->touch.region,
			     allocation->base + job->bindings[tensor.slot].offset, &tensor);
	job->touch.operand = field->name;
	job->touch.indexed = field->indexed;
	check_touch(job, allocation, NULL);
}

/* The inputs come first, since an output may be one of them. */
static void check_command(struct job_check *job, const struct npu_cmd_header *command)
{
	const struct npu_op *op = npu_op_find(command->opcode);
	const struct npu_field *field, *end = op->fields + op->nr_fields;

	job->touch.written = false;
	for (field = op->fields; field < end; field++)
		if (npu_field_read(field, command) &&
		    !(field->indexed && npu_field_written(field, command)))
			check_operand(job, command, field);
	job->touch.written = true;
	for (field = op->fields; field < end; field++)
		if (npu_field_written(field, command))
			check_operand(job, command, field);
}

/* Check an access of the whole job to @size bytes at @offset. @allocation may be NULL. */
static void check_range(struct job_check *job, const struct npu_allocation *allocation, u64 offset,
			u64 size, const char *name, bool written)
{
	if (!allocation || !size)
		return;
	npu_region_of_range(&job->touch.region, allocation->base + offset, size);
	job->touch.command = NPU_NONE;
	job->touch.operand = name;
	job->touch.written = written;
	job->touch.indexed = false;
	check_touch(job, allocation, allocation->pinned ? (u8 *)allocation->pointer + offset : NULL);
}

void npu_job_check(struct npu_timeline *timeline, struct npu_site *site,
		   const struct npu_request *request)
{
	const struct npu_slot_binding *workspace = &request->bindings[NPU_WORKSPACE_SLOT];
	struct job_check job = { .timeline = timeline, .bindings = request->bindings,
				 .touch.site = site };
	const struct npu_cmdbuf *cmdbuf = request->cmdbuf;
	const struct npu_cmd_header *command = (const void *)cmdbuf->commands.items;

	npu_timeline_tick(timeline);
	for (u32 i = 0; i < cmdbuf->nr_commands; i++, command = npu_command_next(command)) {
		job.touch.command = i;
		if (!npu_footprint_is_empty(command))
			check_command(&job, command);
	}
	/* Where the virtual tensors lie is the library's business, so the job owns all of it. */
	check_range(&job, allocation_of(workspace), workspace->offset,
		    cmdbuf->needs.items[NPU_WORKSPACE_SLOT].bytes, "its workspace", true);
}

void npu_job_check_piece(struct npu_timeline *timeline, struct npu_site *site,
			 const struct npu_piece *piece)
{
	static const char *const names[] = { "its source", "its destination" };
	const struct npu_allocation *host = npu_allocation_find(piece->memory);
	struct job_check job = { .timeline = timeline, .touch.site = site };
	u64 begin = (uintptr_t)piece->memory;

	npu_timeline_tick(timeline);
	/* In pieces, a transfer would never cover an indexed operand. */
	check_range(&job, piece->buffer->allocation, piece->offset, piece->whole_size,
		    names[piece->upload], piece->upload);
	if (host && host->pinned && !host->freed && begin + piece->size <= host->range.end)
		check_range(&job, host, begin - host->range.begin, piece->size,
			    names[!piece->upload], !piece->upload);
}
