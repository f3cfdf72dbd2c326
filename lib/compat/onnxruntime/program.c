// SPDX-License-Identifier: MIT
/* Recording programs within the device's limits, and keeping each partition's latest ones. */

#include <pthread.h>

#include "program.h"

#define KEPT_PROGRAMS	16
/* Other threads may take the room that an eviction has made. */
#define MOST_EVICTIONS	4

/* Guards the references of all programs, their lists, and the list of the partitions with any. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, onnx_partition) keepers;

static void put_locked(struct onnx_program *program)
{
	if (!program || --program->references)
		return;
	npu_cmdbuf_release(program->cmdbuf);
	free(program->key);
	free(program);
}

void onnx_program_put(struct onnx_program *program)
{
	pthread_mutex_lock(&lock);
	put_locked(program);
	pthread_mutex_unlock(&lock);
}

/* Keep only the newest @count programs. */
static void trim_locked(struct onnx_partition *partition, uint32_t count)
{
	struct onnx_program **link = &partition->programs;

	if (*link && !count)
		LIST_REMOVE(partition, keeper);
	for (; *link && count; count--)
		link = &(*link)->older;
	while (*link) {
		struct onnx_program *program = *link;

		*link = program->older;
		put_locked(program);
	}
}

void onnx_programs_forget(struct onnx_partition *partition)
{
	pthread_mutex_lock(&lock);
	trim_locked(partition, 0);
	pthread_mutex_unlock(&lock);
}

bool onnx_programs_make_room(int error, uint32_t *evictions)
{
	if (error != -ENOSPC || ++*evictions > MOST_EVICTIONS)
		return false;
	pthread_mutex_lock(&lock);
	while (!LIST_EMPTY(&keepers))
		trim_locked(LIST_FIRST(&keepers), 0);
	pthread_mutex_unlock(&lock);
	return true;
}

static struct onnx_program *find(struct onnx_partition *partition,
				 const struct onnx_request *request)
{
	struct onnx_program **link = &partition->programs, *program;

	pthread_mutex_lock(&lock);
	while (*link && ((*link)->key_size != request->key_size ||
			 memcmp((*link)->key, request->key, request->key_size)))
		link = &(*link)->older;
	program = *link;
	if (program) {
		*link = program->older;
		program->older = partition->programs;
		partition->programs = program;
		program->references++;
	}
	pthread_mutex_unlock(&lock);
	return program;
}

static void keep(struct onnx_partition *partition, struct onnx_program *program)
{
	pthread_mutex_lock(&lock);
	if (!partition->programs)
		LIST_INSERT_HEAD(&keepers, partition, keeper);
	program->references++;
	program->older = partition->programs;
	partition->programs = program;
	trim_locked(partition, KEPT_PROGRAMS);
	pthread_mutex_unlock(&lock);
}

/* If the commands do not fit one command buffer, they are recorded again in fewer pieces. */
static int record(struct onnx_partition *partition, const struct onnx_request *request,
		  struct onnx_program *program)
{
	for (uint32_t pieces = COMPOSE_MOST_PIECES, evictions = 0;;) {
		struct onnx_recorder recorder = { .partition = partition, .most_pieces = pieces,
						  .arguments = request->arguments,
						  .bindings = request->bindings };
		int ret = front_check(npu_cmdbuf_create(onnx_device_handle(partition->device), 0,
							&program->cmdbuf)) ?:
			  onnx_record(&recorder, program->cmdbuf, program->outputs);

		if (!ret && !recorder.single_use)
			keep(partition, program);
		if (ret == -E2BIG && pieces > 1)
			pieces = (pieces + 3) / 4;
		else if (!onnx_programs_make_room(ret, &evictions))
			return ret;
		npu_cmdbuf_release(program->cmdbuf);
		program->cmdbuf = NULL;
	}
}

int onnx_program_get(struct onnx_partition *partition, const struct onnx_request *request,
		     struct onnx_program **out)
{
	struct onnx_program *program;

	*out = find(partition, request);
	if (*out)
		return 0;
	program = calloc(1, sizeof(*program) +
			    partition->graph.nr_outputs * sizeof(*program->outputs));
	*out = program;
	if (!program)
		return front_out_of_memory();
	program->references = 1;
	program->key = malloc(request->key_size + 1);
	if (!program->key)
		return front_out_of_memory();
	memcpy(program->key, request->key, request->key_size);
	program->key_size = request->key_size;
	return record(partition, request, program);
}
