/* SPDX-License-Identifier: MIT */
/* GPT-2 on libnpu. As an example it keeps error handling short: any failure ends the program. */
#ifndef GPT2_H
#define GPT2_H

#include <stdbool.h>
#include <stdint.h>

#include <jansson.h>
#include <npu.h>

/* The weight and bias of a linear layer, or the scale and bias of a norm. */
struct affine {
	struct npu_tensor weight;
	struct npu_tensor bias;
};

struct block {
	struct affine norm1, qkv, mix;
	struct affine norm2, up, down;
	/* The cache: [heads, context, width / heads]. */
	struct npu_tensor keys, values;
};

struct model {
	struct npu_device *device;
	struct npu_stream *stream;

	uint64_t nr_blocks, heads, width, hidden, context, vocabulary;
	uint32_t activation;
	uint32_t end_token;
	float epsilon;

	/* [width, vocabulary] in NZ: the output layer's weight, whose columns are the embeddings. */
	struct npu_tensor tokens;
	struct npu_tensor positions;
	struct block *blocks;
	struct affine final_norm;
	/* [context, context]: minus infinity where a token would see a later one. */
	struct npu_tensor mask;
	struct npu_tensor logits;
};

struct tokenizer {
	/* Token to id, and "left right" to the rank of that merge; both in the files' alphabet. */
	json_t *ids;
	json_t *ranks;
	const char **names;
	size_t nr_names;
	/* The UTF-8 of the printable character that stands for each byte. */
	char alphabet[256][3];
};

/* util.c */
void check(int result);
void *allocate(size_t count, size_t size);
char *path_in(const char *dir, const char *name);
/* All of a file, without a byte order mark, for the caller to free. */
char *load_text(const char *path);
json_t *load_json(const char *dir, const char *name);

/* load.c. The model is configured first, so that a bad prompt is refused before the long part. */
void model_configure(struct model *model, const char *dir);
void model_load(struct model *model, const char *dir);

/* forward.c: run @count tokens that follow @past cached ones; returns the last one's logits. */
const float *model_forward(struct model *model, const uint32_t *tokens, uint64_t count,
			   uint64_t past);

/* tokenizer.c */
void tokenizer_load(struct tokenizer *tokenizer, const char *dir);
/* @ids has room for one id a byte. Returns their number. */
size_t tokenizer_encode(const struct tokenizer *tokenizer, const char *text, uint32_t *ids);
void tokenizer_print(const struct tokenizer *tokenizer, uint32_t id);

#endif
