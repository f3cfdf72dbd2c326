// SPDX-License-Identifier: MIT
/* Every write ends with the closing brackets, so the file is valid whenever the process stops. */

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "trace.h"

#define HEAD	"{\"displayTimeUnit\":\"ns\",\"traceEvents\":["
#define TAIL	"\n]}\n"
/* No event's text is longer. */
#define MAX_EVENT 512

struct traced_job {
	struct npu_pending pending;
	struct npu_job_note note;
};

/* Taken before any device's locks. */
static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, npu_device) devices;
static u32 last_device;

/* Taken after them. Guards all below. */
static pthread_mutex_t file_lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static char *file_setting;
/* Where the tail starts. */
static off_t file_end;
static bool has_events;
static char text[16 * MAX_EVENT];
static size_t text_size;

static void before_fork(void)
{
	pthread_mutex_lock(&devices_lock);
	pthread_mutex_lock(&file_lock);
}

static void after_fork(void)
{
	pthread_mutex_unlock(&file_lock);
	pthread_mutex_unlock(&devices_lock);
}

static void close_file(void)
{
	if (file >= 0)
		close(file);
	file = -1;
}

static void in_child(void)
{
	LIST_INIT(&devices);
	close_file();
	after_fork();
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, in_child);
}

static bool write_at(const void *data, size_t size, off_t offset)
{
	ssize_t written = pwrite(file, data, size, offset);

	if (written >= 0 && (size_t)written < size)
		errno = ENOSPC;
	return (size_t)written == size;
}

static void flush(void)
{
	memcpy(text + text_size, TAIL, sizeof(TAIL));
	if (file >= 0 && !write_at(text, text_size + strlen(TAIL), file_end)) {
		/* There is no call to fail. Keep what was written valid, if the disk allows. */
		fprintf(stderr, "libnpu: NPU_TRACE ends here: %s\n", strerror(errno));
		if (!ftruncate(file, file_end))
			write_at(TAIL, strlen(TAIL), file_end);
		close_file();
	}
	file_end += (off_t)text_size;
	text_size = 0;
}

static __attribute__((format(printf, 1, 2))) void emit(const char *format, ...)
{
	va_list args;

	if (sizeof(text) - text_size < 2 * (size_t)MAX_EVENT)
		flush();
	if (has_events)
		text[text_size++] = ',';
	text[text_size++] = '\n';
	has_events = true;
	va_start(args, format);
	text_size += vsnprintf(text + text_size, MAX_EVENT, format, args);
	va_end(args);
}

static int open_file(const char *setting)
{
	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
	char own[PATH_MAX];
	int ret;

	if (file >= 0 && !strcmp(setting, file_setting))
		return 0;
	close_file();
	free(file_setting);
	file_setting = strdup(setting);
	if (!file_setting)
		return -ENOMEM;
	file = open(setting, flags, 0666);
	/* Another process that inherited the setting is writing there. */
	if (file >= 0 && flock(file, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		close_file();
		snprintf(own, sizeof(own), "%s.%d", setting, getpid());
		file = open(own, flags, 0666);
	}
	if (file < 0 || ftruncate(file, 0) || !write_at(HEAD TAIL, strlen(HEAD TAIL), 0)) {
		ret = -errno;
		close_file();
		return ret;
	}
	file_end = strlen(HEAD);
	has_events = false;
	return 0;
}

int npu_trace_add_device(struct npu_device *device)
{
	const char *setting = secure_getenv("NPU_TRACE");
	int ret;

	if (!setting || !*setting)
		return 0;
	pthread_mutex_lock(&devices_lock);
	pthread_mutex_lock(&file_lock);
	ret = open_file(setting);
	if (!ret) {
		device->trace_id = ++last_device;
		LIST_INSERT_HEAD(&devices, device, trace_link);
		emit("{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%u,\"args\":{\"name\":\"npu (%s)\"}}",
		     device->trace_id, device->info.backend);
		flush();
	}
	pthread_mutex_unlock(&file_lock);
	pthread_mutex_unlock(&devices_lock);
	if (ret)
		return npu_fail(ret,
				"device_open: cannot write NPU_TRACE, %s, as a regular file: %s",
				setting, strerror(-ret));
	return 0;
}

void npu_trace_remove_device(struct npu_device *device)
{
	if (!device->trace_id)
		return;
	pthread_mutex_lock(&devices_lock);
	LIST_REMOVE(device, trace_link);
	pthread_mutex_unlock(&devices_lock);
}

void npu_trace_add_stream(const struct npu_stream *stream)
{
	if (!stream->device->trace_id)
		return;
	pthread_mutex_lock(&file_lock);
	emit("{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":\"stream %u\"}}",
	     stream->device->trace_id, stream->number, stream->number);
	flush();
	pthread_mutex_unlock(&file_lock);
}

static u8 *put_stamp(u8 *at, u32 index)
{
	const struct npu_cmd_timestamp stamp = {
		.header = { NPU_OP_TIMESTAMP, sizeof(stamp) },
		.dst = { .slot = NPU_TRACE_SLOT, .dtype = NPU_DTYPE_U64,
			 .offset = index * sizeof(u64) },
	};

	return mempcpy(at, &stamp, sizeof(stamp));
}

bool npu_trace_add_stamps(struct npu_cmdbuf *cmdbuf)
{
	const struct npu_device *device = cmdbuf->device;
	u32 nr_stamps = cmdbuf->nr_commands + 1;
	size_t size = cmdbuf->commands.count + nr_stamps * sizeof(struct npu_cmd_timestamp);
	const u8 *from = cmdbuf->commands.items;
	u8 *to;

	/* An earlier finalize may have got this far. */
	free(cmdbuf->traced);
	cmdbuf->traced = NULL;
	cmdbuf->needs.items[NPU_TRACE_SLOT] = (struct npu_slot_needs){};
	/* A trace must not make a command buffer fail, so one near a limit goes without. */
	if (!device->trace_id || size > device->info.max_cmdbuf_size ||
	    cmdbuf->program.work + nr_stamps > device->info.max_work)
		return true;
	cmdbuf->traced = malloc(size);
	if (!cmdbuf->traced)
		return false;
	to = put_stamp(cmdbuf->traced, 0);
	for (u32 i = 1; i < nr_stamps; i++) {
		u32 bytes = ((const struct npu_cmd_header *)from)->size;

		to = put_stamp(mempcpy(to, from, bytes), i);
		from += bytes;
	}
	cmdbuf->program.commands = cmdbuf->traced;
	cmdbuf->program.size = size;
	cmdbuf->program.nr_commands += nr_stamps;
	cmdbuf->needs.items[NPU_TRACE_SLOT] =
		(struct npu_slot_needs){ nr_stamps * sizeof(u64), sizeof(u64), true };
	return true;
}

static void emit_span(const struct npu_stream *stream, const char *category, const char *name,
		      u64 begin, u64 end, const char *args)
{
	emit("{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":%llu.%03llu,\"dur\":%llu.%03llu,\"args\":{%s}}",
	     category, name, stream->device->trace_id, stream->number, begin / 1000, begin % 1000,
	     (end - begin) / 1000, (end - begin) % 1000, args);
}

static void write_job(const struct npu_pending *pending, bool succeeded)
{
	static const char *const kinds[] = {
		[NPU_JOB_PLAIN] = "job",
		[NPU_JOB_UPLOAD] = "upload",
		[NPU_JOB_DOWNLOAD] = "download",
		[NPU_JOB_EVENT_RECORD] = "event",
	};
	static const char *const ops[] = {
		[NPU_OP_COPY] = "copy",
		[NPU_OP_FILL] = "fill",
		[NPU_OP_TIMESTAMP] = "timestamp",
		[NPU_OP_PAD] = "pad",
		[NPU_OP_MATMUL] = "matmul",
		[NPU_OP_NORM] = "norm",
		[NPU_OP_NORM_BACKWARD] = "norm_backward",
		[NPU_OP_ELEMENTWISE] = "elementwise",
		[NPU_OP_SOFTMAX] = "softmax",
	};
	const struct npu_job_note *note = &((const struct traced_job *)pending)->note;
	const struct npu_stream *stream = pending->point.stream;
	struct npu_cmdbuf *cmdbuf = pending->target;
	const u8 *command = cmdbuf->commands.items;
	const u64 *stamps = pending->data;
	char args[96];
	u32 ran = 0;

	/* On a lost device the job may not have stopped yet. A job that never ran has no times. */
	if (stream->finished >= pending->point.seq && stamps[0]) {
		while (ran < cmdbuf->nr_commands && stamps[ran + 1])
			ran++;
		pthread_mutex_lock(&file_lock);
		snprintf(args, sizeof(args), "\"job\":%llu,\"succeeded\":%s", note->number,
			 succeeded ? "true" : "false");
		emit_span(stream, "job", kinds[note->kind], stamps[0], stamps[ran], args);
		for (u32 i = 0; note->kind == NPU_JOB_PLAIN && i < ran; i++) {
			const struct npu_cmd_header *header = (const void *)command;

			snprintf(args, sizeof(args), "\"job\":%llu,\"command\":%u", note->number,
				 i);
			emit_span(stream, "command", ops[header->opcode], stamps[i], stamps[i + 1],
				  args);
			command += header->size;
		}
		flush();
		pthread_mutex_unlock(&file_lock);
	}
	npu_cmdbuf_put(cmdbuf);
}

int npu_trace_prepare_job(const char *call, struct npu_stream *stream, struct npu_request *request,
			  struct npu_pending **pending)
{
	struct npu_slot_binding *binding = &request->bindings[NPU_TRACE_SLOT];
	u64 size = request->cmdbuf->needs.items[NPU_TRACE_SLOT].bytes;
	int ret = npu_staging_take(call, stream, &stream->trace_staging, size, binding);
	struct traced_job *job;

	if (ret)
		return ret;
	memset((u8 *)binding->buffer->data + binding->offset, 0, size);
	job = calloc(1, sizeof(*job));
	if (!job)
		return npu_fail_memory(call);
	*pending = &job->pending;
	return 0;
}

void npu_trace_add_job(struct npu_stream *stream, const struct npu_request *request,
		       struct npu_pending *pending)
{
	((struct traced_job *)pending)->note =
		stream->notes[stream->submitted % stream->device->info.max_jobs];
	pending->finish = write_job;
	pending->target = request->cmdbuf;
	npu_ref_get(&request->cmdbuf->refs);
	npu_pending_add(stream, pending, &request->bindings[NPU_TRACE_SLOT]);
}

/* Write the jobs that have ended but were never waited for. */
static __attribute__((destructor)) void finish_trace(void)
{
	struct npu_device *device;

	pthread_mutex_lock(&devices_lock);
	for (device = LIST_FIRST(&devices); device; device = LIST_NEXT(device, trace_link))
		npu_pending_settle_only(device, write_job);
	pthread_mutex_unlock(&devices_lock);
}
