// SPDX-License-Identifier: MIT
/* The JSON files of a model's folder. A setting that is null counts as absent. */

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gpt2.h"

/* Far above any GPT-2, and low enough that no product of sizes overflows. */
#define MAX_SIZE (1 << 20)

struct settings settings_load(const char *dir, const char *name, bool needed)
{
	struct settings s = { .path = path_in(dir, name) };
	json_error_t error;
	char *text;

	if (!needed && !exists(dir, name))
		return s;
	text = load_text(s.path);
	/* All numbers are read as reals, since model_max_length is often 10^30. */
	s.json = json_loads(text, JSON_DECODE_INT_AS_REAL, &error);
	if (!s.json)
		errx(1, "%s, line %d: %s", s.path, error.line, error.text);
	if (!json_is_object(s.json))
		errx(1, "%s: it holds no JSON object", s.path);
	free(text);
	return s;
}

void settings_release(struct settings *s)
{
	json_decref(s->json);
	free(s->path);
}

json_t *setting(const struct settings *s, const char *key)
{
	json_t *value = s->json;

	for (const char *dot; (dot = strchr(key, '.')); key = dot + 1) {
		char part[64];

		snprintf(part, sizeof(part), "%.*s", (int)(dot - key), key);
		value = json_object_get(value, part);
	}
	value = json_object_get(value, key);
	return json_is_null(value) ? NULL : value;
}

const char *text_setting(const struct settings *s, const char *key, const char *absent)
{
	const json_t *value = setting(s, key);

	if (value && !json_is_string(value))
		errx(1, "%s: %s must be a string", s->path, key);
	return value ? json_string_value(value) : absent;
}

bool flag_setting(const struct settings *s, const char *key, bool absent)
{
	const json_t *value = setting(s, key);

	if (value && !json_is_boolean(value))
		errx(1, "%s: %s must be true or false", s->path, key);
	return value ? json_is_true(value) : absent;
}

uint32_t whole_number(const struct settings *s, const char *key, const json_t *value, int least)
{
	double number = json_is_number(value) ? json_number_value(value) : -1;

	if (number < least || number > MAX_SIZE || number != floor(number))
		errx(1, "%s: %s must be a whole number from %d to %d", s->path, key, least,
		     MAX_SIZE);
	return (uint32_t)number;
}

uint64_t size_setting(const struct settings *s, const char *key, uint64_t absent)
{
	return setting(s, key) ? whole_number(s, key, setting(s, key), 1) : absent;
}

void settings_require(const struct settings *s, const struct fixed_setting *fixed)
{
	for (; fixed->key; fixed++) {
		json_t *supported = json_loads(fixed->value,
					       JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
		const json_t *value = setting(s, fixed->key);

		if (value && !json_equal(value, supported))
			errx(1, "%s: %s is only supported as %s", s->path, fixed->key,
			     fixed->value);
		json_decref(supported);
	}
}
