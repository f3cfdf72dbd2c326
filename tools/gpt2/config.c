// SPDX-License-Identifier: MIT
/* The model's sizes, and when to stop generating. Settings that are not implemented are refused. */

#include <err.h>
#include <string.h>

#include "gpt2.h"

/* The id of GPT-2's own "<|endoftext|>". */
#define END_OF_TEXT 50256

static const struct fixed_setting fixed_in_model[] = {
	{ "scale_attn_weights", "true" }, { "scale_attn_by_inverse_layer_idx", "false" },
	{ "add_cross_attention", "false" }, { "is_encoder_decoder", "false" },
	{ "is_causal", "true" }, { "pruned_heads", "{}" }, { "quantization_config", "null" },
	{ "auto_map", "{}" }, { "transformers_weights", "null" }, {},
};

/* These would change greedy decoding. Others, such as temperature, matter only with one of them. */
static const struct fixed_setting fixed_in_generation[] = {
	{ "do_sample", "false" }, { "num_beams", "1" }, { "num_return_sequences", "1" },
	{ "penalty_alpha", "0" }, { "dola_layers", "null" }, { "guidance_scale", "1" },
	{ "repetition_penalty", "1" }, { "encoder_repetition_penalty", "1" },
	{ "no_repeat_ngram_size", "0" }, { "encoder_no_repeat_ngram_size", "0" },
	{ "min_length", "0" }, { "min_new_tokens", "0" }, { "max_time", "null" },
	{ "stop_strings", "[]" }, { "exponential_decay_length_penalty", "null" },
	{ "bad_words_ids", "[]" }, { "force_words_ids", "[]" }, { "constraints", "[]" },
	{ "suppress_tokens", "[]" }, { "begin_suppress_tokens", "[]" }, { "sequence_bias", "[]" },
	{ "forced_bos_token_id", "null" }, { "forced_eos_token_id", "null" },
	{ "forced_decoder_ids", "[]" }, { "token_healing", "false" },
	{ "watermarking_config", "null" }, { "cache_config", "null" },
	{ "num_beam_groups", "1" }, {},
};

static uint32_t activation_of(const struct settings *config)
{
	const char *name = text_setting(config, "activation_function", "gelu_new");

	if (!strcmp(name, "gelu_new") || !strcmp(name, "gelu_pytorch_tanh"))
		return NPU_GELU_TANH;
	if (!strcmp(name, "gelu"))
		return NPU_GELU;
	if (!strcmp(name, "relu"))
		return NPU_RELU;
	errx(1, "%s: the activation_function \"%s\" is not supported", config->path, name);
}

static void read_architecture(struct model *m, const struct settings *config)
{
	const char *type = text_setting(config, "model_type", "not named");
	const json_t *epsilon = setting(config, "layer_norm_epsilon");

	if (strcmp(type, "gpt2") != 0)
		errx(1, "%s: the model_type is \"%s\"; only \"gpt2\" is supported", config->path,
		     type);
	settings_require(config, fixed_in_model);
	/* transformers has a second name for four of the sizes. */
	m->nr_blocks = size_setting(config, "num_hidden_layers", size_setting(config, "n_layer",
									      12));
	m->heads = size_setting(config, "num_attention_heads", size_setting(config, "n_head", 12));
	m->width = size_setting(config, "hidden_size", size_setting(config, "n_embd", 768));
	m->context = size_setting(config, "max_position_embeddings",
				  size_setting(config, "n_positions", 1024));
	m->hidden = size_setting(config, "n_inner", 4 * m->width);
	m->vocabulary = size_setting(config, "vocab_size", END_OF_TEXT + 1);
	m->tied = flag_setting(config, "tie_word_embeddings", true);
	m->activation = activation_of(config);
	if (epsilon && !json_is_number(epsilon))
		errx(1, "%s: layer_norm_epsilon must be a number", config->path);
	m->epsilon = epsilon ? (float)json_number_value(epsilon) : 1e-5f;
	if (m->width % m->heads)
		errx(1, "%s: n_head does not divide n_embd", config->path);
}

/* eos_token_id is an id, a list of ids, or null for none. The model may lack some of them. */
static void read_end_tokens(struct model *m, const struct settings *s)
{
	const json_t *value = json_object_get(s->json, "eos_token_id");
	size_t count = json_is_array(value) ? json_array_size(value) : !json_is_null(value);

	if (!value)
		return;
	memset(m->is_end, 0, m->vocabulary * sizeof(*m->is_end));
	for (size_t i = 0; i < count; i++) {
		uint32_t id = whole_number(s, "eos_token_id", json_array_get(value, i) ?: value, 0);

		if (id < m->vocabulary)
			m->is_end[id] = true;
	}
}

static void read_tokens(struct model *m, const struct settings *s)
{
	const json_t *start = setting(s, "bos_token_id");

	read_end_tokens(m, s);
	/* Some folders say -1 for none. */
	if (start && json_number_value(start) >= 0)
		m->start_token = whole_number(s, "bos_token_id", start, 0);
}

void model_configure(struct model *m, const char *dir)
{
	struct settings config = settings_load(dir, "config.json", true);
	struct settings generation = settings_load(dir, "generation_config.json", false);
	/* Folders that are older than generation_config.json have its settings in config.json. */
	const struct settings *decoding = generation.json ? &generation : &config;

	if (exists(dir, "adapter_config.json"))
		errx(1, "%s/adapter_config.json: adapters are not supported; merge it first", dir);
	read_architecture(m, &config);
	settings_require(decoding, fixed_in_generation);
	if (!strcmp(text_setting(decoding, "cache_implementation", ""), "quantized"))
		errx(1, "%s: the cache_implementation \"quantized\" is not supported", decoding->path);
	m->max_new_tokens = size_setting(decoding, "max_new_tokens", 0);
	m->max_length = size_setting(decoding, "max_length", 0);
	m->is_end = allocate(m->vocabulary, sizeof(*m->is_end));
	m->start_token = m->vocabulary > END_OF_TEXT ? END_OF_TEXT : m->vocabulary - 1;
	m->is_end[m->start_token] = m->start_token == END_OF_TEXT;
	read_tokens(m, &config);
	read_tokens(m, &generation);
	settings_release(&generation);
	settings_release(&config);
}
