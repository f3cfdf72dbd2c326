// SPDX-License-Identifier: MIT
/* Asking the transport how far a stream has come, and keeping the answer. */

#include <unistd.h>

#include "npu/cmdbuf/outline.h"
#include "npu/cmdbuf/trace_stamps.h"
#include "progress.h"

struct npu_epoch *npu_epoch_create(u64 start)
{
	struct npu_epoch *epoch = malloc(sizeof(*epoch));

	if (epoch)
		*epoch = (struct npu_epoch){ .refs = 1, .start = start };
	return epoch;
}

void npu_epoch_put(struct npu_epoch *epoch)
{
	if (epoch && npu_ref_put(&epoch->refs))
		free(epoch);
}

void npu_stream_put(struct npu_stream *stream)
{
	struct npu_device *device = stream->device;

	if (!npu_ref_put(&stream->refs))
		return;
	npu_epoch_put(stream->epoch);
	for (u32 i = 0; stream->notes && i < device->info.max_jobs; i++)
		npu_outline_put(stream->notes[i].outline);
	free(stream->notes);
	pthread_mutex_destroy(&stream->submit_lock);
	free(stream);
	npu_device_put(device);
}

bool npu_stream_pin(struct npu_stream *stream, u64 seq)
{
	struct npu_device *device = stream->device;
	bool pinned;

	pthread_mutex_lock(&device->lock);
	pinned = stream->finished < seq && !device->lost;
	stream->pins += pinned;
	pthread_mutex_unlock(&device->lock);
	return pinned;
}

void npu_stream_unpin(struct npu_stream *stream)
{
	struct npu_device *device = stream->device;
	bool last;

	pthread_mutex_lock(&device->lock);
	last = !--stream->pins;
	pthread_mutex_unlock(&device->lock);
	if (!last)
		return;
	device->transport->queue_destroy(stream);
	if (stream->eventfd >= 0)
		close(stream->eventfd);
}

static void note_progress(struct npu_stream *stream, const struct npu_queue_state *state)
{
	struct npu_device *device = stream->device;
	struct npu_epoch *epoch;

	pthread_mutex_lock(&device->lock);
	epoch = stream->epoch;
	/* The state may have been read before a reset. */
	if (state->error_seq > epoch->start && !epoch->error_seq) {
		epoch->error_seq = state->error_seq;
		epoch->note = stream->notes[state->error_seq % device->info.max_jobs];
		epoch->error = epoch->note.kind == NPU_JOB_EVENT_FAILED && state->error == -EIO ?
				       -ECANCELED : state->error;
		epoch->command = npu_outline_origin(epoch->note.outline, state->error_command);
		if (epoch->note.traced)
			epoch->command = npu_trace_command_index(epoch->command);
		epoch->op = npu_outline_op(epoch->note.outline, epoch->command);
		memccpy(epoch->label, npu_outline_label(epoch->note.outline, epoch->command), '\0',
			sizeof(epoch->label));
	}
	if (state->error == -ENODEV)
		device->lost = true;
	stream->finished = npu_max(stream->finished, state->finished);
	pthread_mutex_unlock(&device->lock);
}

int npu_stream_await(struct npu_stream *stream, u64 seq, u64 until)
{
	struct npu_device *device = stream->device;
	struct npu_queue_state state;
	int ret = 0;

	if (stream->finished < seq && npu_stream_pin(stream, seq)) {
		ret = device->transport->queue_wait(stream, seq, until, &state);
		if (!ret || ret == -ETIME)
			note_progress(stream, &state);
		else
			device->lost = true;
		npu_stream_unpin(stream);
	}
	return device->lost ? -ENODEV : ret;
}

void npu_point_copy(struct npu_point *point, const struct npu_point *original)
{
	*point = *original;
	npu_ref_get(&point->stream->refs);
	npu_ref_get(&point->epoch->refs);
}

void npu_point_get_locked(struct npu_point *point, struct npu_stream *stream)
{
	npu_point_copy(point, &(struct npu_point){ stream, stream->epoch, stream->submitted });
}

void npu_point_get(struct npu_point *point, struct npu_stream *stream)
{
	pthread_mutex_lock(&stream->device->lock);
	npu_point_get_locked(point, stream);
	pthread_mutex_unlock(&stream->device->lock);
}

void npu_point_put(struct npu_point *point)
{
	npu_epoch_put(point->epoch);
	npu_stream_put(point->stream);
}

bool npu_point_failed(const struct npu_point *point)
{
	struct npu_device *device = point->stream->device;
	bool failed;

	pthread_mutex_lock(&device->lock);
	failed = point->epoch->error_seq && point->epoch->error_seq <= point->seq;
	pthread_mutex_unlock(&device->lock);
	return failed;
}
