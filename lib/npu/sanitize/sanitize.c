// SPDX-License-Identifier: MIT
/*
 * The sanitizer's entrances: the hooks, the public calls, and the end of the process. Each takes the
 * lock and passes on to the file that does the work.
 *
 * A job is checked when it is submitted, and never by what it does when it runs, so timing changes
 * no verdict. footprint.c reads from a command's description which elements it touches, and region.c
 * turns them into an exact set of bytes. job.c holds each such access against those of the other
 * streams that timeline.c does not know to come before it, and against the bytes that written.c
 * knows to be written. allocation.c follows the life of the memory itself. Only two checks look at
 * data: pinned.c at the program's, and nan.c, through added commands, at the device's.
 */

#include <execinfo.h>
#include <stdio.h>
#include <unistd.h>

#include "allocation.h"
#include "job.h"
#include "nan.h"
#include "pinned.h"
#include "sanitize.h"
#include "setting.h"

#define EXIT_STATUS	66
#define KEPT_OBJECTS	1024

static __thread bool ignores_waits;

static void buffer_published(struct npu_buffer *buffer, bool imported)
{
	npu_sanitizer_lock();
	npu_allocation_add_buffer(buffer, imported);
	npu_sanitizer_unlock();
}

static void buffer_freeing(struct npu_buffer *buffer)
{
	if (!buffer->allocation)
		return;
	npu_sanitizer_lock();
	npu_allocation_remove_buffer(buffer);
	npu_sanitizer_unlock();
}

static void stream_created(struct npu_stream *stream)
{
	npu_sanitizer_lock();
	stream->timeline = npu_timeline_create(stream->device);
	npu_sanitizer_unlock();
}

static void stream_released(struct npu_stream *stream)
{
	if (!stream->timeline)
		return;
	npu_sanitizer_lock();
	npu_timeline_destroy(stream->timeline);
	npu_sanitizer_unlock();
}

/* The site of the stream's newest job, or NULL if the sanitizer has run out of memory. */
static struct npu_site *site_of_job(const struct npu_stream *stream)
{
	struct npu_site *site = stream->timeline ? npu_site_here() : NULL;

	if (site) {
		site->stream = stream->number;
		site->job = stream->nr_jobs;
	}
	return site;
}

static void job_submitted(struct npu_stream *stream, const struct npu_request *request)
{
	struct npu_site *site = site_of_job(stream);

	if (!site)
		return;
	site->outline = npu_outline_get(request->cmdbuf->outline);
	npu_sanitizer_lock();
	npu_job_check(stream->timeline, site, request);
	npu_sanitizer_unlock();
	if (request->cmdbuf->probed)
		npu_nan_watch(stream, request, site);
	npu_site_put(site);
}

static void piece_submitted(struct npu_stream *stream, const struct npu_piece *piece)
{
	struct npu_site *site = site_of_job(stream);

	if (!site)
		return;
	site->transfer = piece->upload ? "an upload" : "a download";
	npu_sanitizer_lock();
	npu_job_check_piece(stream->timeline, site, piece);
	npu_sanitizer_unlock();
	npu_site_put(site);
}

static void deliver(void *dst, const void *src, size_t size)
{
	const struct npu_allocation *allocation;
	bool pinned;

	npu_sanitizer_lock();
	allocation = npu_allocation_find(dst);
	pinned = allocation && allocation->pinned;
	if (pinned)
		npu_pinned_deliver(allocation->base + ((uintptr_t)dst - allocation->range.begin), dst,
				   src, size);
	npu_sanitizer_unlock();
	if (!pinned)
		memmove(dst, src, size);
}

static struct npu_clock *clock_now(struct npu_device *device, struct npu_stream *stream)
{
	struct npu_clock *clock;

	npu_sanitizer_lock();
	clock = npu_timeline_now(device, stream ? stream->timeline : NULL);
	npu_sanitizer_unlock();
	return clock;
}

static void clock_awaited(struct npu_stream *stream, const struct npu_clock *clock)
{
	if (!clock || ignores_waits)
		return;
	npu_sanitizer_lock();
	if (!stream)
		npu_timeline_close(clock);
	else if (stream->timeline)
		npu_timeline_follow(stream->timeline, clock);
	npu_sanitizer_unlock();
}

static const struct npu_hooks hooks = {
	.buffer_published = buffer_published,
	.buffer_freeing = buffer_freeing,
	.cmdbuf_finalizing = npu_nan_add_probes,
	.stream_created = stream_created,
	.stream_released = stream_released,
	.job_submitted = job_submitted,
	.piece_submitted = piece_submitted,
	.deliver = deliver,
	.clock_now = clock_now,
	.clock_awaited = clock_awaited,
};

int npu_sanitizer_attach(struct npu_device *device)
{
	int ret = npu_setting_load();
	void *frame;

	if (ret || !npu_sanitizer_checks)
		return ret;
	/* The first backtrace loads the unwinder, which is best done with no lock held. */
	backtrace(&frame, 1);
	device->hooks = &hooks;
	return 0;
}

uint64_t npu_sanitizer_count(void)
{
	u64 count;

	npu_sanitizer_lock();
	count = npu_sanitizer.nr_reports;
	npu_sanitizer_unlock();
	return count;
}

void npu_sanitizer_ignore_waits(uint32_t ignore)
{
	ignores_waits = ignore;
}

static bool is_freed(const void *pointer)
{
	const struct npu_allocation *allocation;
	bool freed;

	npu_sanitizer_lock();
	allocation = npu_allocation_find(pointer);
	freed = allocation && allocation->freed;
	npu_sanitizer_unlock();
	return freed;
}

/* Free the oldest of the destroyed objects, and keep @object in its place. */
static void keep_object(void *object)
{
	static void *kept[KEPT_OBJECTS];
	static u32 oldest;

	npu_sanitizer_lock();
	free(kept[oldest]);
	kept[oldest] = object;
	oldest = (oldest + 1) % KEPT_OBJECTS;
	npu_sanitizer_unlock();
}

uint32_t npu_sanitizer_note(uint32_t what, const void *pointer, uint64_t size)
{
	struct npu_site *site;
	bool kept = false;

	if (!npu_setting_was_on() || !pointer || (what == NPU_NOTE_USED && !is_freed(pointer)))
		return 0;
	if (what == NPU_NOTE_DESTROYED) {
		keep_object((void *)pointer);
		return 1;
	}
	site = npu_site_here();
	if (!site)
		return 0;
	npu_sanitizer_lock();
	if (what == NPU_NOTE_DEVICE_MEMORY)
		npu_allocation_claim_buffer((void *)pointer, size, site);
	else if (what == NPU_NOTE_PINNED_MEMORY)
		npu_allocation_add_pinned((void *)pointer, size, site);
	else if (what == NPU_NOTE_FREED)
		kept = npu_allocation_free((void *)pointer, site);
	else if (what == NPU_NOTE_USED)
		npu_allocation_check_use(pointer, site);
	npu_sanitizer_unlock();
	npu_site_put(site);
	return kept;
}

void npu_sanitizer_stale_handle(const char *kind)
{
	struct npu_site *site = kind && npu_setting_was_on() ? npu_site_here() : NULL;

	if (!site)
		return;
	npu_sanitizer_lock();
	if (npu_report_begin(NPU_CHECK_LIFETIME, site->trace.hash)) {
		npu_report_text("the handle of a destroyed %s is used\n", kind);
		npu_report_site("It is used by", site);
		npu_report_end("destroy the handle once, and only after its last use");
	}
	npu_sanitizer_unlock();
	npu_site_put(site);
}

static void conclude(int status, void *unused)
{
	u64 count;

	npu_sanitizer_lock();
	npu_allocation_report_leaks();
	count = npu_sanitizer.nr_reports;
	npu_sanitizer_unlock();
	if (!count)
		return;
	dprintf(STDERR_FILENO, "npu: sanitizer: %llu report%s\n", count, count == 1 ? "" : "s");
	/* glibc lets a handler exit again. It then runs the other handlers and flushes as usual. */
	if (!(status & UINT8_MAX))
		exit(EXIT_STATUS);
}

/*
 * A handler that is registered while the destructors run is called after the last of them, which
 * may still free device memory. Unlike a destructor, it is also told the exit status.
 */
static __attribute__((destructor)) void conclude_later(void)
{
	if (npu_sanitizer_checks || npu_sanitizer_count())
		on_exit(conclude, NULL);
}
