// SPDX-License-Identifier: MIT
/* The shared device, with its spare streams and buffers. */

#include <pthread.h>
#include <search.h>
#include <sys/queue.h>

#include "device.h"

/* Streams beyond these are released after their job, together with their workspace. */
#define SPARE_STREAMS	8
/* A request that no spare block fits first releases the oldest ones, down to this many bytes. */
#define SPARE_BYTES	(16UL << 20)
/* Spare blocks are found by their size modulo this prime. */
#define SIZE_BUCKETS	251

/* The memory of one tensor. It is either in use, and then in the tree, or a spare. */
struct onnx_block {
	void *data;
	size_t size;
	struct npu_buffer *buffer;
	/* A reference, while the block is in use. */
	struct onnx_device *device;

	/* Its links, while it is a spare. */
	LIST_ENTRY(onnx_block) by_age;
	LIST_ENTRY(onnx_block) by_size;
};

struct onnx_device {
	struct npu_device *handle;
	uint32_t references;
	uint32_t nr_streams;
	struct npu_stream *streams[SPARE_STREAMS];
	/* Each spare is in the first list and in one of the others. The newest come first. */
	LIST_HEAD(, onnx_block) spares;
	LIST_HEAD(, onnx_block) spares_by_size[SIZE_BUCKETS];
};

/* Guards the two variables below, and all of a device but its handle. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct onnx_device *current;
static void *blocks_in_use;

static void remove_spare(struct onnx_block *block)
{
	LIST_REMOVE(block, by_age);
	LIST_REMOVE(block, by_size);
}

/* Release the spare blocks, but for the newest ones that make up at most @keep bytes. */
static void trim_spares(struct onnx_device *device, size_t keep)
{
	for (struct onnx_block *block = LIST_FIRST(&device->spares), *older; block; block = older) {
		older = LIST_NEXT(block, by_age);
		if (block->size <= keep) {
			keep -= block->size;
			continue;
		}
		remove_spare(block);
		npu_buffer_release(block->buffer);
		free(block);
	}
}

static void release_spares(struct onnx_device *device)
{
	trim_spares(device, 0);
	while (device->nr_streams)
		npu_stream_release(device->streams[--device->nr_streams]);
}

static void put_locked(struct onnx_device *device)
{
	if (!device || --device->references)
		return;
	release_spares(device);
	npu_device_release(device->handle);
	free(device);
}

/* Make sure that the current device works. */
static int open_locked(void)
{
	struct npu_device_info info = { .size = sizeof(info) };
	struct onnx_device *device;
	int ret;

	if (current && !npu_device_get_info(current->handle, &info))
		return 0;
	device = calloc(1, sizeof(*device));
	if (!device)
		return front_out_of_memory();
	ret = front_check(npu_device_open(NULL, &device->handle));
	if (ret) {
		free(device);
		return ret;
	}
	device->references = 1;
	put_locked(current);
	current = device;
	return 0;
}

int onnx_device_get(struct onnx_device **device)
{
	int ret;

	pthread_mutex_lock(&lock);
	ret = open_locked();
	if (!ret) {
		current->references++;
		*device = current;
	}
	pthread_mutex_unlock(&lock);
	return ret;
}

/* The spares were as large as some session needed, so they go when one ends. */
void onnx_device_put(struct onnx_device *device)
{
	pthread_mutex_lock(&lock);
	if (device)
		release_spares(device);
	put_locked(device);
	pthread_mutex_unlock(&lock);
}

void onnx_device_close(void)
{
	pthread_mutex_lock(&lock);
	put_locked(current);
	current = NULL;
	pthread_mutex_unlock(&lock);
}

struct npu_device *onnx_device_handle(const struct onnx_device *device)
{
	return device->handle;
}

/* Each job has a stream to itself, so a failure poisons no other thread's work. */
int onnx_device_run(struct onnx_device *device, const struct npu_job *job)
{
	struct npu_stream *stream = NULL;
	int ret = 0;

	pthread_mutex_lock(&lock);
	if (device->nr_streams)
		stream = device->streams[--device->nr_streams];
	pthread_mutex_unlock(&lock);
	if (!stream)
		ret = npu_stream_create(device->handle, NPU_PRIORITY_NORMAL, &stream);
	if (!ret)
		ret = npu_stream_submit_jobs(stream, job, 1, 0, NULL);
	if (!ret)
		ret = npu_stream_sync(stream);
	ret = front_check(ret);

	pthread_mutex_lock(&lock);
	if (!ret && device->nr_streams < SPARE_STREAMS) {
		device->streams[device->nr_streams++] = stream;
		stream = NULL;
	}
	pthread_mutex_unlock(&lock);
	npu_stream_release(stream);
	return ret;
}

static int compare_blocks(const void *first, const void *second)
{
	uintptr_t a = (uintptr_t)((const struct onnx_block *)first)->data;
	uintptr_t b = (uintptr_t)((const struct onnx_block *)second)->data;

	return (a > b) - (a < b);
}

/* Round up by at most an eighth, so that a tensor which grows with each run mostly fits a spare. */
static size_t size_class(size_t size)
{
	size_t step = 256;

	while (step <= size / 16)
		step *= 2;
	return size > SIZE_MAX - step ? size : (size / step + 1) * step;
}

static struct onnx_block *take_spare(size_t size)
{
	struct onnx_block *block;

	if (!current)
		return NULL;
	LIST_FOREACH(block, &current->spares_by_size[size % SIZE_BUCKETS], by_size) {
		if (block->size == size) {
			remove_spare(block);
			return block;
		}
	}
	return NULL;
}

static struct onnx_block *create_block(size_t size)
{
	struct onnx_block *block;

	if (open_locked())
		return NULL;
	trim_spares(current, SPARE_BYTES);
	block = calloc(1, sizeof(*block));
	if (!block) {
		front_out_of_memory();
		return NULL;
	}
	if (front_check(npu_buffer_create(current->handle, size, 0, &block->buffer))) {
		free(block);
		return NULL;
	}
	block->data = npu_buffer_data(block->buffer);
	block->size = size;
	return block;
}

static void make_spare(struct onnx_device *device, struct onnx_block *block)
{
	LIST_INSERT_HEAD(&device->spares, block, by_age);
	LIST_INSERT_HEAD(&device->spares_by_size[block->size % SIZE_BUCKETS], block, by_size);
}

void *onnx_memory_allocate(size_t size)
{
	struct onnx_block *block;
	void *data = NULL;

	pthread_mutex_lock(&lock);
	block = take_spare(size_class(size)) ?: create_block(size_class(size));
	if (block && tsearch(block, &blocks_in_use, compare_blocks)) {
		block->device = current;
		current->references++;
		data = block->data;
	} else if (block) {
		make_spare(current, block);
		front_out_of_memory();
	}
	pthread_mutex_unlock(&lock);
	return data;
}

void onnx_memory_free(void *data)
{
	struct onnx_block key = { .data = data }, **found;

	pthread_mutex_lock(&lock);
	found = tfind(&key, &blocks_in_use, compare_blocks);
	if (found) {
		struct onnx_block *block = *found;

		tdelete(&key, &blocks_in_use, compare_blocks);
		make_spare(block->device, block);
		put_locked(block->device);
	}
	pthread_mutex_unlock(&lock);
}
