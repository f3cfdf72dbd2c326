/* SPDX-License-Identifier: MIT */
/* A program is a partition as it was recorded for some inputs. The latest ones are kept. */
#ifndef NPU_ONNX_PROGRAM_H
#define NPU_ONNX_PROGRAM_H

#include "record.h"

struct onnx_program {
	struct onnx_program *older;
	uint32_t references;
	struct npu_cmdbuf *cmdbuf;
	/* It holds all that the commands depend on. */
	void *key;
	size_t key_size;
	/* The type and dims of each output. */
	struct npu_tensor outputs[];
};

/* What a program is found by, and recorded from. */
struct onnx_request {
	const struct onnx_argument *arguments;
	const struct npu_binding *bindings;
	const void *key;
	size_t key_size;
};

/* Find or record a program. On failure too, @program may receive one, which the caller puts. */
int onnx_program_get(struct onnx_partition *partition, const struct onnx_request *request,
		     struct onnx_program **program);
void onnx_program_put(struct onnx_program *program);

/*
 * If @error says that the device is full of command buffers, drop those that all sessions keep.
 * Returns whether to try again. @evictions counts the tries, from 0.
 */
bool onnx_programs_make_room(int error, uint32_t *evictions);

/* Drop the programs of a partition that will not run again. */
void onnx_programs_forget(struct onnx_partition *partition);

#endif
