// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Random programs and views, against oracles that list every byte and follow every edge. Each job
 * has a label of its own, so that no report is held back as a repetition.
 */

#include "reports.h"

#include <pthread.h>
#include <semaphore.h>

#include "common/test.h"

#define MUST(call) ((call) ? abort() : (void)0)
#define NEW(type, ...) (&(struct type){ .size = sizeof(struct type), __VA_ARGS__ })

#define BYTES		16384
#define STREAMS		4
#define EVENTS		3
#define THREADS		3
#define MAX_STEPS	128

enum step_kind {
	/* These three access memory. */
	FILL,
	COPY,
	UPLOAD,
	RECORD,
	/* The rest are the edges. */
	STREAM_WAITS,
	SYNC_EVENT,
	SYNC_STREAM,
	SYNC_DEVICE,
};

struct step {
	enum step_kind kind;
	uint32_t thread, stream, event;
	struct npu_tensor src, dst;
	/* An edge that has been taken out. */
	bool removed;
	/* Whether the sanitizer has reported it. */
	bool reported;
};

static struct rng rng;
static struct npu_device *device;
static struct npu_buffer *buffers[2];
static struct npu_stream *streams[STREAMS];
static struct npu_event *events[EVENTS];
static struct step steps[MAX_STEPS];
static uint32_t nr_steps;

static uint32_t below(uint32_t limit)
{
	return rng_range(&rng, 0, limit - 1);
}

static void open_all(const char *checks, uint64_t seed)
{
	rng.state = seed + strtoull(getenv("NPU_TEST_SEED") ?: "0", NULL, 10);
	sanitize(checks);
	MUST(npu_device_open(NULL, &device));
	for (int i = 0; i < 2; i++)
		MUST(npu_buffer_create(device, BYTES, 0, &buffers[i]));
	for (int i = 0; i < STREAMS; i++)
		MUST(npu_stream_create(device, 0, &streams[i]));
}

/* ---- Views ---- */

static void random_dims(struct npu_tensor *view, uint32_t longest)
{
	static const uint32_t types[] = { NPU_U8, NPU_U16, NPU_U32 };

	*view = *NEW(npu_tensor, NPU_TENSOR_STRIDED, types[below(3)], .rank = below(5));
	for (uint32_t i = 0; i < view->rank; i++)
		view->dims[i] = 1 + below(longest);
}

/* Place a view within @room bytes. Only an input may overlap itself. False if it does not fit. */
static bool place(struct npu_tensor *view, struct npu_buffer *buffer, bool input, uint32_t room)
{
	uint64_t size = npu_dtype_size(view->dtype), span = 1, first = below(4), bytes;

	for (uint32_t n = 0; n < view->rank; n++) {
		uint32_t i = (first + n) % view->rank;

		view->strides[i] = input && below(2) ? below(24) : span + below(2) * below(12);
		span += (view->dims[i] - 1) * view->strides[i];
	}
	MUST(npu_tensor_bytes(view, &bytes));
	if (bytes > room)
		return false;
	view->buffer = buffer;
	view->offset = below((room - bytes) / size + 1) * size;
	return true;
}

static void random_output(struct npu_tensor *dst, struct npu_buffer *buffer, uint32_t longest,
			  uint32_t room)
{
	do
		random_dims(dst, longest);
	while (!place(dst, buffer, false, room));
}

/* A copy from buffers[@from] to the other buffer. */
static void random_copy(struct step *step, uint32_t from, uint32_t longest, uint32_t room)
{
	step->kind = COPY;
	do {
		random_output(&step->dst, buffers[!from], longest, room);
		step->src = step->dst;
	} while (!place(&step->src, buffers[from], true, room));
}

/* Count the bytes of @view whose entry in @bytes is @value. With @write, then give them that value. */
static uint32_t visit_bytes(const struct npu_tensor *view, bool *bytes, bool value, bool write)
{
	uint64_t size = npu_dtype_size(view->dtype), elements = 1;
	uint32_t found = 0;

	for (uint32_t i = 0; i < view->rank; i++)
		elements *= view->dims[i];
	for (uint64_t element = 0; element < elements; element++) {
		uint64_t at = view->offset, rest = element;

		for (uint32_t i = 0; i < view->rank; rest /= view->dims[i++])
			at += rest % view->dims[i] * view->strides[i] * size;
		for (uint64_t byte = at; byte < at + size; byte++) {
			found += bytes[byte] == value;
			if (write)
				bytes[byte] = value;
		}
	}
	return found;
}

static void set_bytes(const struct npu_tensor *view, bool *bytes, bool value)
{
	visit_bytes(view, bytes, value, true);
}

static bool has_byte(const struct npu_tensor *view, bool *bytes, bool value)
{
	return visit_bytes(view, bytes, value, false);
}

static bool share_a_byte(const struct npu_tensor *a, const struct npu_tensor *b)
{
	static bool bytes[BYTES];
	bool shared;

	if (!a->buffer || a->buffer != b->buffer)
		return false;
	set_bytes(a, bytes, true);
	shared = has_byte(b, bytes, true);
	set_bytes(a, bytes, false);
	return shared;
}

/* ---- Running ---- */

static void submit(const struct step *step)
{
	static uint32_t nr_jobs;
	struct npu_cmdbuf *cmdbuf;
	char label[16];

	snprintf(label, sizeof(label), "%u", nr_jobs++);
	MUST(npu_cmdbuf_create(device, 0, &cmdbuf) || npu_cmdbuf_set_label(cmdbuf, label));
	MUST(step->kind == FILL ? npu_cmdbuf_fill(cmdbuf, &step->dst, 1) :
				  npu_cmdbuf_copy(cmdbuf, &step->src, &step->dst));
	MUST(npu_cmdbuf_finalize(cmdbuf) || npu_stream_submit(streams[step->stream], cmdbuf));
	npu_cmdbuf_release(cmdbuf);
}

static void run_step(struct step *step)
{
	static const char zeros[BYTES];
	struct npu_stream *stream = streams[step->stream];
	struct npu_event *event = events[step->event];
	uint64_t before = npu_sanitizer_count();

	if (step->kind == FILL || step->kind == COPY)
		submit(step);
	else if (step->kind == UPLOAD)
		MUST(npu_stream_upload(stream, step->dst.buffer, step->dst.offset, zeros,
				       step->dst.dims[0]));
	else if (step->kind == RECORD)
		MUST(npu_event_record(event, stream));
	else if (step->kind == STREAM_WAITS)
		MUST(npu_stream_wait_event(stream, event));
	else if (step->kind == SYNC_EVENT)
		MUST(npu_event_wait(event, NPU_FOREVER));
	else
		MUST(step->kind == SYNC_STREAM ? npu_stream_sync(stream) : npu_device_sync(device));
	step->reported = npu_sanitizer_count() != before;
}

/* The threads take turns, through locks that the sanitizer cannot see. */
static sem_t turns[THREADS], done;
static struct step *current;

static void *serve(void *turn)
{
	while (!sem_wait(turn) && current) {
		run_step(current);
		sem_post(&done);
	}
	return NULL;
}

static void run_program(void)
{
	for (int i = 0; i < EVENTS; i++)
		MUST(npu_event_create(device, i ? NPU_EVENT_NO_TIMING : 0, &events[i]));
	for (current = steps; current < steps + nr_steps; current++) {
		if (current->removed)
			continue;
		sem_post(&turns[current->thread]);
		sem_wait(&done);
	}
	MUST(npu_device_sync(device));
	for (int i = 0; i < EVENTS; i++)
		npu_event_release(events[i]);
}

/* ---- The oracle ---- */

static bool is_on_stream(const struct step *step)
{
	return step->kind <= STREAM_WAITS;
}

/* Is there an edge from step @from to the later step @to? */
static bool has_edge(uint32_t from, uint32_t to)
{
	const struct step *a = &steps[from], *b = &steps[to];

	if (a->removed || b->removed)
		return false;
	/* What the program has waited for comes before all that it does afterwards. */
	if (!is_on_stream(a) || b->kind == SYNC_DEVICE)
		return true;
	if (b->kind != SYNC_EVENT && a->stream == b->stream)
		return true;
	if (a->kind != RECORD || (b->kind != STREAM_WAITS && b->kind != SYNC_EVENT) ||
	    a->event != b->event)
		return false;
	for (uint32_t i = from + 1; i < to; i++)
		if (steps[i].kind == RECORD && steps[i].event == a->event)
			return false;
	return true;
}

/* An earlier step that races with step @last, or NULL. */
static const struct step *find_rival(uint32_t last)
{
	const struct step *b = &steps[last];
	bool ordered[MAX_STEPS] = {};

	ordered[last] = true;
	for (uint32_t from = last; from--;) {
		const struct step *a = &steps[from];

		for (uint32_t to = from + 1; to <= last; to++)
			ordered[from] |= ordered[to] && has_edge(from, to);
		if (!ordered[from] && (share_a_byte(&a->dst, &b->dst) ||
				       share_a_byte(&a->src, &b->dst) || share_a_byte(&a->dst, &b->src)))
			return a;
	}
	return NULL;
}

/* ---- Making programs ---- */

static struct step *add_step(enum step_kind kind, uint32_t stream, uint32_t event)
{
	steps[nr_steps] = (struct step){ kind, below(THREADS), stream, event };
	return &steps[nr_steps++];
}

/* Order the next job of stream @later after all of stream @earlier, perhaps by way of a third. */
static void add_order(uint32_t earlier, uint32_t later)
{
	uint32_t way = below(10), event = below(EVENTS);

	if (way < 8)
		add_step(RECORD, earlier, event);
	if (way < 6)
		add_step(STREAM_WAITS, way < 4 ? later : below(STREAMS), event);
	else
		add_step(way < 8 ? SYNC_EVENT : way < 9 ? SYNC_STREAM : SYNC_DEVICE, earlier, event);
}

static void random_job(struct step *job, bool upload)
{
	const uint32_t room = 160;

	*job = (struct step){ FILL, below(THREADS), below(STREAMS) };
	if (upload) {
		job->kind = UPLOAD;
		job->dst = *NEW(npu_tensor, .dtype = NPU_U8, .rank = 1, .dims = { 1 + below(20) },
				.strides = { 1 }, .offset = below(room), .buffer = buffers[0]);
	} else if (below(2)) {
		random_copy(job, below(2), 3, room);
	} else {
		random_output(&job->dst, buffers[below(2)], 3, room);
	}
}

/* Make a program without a race. An upload has no label, so there is only one. */
static void make_program(void)
{
	uint32_t upload = below(16);

	nr_steps = 0;
	for (uint32_t n = 0; n < 16; n++) {
		const struct step *rival;
		struct step job;

		if (!below(4))
			add_step(below(2) ? RECORD : STREAM_WAITS, below(STREAMS), below(EVENTS));
		random_job(&job, n == upload);
		do {
			if (nr_steps + 4 > MAX_STEPS)
				return;
			steps[nr_steps] = job;
			rival = find_rival(nr_steps);
			if (rival)
				add_order(rival->stream, job.stream);
		} while (rival);
		nr_steps++;
	}
}

/* Run the program, compare the verdict on each step, and return whether there is a race. */
static bool check_program(struct __test_metadata *_metadata)
{
	bool any = false;

	run_program();
	new_reports();
	for (uint32_t i = 0; i < nr_steps; i++) {
		bool races = find_rival(i);

		ASSERT_EQ(races, steps[i].reported) TH_LOG("step %u:\n%s", i, report);
		any |= races;
	}
	return any;
}

TEST(a_program_is_reported_exactly_where_an_edge_is_missing)
{
	uint32_t needed = 0, spare = 0;
	pthread_t threads[THREADS];

	open_all("race", SEED_FROM_NAME);
	sem_init(&done, 0, 0);
	for (int i = 0; i < THREADS; i++)
		MUST(sem_init(&turns[i], 0, 0) || pthread_create(&threads[i], NULL, serve, &turns[i]));
	for (int n = 0; n < 40; n++) {
		make_program();
		ASSERT_FALSE(check_program(_metadata));
		for (struct step *edge = steps; edge < steps + nr_steps; edge++) {
			if (edge->kind < STREAM_WAITS)
				continue;
			edge->removed = true;
			++*(check_program(_metadata) ? &needed : &spare);
			edge->removed = false;
		}
	}
	current = NULL;
	for (int i = 0; i < THREADS; i++)
		MUST(sem_post(&turns[i]) || pthread_join(threads[i], NULL));
	TH_LOG("%u edges were needed, and %u were spare", needed, spare);
	EXPECT_GT(needed, 50);
	EXPECT_GT(spare, 50);
}

static bool spans_overlap(const struct npu_tensor *a, const struct npu_tensor *b)
{
	uint64_t a_bytes, b_bytes;

	MUST(npu_tensor_bytes(a, &a_bytes) || npu_tensor_bytes(b, &b_bytes));
	return a->offset < b->offset + b_bytes && b->offset < a->offset + a_bytes;
}

TEST(two_views_race_exactly_if_they_share_a_byte)
{
	uint32_t shared = 0, interleaved = 0;

	open_all("race", SEED_FROM_NAME);
	for (int n = 0; n < 5000; n++) {
		struct step write = { FILL, .stream = 0 }, read = { .stream = 1 };
		uint32_t room = 64 << below(5);

		random_output(&write.dst, buffers[0], 5, room);
		random_copy(&read, 0, 5, room);
		run_step(&write);
		run_step(&read);
		MUST(npu_device_sync(device));
		new_reports();
		ASSERT_EQ(share_a_byte(&write.dst, &read.src), read.reported)
			TH_LOG("case %d:\n%s", n, report);
		shared += read.reported;
		interleaved += !read.reported && spans_overlap(&write.dst, &read.src);
	}
	TH_LOG("%u pairs shared a byte, and %u were interleaved", shared, interleaved);
	EXPECT_GT(shared, 300);
	EXPECT_GT(interleaved, 300);
}

static void random_range(struct npu_tensor *view, struct npu_buffer *buffer)
{
	uint32_t size = 1 + below(BYTES / 2);

	*view = *NEW(npu_tensor, .dtype = NPU_U8, .rank = 1, .dims = { size }, .strides = { 1 },
		     .offset = below(BYTES - size + 1), .buffer = buffer);
}

TEST(a_read_is_reported_exactly_if_a_byte_of_it_is_unwritten)
{
	uint32_t verdicts[2] = {};

	open_all("unwritten", SEED_FROM_NAME);
	for (int n = 0; n < 60; n++) {
		bool written[BYTES] = {};
		struct step step;

		npu_buffer_release(buffers[0]);
		MUST(npu_buffer_create(device, BYTES, 0, &buffers[0]));
		npu_sanitizer_note(NPU_NOTE_DEVICE_MEMORY, npu_buffer_data(buffers[0]), BYTES);
		for (int round = 0; round < 30; round++) {
			step = (struct step){ FILL };
			if (below(5))
				random_output(&step.dst, buffers[0], 12, BYTES);
			else
				random_range(&step.dst, buffers[0]);
			run_step(&step);
			set_bytes(&step.dst, written, true);

			/* A view that has just been written may still have unwritten gaps. */
			step.kind = COPY;
			step.src = step.dst;
			step.dst.buffer = buffers[1];
			if (below(3))
				random_copy(&step, 0, 12, BYTES);
			run_step(&step);
			new_reports();
			ASSERT_EQ(has_byte(&step.src, written, false), step.reported)
				TH_LOG("case %d, round %d:\n%s", n, round, report);
			verdicts[step.reported]++;
		}
	}
	EXPECT_GT(verdicts[false], 300);
	EXPECT_GT(verdicts[true], 300);
}

TEST_HARNESS_MAIN
