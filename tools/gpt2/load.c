// SPDX-License-Identifier: MIT
/* From a Hugging Face folder to tensors on the device. */

#include <err.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpt2.h"
#include "tensorfile.h"

#define HEAD "lm_head.weight"

struct loader {
	struct model *model;
	char *path;
	struct npu_checkpoint *file;
	/* The tensors that are not yet loaded, as a map from our name to the file's. */
	json_t *unused;
	struct npu_buffer *staging;
};

static void open_checkpoint(struct loader *l, const char *dir)
{
	static const char single[] = "model.safetensors", index[] = "model.safetensors.index.json";
	static const char prefix[] = "transformer.";
	const char *name;

	l->path = path_in(dir, !exists(dir, single) && exists(dir, index) ? index : single);
	l->file = npu_checkpoint_open(l->path);
	if (!l->file || npu_checkpoint_check_index(l->file))
		errx(1, "%s", npu_file_error());
	l->unused = json_object();
	/* Files differ in whether their names have the prefix. */
	for (size_t i = 0; (name = npu_checkpoint_name(l->file, i)); i++) {
		const char *key = strncmp(name, prefix,
					  strlen(prefix)) ? name : name + strlen(prefix);

		if (json_object_get(l->unused, key))
			errx(1, "%s: it holds both %s and %s%s", l->path, key, prefix, key);
		/* Older files hold the causal mask, which is a constant. */
		if (fnmatch("h.*.attn.bias", key, 0) && fnmatch("h.*.attn.masked_bias", key, 0))
			json_object_set_new(l->unused, key, json_string(name));
	}
}

static void close_checkpoint(struct loader *l)
{
	const json_t *left = json_object_iter_value(json_object_iter(l->unused));

	if (left)
		errx(1, "%s: the tensor %s is no part of the GPT-2 that config.json describes",
		     l->path,
		     json_string_value(left));
	json_decref(l->unused);
	npu_checkpoint_release(l->file);
	free(l->path);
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
	const char *full = json_string_value(json_object_get(l->unused, name));
	struct npu_cmdbuf *cmdbuf;
	struct npu_array array;

	if (!full)
		errx(1, "%s: the tensor %s is missing", l->path, name);
	if (npu_checkpoint_find(l->file, full, &array))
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
	json_object_del(l->unused, name);
}

/* Of two tied tensors a file may keep either. If it has both, each is used for its own job. */
static void load_embeddings(struct loader *l)
{
	struct model *m = l->model;
	bool head_only = m->tied && !json_object_get(l->unused, "wte.weight") &&
			 json_object_get(l->unused, HEAD);

	m->tokens = create(m, NPU_F16, NPU_NZ, m->width, m->vocabulary);
	load(l, head_only ? HEAD : "wte.weight", &m->tokens, true);
	m->head = m->tokens;
	if (!m->tied || json_object_get(l->unused, HEAD)) {
		m->head = create(m, NPU_F16, NPU_NZ, m->width, m->vocabulary);
		load(l, HEAD, &m->head, true);
	}
}

/* A linear layer, or if @inputs is 0, a norm. */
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
	struct gpt2_block *block = &m->blocks[index];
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
		fprintf(stderr, done < total ? "\rloading: %d%%" : "\r\033[K",
			(int)(100 * done / total));
	else if (done % 4 == 0 || done == total)
		fprintf(stderr, "loading: %d%%\n", (int)(100 * done / total));
}

void model_load(struct model *m, const char *dir)
{
	struct loader l = { .model = m };
	float *mask;

	open_checkpoint(&l, dir);
	check(npu_device_open(NULL, &m->device));
	check(npu_stream_create(m->device, NPU_PRIORITY_NORMAL, &m->stream));

	show_progress(0, m->nr_blocks + 1);
	load_embeddings(&l);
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
	close_checkpoint(&l);
}
