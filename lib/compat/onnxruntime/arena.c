// SPDX-License-Identifier: MIT

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "arena.h"
#include "message.h"

#define CHUNK_BYTES (16UL << 10)

struct onnx_chunk {
	struct onnx_chunk *older;
	uint64_t data[];
};

void *onnx_arena_array(struct onnx_arena *arena, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
		front_out_of_memory();
		return NULL;
	}
	bytes += sizeof(uint64_t) - bytes % sizeof(uint64_t);
	if (bytes > arena->left) {
		size_t room = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
		struct onnx_chunk *chunk = calloc(1, sizeof(*chunk) + room);

		if (!chunk) {
			front_out_of_memory();
			return NULL;
		}
		chunk->older = arena->chunks;
		*arena = (struct onnx_arena){ chunk, (char *)chunk->data, room };
	}
	arena->left -= bytes;
	arena->next += bytes;
	return arena->next - bytes;
}

char *onnx_arena_print(struct onnx_arena *arena, const char *format, ...)
{
	va_list args;
	size_t size;
	char *text;

	va_start(args, format);
	size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);
	text = onnx_arena_array(arena, size, 1);
	if (!text)
		return NULL;
	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

void onnx_arena_free(struct onnx_arena *arena)
{
	while (arena->chunks) {
		struct onnx_chunk *chunk = arena->chunks;

		arena->chunks = chunk->older;
		free(chunk);
	}
	arena->left = 0;
}
