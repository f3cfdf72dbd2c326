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

struct gpt2_block {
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
	float epsilon;
	/* The embeddings may serve as the output layer too. */
	bool tied;

	/* An empty prompt is @start_token. @is_end marks the tokens that end the text. */
	uint32_t start_token;
	bool *is_end;
	/* The folder's limits on the length, or 0. @max_length includes the prompt. */
	uint64_t max_new_tokens, max_length;

	/* [width, vocabulary] in NZ: the embeddings as columns, and the output layer's weight. */
	struct npu_tensor tokens, head;
	struct npu_tensor positions;
	struct gpt2_block *blocks;
	struct affine final_norm;
	/* [context, context]: minus infinity where a token would see a later one. */
	struct npu_tensor mask;
	struct npu_tensor logits;
};

struct tokenizer {
	/* Token to id, and "left right" to the rank of that merge; both in the files' alphabet. */
	json_t *ids;
	json_t *ranks;
	/* Text to id, for the tokens that are found in a prompt before it is split into words. */
	json_t *added;
	/* Text that follows an added token, or starts the prompt, gets a space if it has none. */
	bool prefix_space;
	/* Id to token, for each id that the model has. */
	const char **names;
	size_t nr_names;
	/* The UTF-8 of the printable character that stands for each byte. */
	char alphabet[256][3];
	/* A token may end within a character. These are its bytes so far. */
	uint8_t pending[4];
	size_t nr_pending;
};

/* A JSON file. @json is NULL if there is no such file. */
struct settings {
	char *path;
	json_t *json;
};

/* A setting of which only one @value, given as JSON, is implemented. Lists end with {}. */
struct fixed_setting {
	const char *key;
	const char *value;
};

/* util.c */
void check(int result);
void *allocate(size_t count, size_t size);
char *path_in(const char *dir, const char *name);
bool exists(const char *dir, const char *name);
/* All of a file, without a byte order mark, for the caller to free. */
char *load_text(const char *path);

/* settings.c. A key such as "model.type" names a member of a member. */
struct settings settings_load(const char *dir, const char *name, bool needed);
void settings_release(struct settings *s);
void settings_require(const struct settings *s, const struct fixed_setting *fixed);
json_t *setting(const struct settings *s, const char *key);
const char *text_setting(const struct settings *s, const char *key, const char *absent);
bool flag_setting(const struct settings *s, const char *key, bool absent);
uint64_t size_setting(const struct settings *s, const char *key, uint64_t absent);
uint32_t whole_number(const struct settings *s, const char *key, const json_t *value, int least);

/* config.c and load.c. They are apart so that a bad prompt is refused before the long part. */
void model_configure(struct model *model, const char *dir);
void model_load(struct model *model, const char *dir);

/* forward.c: run @count tokens that follow @past cached ones; returns the last one's logits. */
const float *model_forward(struct model *model, const uint32_t *tokens, uint64_t count,
			   uint64_t past);

/* vocabulary.c */
void tokenizer_load(struct tokenizer *tokenizer, const char *dir, size_t vocabulary);

/* tokenizer.c */
void tokenizer_init(struct tokenizer *tokenizer, size_t vocabulary);
/* @ids has room for two ids for each byte of @text. Returns their number. */
size_t tokenizer_encode(const struct tokenizer *tokenizer, const char *text, uint32_t *ids);
/* Print whole characters only. Bytes that make none become U+FFFD, the last ones at the flush. */
void tokenizer_print(struct tokenizer *tokenizer, uint32_t id);
void tokenizer_flush(struct tokenizer *tokenizer);

#endif
