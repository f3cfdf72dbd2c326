// SPDX-License-Identifier: MIT
/*
 * Unwinding takes longer than a small job does, but a program submits from few places. So each
 * backtrace is remembered along with the words of the stack that hold its return addresses. If a later
 * call starts at the same depth and finds those words unchanged, it has come the same way.
 *
 * The words are found by searching the stack. A dead copy of a return address cannot be told from the
 * live one, so all copies are remembered. If the search fails, the backtrace is just not remembered.
 */

#include <execinfo.h>

#include "backtrace.h"

#define MAX_PATHS	128
#define MAX_MARKS	(2 * NPU_BACKTRACE_FRAMES)
#define MAX_WORDS	8192

/* The stack is read across frames, which a compiler's sanitizer would take for a mistake. */
#define READS_STACK __attribute__((no_sanitize("address", "thread")))

struct call_path {
	/* The innermost word, from which the marks count. NULL if the entry is unused. */
	void *const *start;
	u32 nr_marks;
	struct {
		u16 word;
		/* The word holds this frame's address. */
		u16 frame;
	} marks[MAX_MARKS];
	struct npu_backtrace trace;
};

static struct call_path paths[MAX_PATHS];
static u32 next_path;

/* How many words from @start on are known to lie in this thread's stack. */
static size_t readable_words(void *const *start)
{
	static __thread uintptr_t low, high;
	static __thread bool asked;
	pthread_attr_t attributes;

	if (!asked && !pthread_getattr_np(pthread_self(), &attributes)) {
		void *address;
		size_t size;

		pthread_attr_getstack(&attributes, &address, &size);
		pthread_attr_destroy(&attributes);
		low = (uintptr_t)address;
		high = low + size;
	}
	asked = true;
	/* A coroutine runs on a stack of its own. */
	if ((uintptr_t)start < low || (uintptr_t)start >= high)
		return 0;
	return npu_min((high - (uintptr_t)start) / sizeof(*start), MAX_WORDS);
}

static READS_STACK bool is_current(const struct call_path *path, size_t nr_words)
{
	for (u32 i = 0; i < path->nr_marks; i++)
		if (path->marks[i].word >= nr_words ||
		    path->start[path->marks[i].word] != path->trace.frames[path->marks[i].frame])
			return false;
	return true;
}

/* Find the marks of a path whose start and backtrace are set. */
static READS_STACK bool find_marks(struct call_path *path, size_t nr_words)
{
	const struct npu_backtrace *trace = &path->trace;
	/* The first frame is npu_backtrace_take() itself. An interceptor may add one before it. */
	u32 next = 1;

	while (next < trace->nr_frames && trace->frames[next] != path->start[1])
		next++;
	path->nr_marks = 0;
	for (u32 word = 0; word < nr_words && next < trace->nr_frames; word++) {
		u32 frame = 0;

		while (frame <= next && trace->frames[frame] != path->start[word])
			frame++;
		if (frame > next)
			continue;
		if (path->nr_marks == MAX_MARKS)
			return false;
		path->marks[path->nr_marks].word = word;
		path->marks[path->nr_marks++].frame = frame;
		next += trace->frames[next] == path->start[word];
	}
	return path->nr_marks && next == trace->nr_frames;
}

static bool recall(void *const *start, size_t nr_words, struct npu_backtrace *trace)
{
	for (const struct call_path *path = paths; path < paths + MAX_PATHS; path++) {
		if (path->start == start && is_current(path, nr_words)) {
			*trace = path->trace;
			return true;
		}
	}
	return false;
}

static void remember(void *const *start, size_t nr_words, const struct npu_backtrace *trace)
{
	struct call_path *path = &paths[next_path];

	path->start = start;
	path->trace = *trace;
	if (nr_words && find_marks(path, nr_words))
		next_path = (next_path + 1) % MAX_PATHS;
	else
		path->start = NULL;
}

__attribute__((noinline)) void npu_backtrace_take(struct npu_backtrace *trace)
{
	/* On x86-64 and arm64, this function's return address is the second word from here. */
	void *const *start = __builtin_frame_address(0);
	size_t nr_words;
	bool known;

	npu_defer_cancel();
	nr_words = readable_words(start);
	npu_sanitizer_lock();
	known = recall(start, nr_words, trace);
	npu_sanitizer_unlock();
	if (known)
		return;
	trace->nr_frames = backtrace(trace->frames, NPU_BACKTRACE_FRAMES);
	trace->hash = npu_hash_bytes(trace->frames, trace->nr_frames * sizeof(*trace->frames));
	npu_sanitizer_lock();
	remember(start, nr_words, trace);
	npu_sanitizer_unlock();
}
