/* SPDX-License-Identifier: MIT */
/* Many small allocations that are freed together. */
#ifndef NPU_ONNX_ARENA_H
#define NPU_ONNX_ARENA_H

#include <stddef.h>

struct onnx_chunk;

/* It starts zeroed. */
struct onnx_arena {
	struct onnx_chunk *chunks;
	char *next;
	size_t left;
};

/* Both return NULL, and set the message, if memory has run out. The array is zeroed. */
void *onnx_arena_array(struct onnx_arena *arena, size_t count, size_t size);
char *onnx_arena_print(struct onnx_arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void onnx_arena_free(struct onnx_arena *arena);

#endif
