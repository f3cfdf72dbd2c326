// SPDX-License-Identifier: MIT
/*
 * The tokenizer's files. transformers saves tokenizer.json today, and used to save vocab.json,
 * merges.txt and added_tokens.json. Either set may come with tokenizer_config.json.
 */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "gpt2.h"

static const struct fixed_setting fixed_in_pipeline[] = {
	{ "normalizer", "null" }, { "pre_tokenizer.type", "\"ByteLevel\"" },
	{ "pre_tokenizer.use_regex", "true" }, { "decoder.type", "\"ByteLevel\"" },
	{ "post_processor.single", "[{\"Sequence\": {\"id\": \"A\", \"type_id\": 0}}]" },
	{ "post_processor.processors", "[]" }, { "post_processor.cls", "null" },
	{ "model.type", "\"BPE\"" }, { "model.dropout", "0" }, { "model.ignore_merges", "false" },
	{ "model.continuing_subword_prefix", "\"\"" }, { "model.end_of_word_suffix", "\"\"" }, {},
};

static const struct fixed_setting fixed_in_config[] = {
	{ "add_bos_token", "false" }, { "add_eos_token", "false" }, { "do_lower_case", "false" },
	{ "split_special_tokens", "false" }, { "errors", "\"replace\"" }, { "auto_map", "{}" },
	{ "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output", "false" }, {},
};

static const struct fixed_setting fixed_in_token[] = {
	{ "lstrip", "false" }, { "rstrip", "false" }, { "single_word", "false" }, {},
};

static void load_ids(struct tokenizer *t, const struct settings *s, json_t *ids)
{
	const char *name;
	json_t *value;

	t->ids = json_incref(ids);
	if (!json_object_size(ids))
		errx(1, "%s: it holds no vocabulary", s->path);
	json_object_foreach(ids, name, value) {
		uint32_t id = whole_number(s, "each id", value, 0);

		if (id >= t->nr_names)
			errx(1, "%s: the id %u is beyond config.json's vocab_size", s->path, id);
		t->names[id] = name;
	}
}

static bool add_merge(struct tokenizer *t, const char *first, const char *second, size_t rank)
{
	char *key;

	if (!first || !second || !json_object_get(t->ids, first) || !json_object_get(t->ids,
										     second))
		return false;
	if (asprintf(&key, "%s %s", first, second) < 0)
		errx(1, "out of memory");
	json_object_set_new(t->ranks, key, json_integer((json_int_t)rank));
	free(key);
	return true;
}

/* No token holds a space or a tab, so any run of those separates the two. */
static bool add_merge_line(struct tokenizer *t, const char *line, size_t length, size_t rank)
{
	char *copy = memcpy(allocate(length + 1, 1), line, length), *rest;
	const char *first = strtok_r(copy, " \t", &rest), *second = strtok_r(NULL, " \t", &rest);
	bool good = !first || (!strtok_r(NULL, " \t", &rest) && add_merge(t, first, second, rank));

	free(copy);
	return good;
}

static void load_vocab_and_merges(struct tokenizer *t, const char *dir)
{
	struct settings vocab = settings_load(dir, "vocab.json", true);
	char *path = path_in(dir, "merges.txt"), *text = load_text(path);
	const char *line = text;

	load_ids(t, &vocab, vocab.json);
	for (size_t number = 1; *line; number++) {
		size_t length = strcspn(line, "\r\n");

		if (strncmp(line, "#version", 8) != 0 && !add_merge_line(t, line, length, number))
			errx(1,
			     "%s, line %zu: expected two tokens of vocab.json with a space between",
			     path, number);
		line += length;
		line += *line == '\r';
		line += *line == '\n';
	}
	if (!json_object_size(t->ranks))
		errx(1, "%s: it holds no merges", path);
	free(text);
	free(path);
	settings_release(&vocab);
}

static void load_pipeline(struct tokenizer *t, const struct settings *s)
{
	json_t *merges = setting(s, "model.merges"), *merge;
	size_t i;

	settings_require(s, fixed_in_pipeline);
	if (!setting(s, "pre_tokenizer.type") || !json_is_array(merges))
		errx(1, "%s: it needs a ByteLevel pre_tokenizer, and model.merges", s->path);
	load_ids(t, s, setting(s, "model.vocab"));
	/* A merge is ["left", "right"], or in older files, "left right". */
	json_array_foreach(merges, i, merge) {
		const char *line = json_string_value(merge);
		const char *first = json_string_value(json_array_get(merge, 0));
		const char *second = json_string_value(json_array_get(merge, 1));

		if (!(line ? add_merge_line(t, line, strlen(line), i) : add_merge(t, first, second,
										  i)))
			errx(1, "%s: merge %zu is not two tokens of the vocabulary", s->path, i);
	}
}

/* @token is a string, or an object with a "content". Without @id, it must have one already. */
static void add_token(struct tokenizer *t, const struct settings *s, json_t *token, json_t *id)
{
	const struct settings fields = { s->path, token };
	const char *text = json_string_value(token) ?: text_setting(&fields, "content", "");

	settings_require(&fields, fixed_in_token);
	id = json_object_get(t->added, text) ?: json_object_get(t->ids, text) ?: id;
	if (!*text || !id)
		errx(1, "%s: the token \"%s\" is empty or has no id", s->path, text);
	whole_number(s, "each id", id, 0);
	json_object_set(t->added, text, id);
}

/* Settings such as eos_token and extra_special_tokens name tokens that are never split. */
static void add_special_tokens(struct tokenizer *t, const struct settings *s)
{
	json_t *value, *token;
	const char *key, *role;
	size_t i;

	json_object_foreach(s->json, key, value) {
		const char *last_word = strrchr(key, '_') ?: "";

		if (!strcmp(last_word, "_token") && (json_is_string(value) ||
						     json_is_object(value)))
			add_token(t, s, value, NULL);
		if (!strstr(key, "special_tokens") || strcmp(last_word, "_tokens") != 0)
			continue;
		json_array_foreach(value, i, token)
			add_token(t, s, token, NULL);
		json_object_foreach(value, role, token)
			add_token(t, s, token, NULL);
	}
}

static void load_added_tokens(struct tokenizer *t, const char *dir, const struct settings *pipeline,
			      const struct settings *config)
{
	struct settings added = settings_load(dir, "added_tokens.json", false);
	struct settings special = settings_load(dir, "special_tokens_map.json", false);
	json_t *value, *made;
	const char *key;
	size_t i;

	json_array_foreach(setting(pipeline, "added_tokens"), i, value)
		add_token(t, pipeline, value, json_object_get(value, "id"));
	json_object_foreach(setting(config, "added_tokens_decoder"), key, value) {
		made = json_loads(key, JSON_DECODE_ANY, NULL);
		add_token(t, config, value, made);
		json_decref(made);
	}
	json_object_foreach(added.json, key, value) {
		made = json_string(key);
		add_token(t, &added, made, value);
		json_decref(made);
	}
	add_special_tokens(t, config);
	add_special_tokens(t, &special);
	json_object_foreach(t->added, key, value)
		if ((size_t)json_number_value(value) < t->nr_names)
			t->names[(size_t)json_number_value(value)] = key;
	settings_release(&special);
	settings_release(&added);
}

void tokenizer_load(struct tokenizer *t, const char *dir, size_t vocabulary)
{
	struct settings pipeline = settings_load(dir, "tokenizer.json", false);
	struct settings config = settings_load(dir, "tokenizer_config.json", false);
	const char *class = text_setting(&config, "tokenizer_class", "GPT2Tokenizer");
	bool generic = !strcmp(class, "PreTrainedTokenizerFast") || !strcmp(class,
									    "TokenizersBackend");
	json_t *end_of_text;

	if (!generic && strcmp(class, "GPT2Tokenizer") != 0 && strcmp(class,
								      "GPT2TokenizerFast") != 0)
		errx(1, "%s: the tokenizer_class \"%s\" is not supported", config.path, class);
	settings_require(&config, fixed_in_config);
	tokenizer_init(t, vocabulary);
	if (pipeline.json)
		load_pipeline(t, &pipeline);
	else
		load_vocab_and_merges(t, dir);
	load_added_tokens(t, dir, &pipeline, &config);
	end_of_text = json_object_get(t->ids, "<|endoftext|>");
	if (end_of_text && !generic)
		json_object_set(t->added, "<|endoftext|>", end_of_text);

	/* Which file counts depends on the class and the version, so the two must agree. */
	t->prefix_space = flag_setting(&config, "add_prefix_space", false);
	if (generic && !setting(&config, "add_prefix_space"))
		t->prefix_space = flag_setting(&pipeline, "pre_tokenizer.add_prefix_space", false);
	if (flag_setting(&pipeline, "pre_tokenizer.add_prefix_space", t->prefix_space) !=
	    t->prefix_space)
		errx(1, "%s: add_prefix_space differs from that of tokenizer_config.json",
		     pipeline.path);
	settings_release(&config);
	settings_release(&pipeline);
}
