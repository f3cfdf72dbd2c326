// SPDX-License-Identifier: MIT
/* From a Hugging Face folder to tensors on the device. */

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpt2.h"
#include "tensorfile.h"

/* Far above any GPT-2, and low enough that no product of sizes overflows. */
#define MAX_SIZE (1 << 20)

struct loader {
	struct model *model;
	char *path;
	struct npu_safetensors *file;
	/* Files differ in whether their names start with "transformer.". */
	const char *prefix;
	struct npu_buffer *staging;
};

/* NULL if @key is absent or null. A value of another type must not pass for the default. */
static const json_t *setting(const json_t *config, const char *dir, const char *key, json_type type)
{
	const json_t *value = json_object_get(config, key);

	if (!value || json_is_null(value))
		return NULL;
	if (type == JSON_STRING && !json_is_string(value))
		errx(1, "%s/config.json: %s must be a string", dir, key);
	if (type == JSON_REAL && !json_is_number(value))
		errx(1, "%s/config.json: %s must be a number", dir, key);
	if (type == JSON_TRUE && !json_is_boolean(value))
		errx(1, "%s/config.json: %s must be true or false", dir, key);
	return value;
}

static uint64_t whole_of(const json_t *config, const char *dir, const char *key, int least,
			 uint64_t fallback)
{
	const json_t *value = setting(config, dir, key, JSON_REAL);
	double number = json_number_value(value);

	if (!value)
		return fallback;
	if (number < least || number > MAX_SIZE || number != floor(number))
		errx(1, "%s/config.json: %s must be a whole number from %d to %d", dir, key, least,
		     MAX_SIZE);
	return (uint64_t)number;
}

static uint64_t size_of(const json_t *config, const char *dir, const char *key, uint64_t fallback)
{
	return whole_of(config, dir, key, 1, fallback);
}

static uint32_t activation_of(const json_t *config, const char *dir)
{
	const char *name = json_string_value(setting(config, dir, "activation_function", JSON_STRING));

	if (!name || !strcmp(name, "gelu_new") || !strcmp(name, "gelu_pytorch_tanh"))
		return NPU_GELU_TANH;
	if (!strcmp(name, "gelu"))
		return NPU_GELU;
	if (!strcmp(name, "relu"))
		return NPU_RELU;
	errx(1, "%s/config.json: the activation \"%s\" is not supported", dir, name);
}

void model_configure(struct model *m, const char *dir)
{
	json_t *config = load_json(dir, "config.json");
	const char *type = json_string_value(json_object_get(config, "model_type"));
	const json_t *epsilon = setting(config, dir, "layer_norm_epsilon", JSON_REAL);

	if (!type || strcmp(type, "gpt2"))
		errx(1, "%s/config.json: the architecture is \"%s\"; only \"gpt2\" is supported", dir,
		     type ?: "not named");
	if (json_is_false(setting(config, dir, "scale_attn_weights", JSON_TRUE)) ||
	    json_is_true(setting(config, dir, "scale_attn_by_inverse_layer_idx", JSON_TRUE)) ||
	    json_is_false(setting(config, dir, "tie_word_embeddings", JSON_TRUE)))
		errx(1, "%s/config.json: %s", dir,
		     "only GPT-2's own attention scale and tied embeddings are supported");
	m->nr_blocks = size_of(config, dir, "n_layer", 12);
	m->heads = size_of(config, dir, "n_head", 12);
	m->width = size_of(config, dir, "n_embd", 768);
	m->hidden = size_of(config, dir, "n_inner", 4 * m->width);
	m->context = size_of(config, dir, "n_positions", 1024);
	m->vocabulary = size_of(config, dir, "vocab_size", 50257);
	m->end_token = whole_of(config, dir, "eos_token_id", 0, m->vocabulary - 1);
	m->activation = activation_of(config, dir);
	m->epsilon = json_is_number(epsilon) ? (float)json_number_value(epsilon) : 1e-5f;
	if (m->width % m->heads)
		errx(1, "%s/config.json: n_head does not divide n_embd", dir);
	json_decref(config);
}

static struct npu_tensor create(struct model *m, uint32_t dtype, uint32_t layout, uint64_t rows,
				uint64_t cols)
{
	struct npu_tensor t = { .size = sizeof(t), .dtype = dtype, .layout = layout, .rank = 2,
				.dims = { rows, cols } };
	uint64_t bytes;

	check(npu_tensor_bytes(&t, &bytes));
	check(npu_buffer_create(m->device, bytes, 0, &t.buffer));
	return t;
}

/* The device converts, transposes and packs, all in one copy. A vector is one row. */
static void load(struct loader *l, const char *name, const struct npu_tensor *to, bool transposed)
{
	uint64_t rows = to->dims[transposed], cols = to->dims[!transposed];
	struct npu_tensor from = { .size = sizeof(from), .flags = NPU_TENSOR_STRIDED, .rank = 2,
				   .dims = { to->dims[0], to->dims[1] },
				   .strides = { transposed ? 1 : cols, transposed ? cols : 1 } };
	struct npu_cmdbuf *cmdbuf;
	struct npu_array array;
	char full[128];

	snprintf(full, sizeof(full), "%s%s", l->prefix, name);
	if (npu_safetensors_find(l->file, full, &array))
		errx(1, "%s", npu_file_error());
	if (array.dtype != NPU_F32 && array.dtype != NPU_F16 && array.dtype != NPU_BF16)
		errx(1, "%s: %s is %s, not F32, F16 or BF16", l->path, full, array.type);
	if (!array.rank || array.dims[array.rank - 1] != cols ||
	    array.bytes != rows * cols * npu_dtype_size(array.dtype))
		errx(1, "%s: %s is not %llux%llu, as config.json implies", l->path, full,
		     (unsigned long long)rows, (unsigned long long)cols);
	if (!l->staging || npu_buffer_size(l->staging) < array.bytes) {
		npu_buffer_release(l->staging);
		check(npu_buffer_create(l->model->device, array.bytes, 0, &l->staging));
	}
	from.dtype = array.dtype;
	from.buffer = l->staging;
	memcpy(npu_buffer_data(l->staging), array.data, array.bytes);

	check(npu_cmdbuf_create(l->model->device, 0, &cmdbuf));
	check(npu_cmdbuf_copy(cmdbuf, &from, to));
	check(npu_cmdbuf_finalize(cmdbuf));
	check(npu_stream_submit(l->model->stream, cmdbuf));
	check(npu_stream_sync(l->model->stream));
	npu_cmdbuf_release(cmdbuf);
}

/* With no @inputs it is a norm's. */
static struct affine load_affine(struct loader *l, const char *block, const char *layer,
				 uint64_t inputs, uint64_t outputs)
{
	struct affine affine = {
		.weight = inputs ? create(l->model, NPU_F16, NPU_NZ, inputs, outputs) :
				   create(l->model, NPU_F32, NPU_ND, 1, outputs),
		.bias = create(l->model, NPU_F32, NPU_ND, 1, outputs),
	};
	char name[64];

	snprintf(name, sizeof(name), "%s%s.weight", block, layer);
	load(l, name, &affine.weight, false);
	snprintf(name, sizeof(name), "%s%s.bias", block, layer);
	load(l, name, &affine.bias, false);
	return affine;
}

static void load_block(struct loader *l, uint32_t index)
{
	struct model *m = l->model;
	struct block *block = &m->blocks[index];
	char name[16];

	snprintf(name, sizeof(name), "h.%u.", index);
	block->norm1 = load_affine(l, name, "ln_1", 0, m->width);
	block->qkv = load_affine(l, name, "attn.c_attn", m->width, 3 * m->width);
	block->mix = load_affine(l, name, "attn.c_proj", m->width, m->width);
	block->norm2 = load_affine(l, name, "ln_2", 0, m->width);
	block->up = load_affine(l, name, "mlp.c_fc", m->width, m->hidden);
	block->down = load_affine(l, name, "mlp.c_proj", m->hidden, m->width);
	block->keys = create(m, NPU_F32, NPU_ND, m->heads * m->context, m->width / m->heads);
	block->values = create(m, NPU_F32, NPU_ND, m->heads * m->context, m->width / m->heads);
}

static void show_progress(uint64_t done, uint64_t total)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, done < total ? "\rloading: %d%%" : "\r\033[K", (int)(100 * done / total));
	else if (done % 4 == 0 || done == total)
		fprintf(stderr, "loading: %d%%\n", (int)(100 * done / total));
}

void model_load(struct model *m, const char *dir)
{
	struct loader l = { .model = m, .path = path_in(dir, "model.safetensors") };
	struct npu_array array;
	float *mask;

	l.file = npu_safetensors_open(l.path);
	if (!l.file)
		errx(1, "%s", npu_file_error());
	l.prefix = npu_safetensors_find(l.file, "wte.weight", &array) ? "transformer." : "";
	check(npu_device_open(NULL, &m->device));
	check(npu_stream_create(m->device, NPU_PRIORITY_NORMAL, &m->stream));

	show_progress(0, m->nr_blocks + 1);
	m->tokens = create(m, NPU_F16, NPU_NZ, m->width, m->vocabulary);
	load(&l, "wte.weight", &m->tokens, true);
	m->positions = create(m, NPU_F32, NPU_ND, m->context, m->width);
	load(&l, "wpe.weight", &m->positions, false);
	m->final_norm = load_affine(&l, "", "ln_f", 0, m->width);
	m->blocks = allocate(m->nr_blocks, sizeof(*m->blocks));
	for (uint32_t i = 0; i < m->nr_blocks; i++) {
		show_progress(i + 1, m->nr_blocks + 1);
		load_block(&l, i);
	}

	m->logits = create(m, NPU_F32, NPU_ND, 1, m->vocabulary);
	m->mask = create(m, NPU_F32, NPU_ND, m->context, m->context);
	mask = npu_buffer_data(m->mask.buffer);
	for (uint64_t row = 0; row < m->context; row++)
		for (uint64_t col = row + 1; col < m->context; col++)
			mask[row * m->context + col] = -INFINITY;
	show_progress(1, 1);
	npu_buffer_release(l.staging);
	npu_safetensors_release(l.file);
	free(l.path);
}
