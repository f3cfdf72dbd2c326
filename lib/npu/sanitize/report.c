// SPDX-License-Identifier: MIT

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "frame.h"
#include "report.h"
#include "setting.h"

/* After this many different mistakes the sanitizer falls silent, so that its memory is bounded. */
#define MAX_SEEN 65536

/* The report that is being written. It has room for three backtraces with the longest names. */
static char text[32768];
static size_t length;
static enum npu_sanitizer_check current;

static u64 hash_string(u64 hash, const char *string)
{
	return npu_hash_add(hash, npu_hash_bytes(string, strlen(string)));
}

u64 npu_operator_key(const struct npu_touch *touch)
{
	const struct npu_site *site = touch->site;

	return hash_string(site->trace.hash, npu_outline_label(site->outline, touch->command));
}

u64 npu_touch_key(const struct npu_touch *touch)
{
	const struct npu_op *op = npu_outline_op(touch->site->outline, touch->command);

	return hash_string(hash_string(npu_operator_key(touch), touch->operand), op ? op->name : "");
}

static int compare_keys(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

bool npu_report_begin(enum npu_sanitizer_check check, u64 key)
{
	/* The tree holds the keys themselves in place of pointers. */
	const void *entry = (void *)(uintptr_t)npu_hash_add(key, check);

	if (!npu_sanitizer_wants(check) || npu_sanitizer.nr_seen == MAX_SEEN ||
	    tfind(entry, &npu_sanitizer.seen, compare_keys))
		return false;
	tsearch(entry, &npu_sanitizer.seen, compare_keys);
	npu_sanitizer.nr_seen++;
	current = check;
	length = 0;
	npu_report_text("npu: sanitizer: %s: ", npu_check_names[check]);
	return true;
}

void npu_report_text(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	length += vsnprintf(text + length, sizeof(text) - length, format, args);
	va_end(args);
	length = npu_min(length, sizeof(text) - 1);
}

void npu_report_command(const struct npu_site *site, u32 command)
{
	const struct npu_op *op = npu_outline_op(site->outline, command);
	const char *label = npu_outline_label(site->outline, op ? command : 0);

	npu_report_text("  Job %llu of stream %u", site->job, site->stream);
	if (site->transfer)
		npu_report_text(", %s", site->transfer);
	if (*label)
		npu_report_text(", \"%s\"", label);
	if (op)
		npu_report_text(", command %u (%s)", command, op->name);
}

/* Is it in libnpu, or in one of the libraries on top of it? */
static bool is_ours(const struct npu_caller *frame)
{
	return !strncmp(frame->file, "libnpu", strlen("libnpu"));
}

void npu_report_site(const char *heading, const struct npu_site *site)
{
	struct npu_caller frame;
	u32 first = 0;

	npu_report_text("  %s:\n", heading);
	/* Start with the function that the program has called. */
	for (; site && first + 1 < site->trace.nr_frames; first++) {
		npu_frame_find(site->trace.frames[first + 1], &frame);
		if (!is_ours(&frame))
			break;
	}
	for (u32 i = first; site && i < site->trace.nr_frames; i++) {
		npu_frame_find(site->trace.frames[i], &frame);
		npu_report_text("    %s (%s+%#llx)\n", *frame.function ? frame.function : "?",
				frame.file, (u64)frame.offset);
		if (!strcmp(frame.function, "main"))
			break;
	}
}

void npu_report_touch(const struct npu_touch *touch)
{
	const struct npu_region *region = &touch->region;

	npu_report_command(touch->site, touch->command);
	npu_report_text(", %s %s: %sbytes %llu to %llu", touch->written ? "writes" : "reads",
			touch->operand, touch->indexed ? "some of " : "", region->begin - touch->base,
			region->end - touch->base);
	if (region->nr_steps > 1)
		npu_report_text(", %llu in every %llu", region->steps[0].count,
				region->steps[1].stride);
	npu_report_text(".\n");
	npu_report_site("It was submitted by", touch->site);
}

void npu_report_end(const char *cure)
{
	size_t done = 0;

	npu_defer_cancel();
	if (npu_setting_suppresses(current, text))
		return;
	npu_report_text("  To cure it, %s.\n", cure);
	npu_sanitizer.nr_reports++;
	while (done < length) {
		ssize_t written = write(STDERR_FILENO, text + done, length - done);

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			break;
	}
}
