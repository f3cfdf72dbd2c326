// SPDX-License-Identifier: MIT
/* GPT-2's byte-level byte-pair encoding. */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "gpt2.h"

#define REPLACEMENT	"\xef\xbf\xbd"
#define NO_MERGE	UINT32_MAX

/* Unicode's White_Space; PCRE2's \s has one more character. */
#define SPACE	"\\t-\\r\\x{85}\\p{Z}"
/* The ranges are what Unicode 15 and 16 added, which PCRE2 10.42 does not know. */
#define LETTER	"\\p{L}" \
	"\U00001c89-\U00001c8a\U0000a7cb-\U0000a7cd\U0000a7da-\U0000a7dc\U000105c0-\U000105f3" \
	"\U00010d4a-\U00010d65\U00010d6f-\U00010d85\U00010ec2-\U00010ec4\U0001123f-\U00011240" \
	"\U00011380-\U00011389\U0001138b\U0001138e\U00011390-\U000113b5\U000113b7\U000113d1" \
	"\U000113d3\U00011bc0-\U00011be0\U00011f02\U00011f04-\U00011f10\U00011f12-\U00011f33" \
	"\U0001342f\U00013441-\U00013446\U00013460-\U000143fa\U00016100-\U0001611d" \
	"\U00016d40-\U00016d6c\U00018cff\U0001b132\U0001b155\U0001df25-\U0001df2a" \
	"\U0001e030-\U0001e06d\U0001e4d0-\U0001e4eb\U0001e5d0-\U0001e5ed\U0001e5f0\U0002b739" \
	"\U0002ebf0-\U0002ee5d\U00031350-\U000323af"
#define NUMBER	"\\p{N}" \
	"\U00010d40-\U00010d49\U000116d0-\U000116e3\U00011bf0-\U00011bf9\U00011f50-\U00011f59" \
	"\U00016130-\U00016139\U00016d70-\U00016d79\U0001ccf0-\U0001ccf9\U0001d2c0-\U0001d2d3" \
	"\U0001e4f0-\U0001e4f9\U0001e5f1-\U0001e5fa"

/* Merges never cross the words that this finds. */
static const char word_pattern[] =
	"'(?:[stmd]|re|ve|ll)| ?[" LETTER "]+| ?[" NUMBER "]+| ?[^" SPACE LETTER NUMBER "]+|["
	SPACE "]+(?![^" SPACE "])|[" SPACE "]+";

/* Printable Latin-1 stands for itself, and the other bytes take the characters from U+0100 on. */
static void make_alphabet(struct tokenizer *t)
{
	for (uint32_t byte = 0, spare = 0x100; byte < 256; byte++) {
		bool printable = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
		uint32_t code = printable ? byte : spare++;

		t->alphabet[byte][0] = (char)(code < 0x80 ? code : 0xc0 | code >> 6);
		t->alphabet[byte][1] = (char)(code < 0x80 ? 0 : 0x80 | (code & 0x3f));
	}
}

void tokenizer_init(struct tokenizer *t, size_t vocabulary)
{
	make_alphabet(t);
	t->ranks = json_object();
	t->added = json_object();
	t->names = allocate(vocabulary, sizeof(*t->names));
	t->nr_names = vocabulary;
}

static uint32_t id_of(const struct tokenizer *t, const char *name)
{
	json_t *id = json_object_get(t->ids, name);

	if (!id)
		errx(1, "the vocabulary lacks the token \"%s\"", name);
	return (uint32_t)json_number_value(id);
}

/* The two names with @between them, for the caller to free. */
static char *join(const struct tokenizer *t, const uint32_t *pair, const char *between)
{
	char *text;

	if (asprintf(&text, "%s%s%s", t->names[pair[0]], between, t->names[pair[1]]) < 0)
		errx(1, "out of memory");
	return text;
}

static uint32_t rank_of(const struct tokenizer *t, const uint32_t *pair)
{
	char *key = join(t, pair, " ");
	json_t *rank = json_object_get(t->ranks, key);

	free(key);
	return rank ? json_integer_value(rank) : NO_MERGE;
}

/* Start from single bytes, and keep joining the neighbours whose merge has the lowest rank. */
static size_t encode_word(const struct tokenizer *t, const uint8_t *word, size_t count,
			  uint32_t *ids)
{
	uint32_t *ranks = allocate(count, sizeof(*ranks));

	for (size_t i = 0; i < count; i++)
		ids[i] = id_of(t, t->alphabet[word[i]]);
	for (size_t i = 0; i + 1 < count; i++)
		ranks[i] = rank_of(t, ids + i);
	while (count > 1) {
		size_t best = 0;
		char *name;

		for (size_t i = 1; i + 1 < count; i++)
			if (ranks[i] < ranks[best])
				best = i;
		if (ranks[best] == NO_MERGE)
			break;
		name = join(t, ids + best, "");
		count--;
		memmove(ids + best, ids + best + 1, (count - best) * sizeof(*ids));
		memmove(ranks + best, ranks + best + 1, (count - best) * sizeof(*ranks));
		ids[best] = id_of(t, name);
		free(name);
		for (size_t i = best ? best - 1 : 0; i <= best && i + 1 < count; i++)
			ranks[i] = rank_of(t, ids + i);
	}
	free(ranks);
	return count;
}

/* Encode the first @length bytes of @text, which hold no added token. */
static size_t encode_plain(const struct tokenizer *t, const pcre2_code *regex,
			   pcre2_match_data *match, const char *text, size_t length, uint32_t *ids)
{
	size_t space = t->prefix_space && length && *text != ' ', count = 0;
	uint8_t *bytes = allocate(length + 1, 1);

	bytes[0] = ' ';
	memcpy(bytes + space, text, length);
	length += space;
	for (size_t at = 0, end; at < length; at = end) {
		if (pcre2_match(regex, bytes, length, at, PCRE2_NO_UTF_CHECK, match, NULL) < 0)
			errx(1, "cannot split the prompt into words");
		end = pcre2_get_ovector_pointer(match)[1];
		count += encode_word(t, bytes + at, end - at, ids + count);
	}
	free(bytes);
	return count;
}

/* The longest added token that @text starts with, or NULL. */
static const char *added_token_at(const struct tokenizer *t, const char *text)
{
	const char *name, *best = NULL;
	json_t *id;

	json_object_foreach(t->added, name, id)
		if (!strncmp(text, name, strlen(name)) && (!best || strlen(name) > strlen(best)))
			best = name;
	return best;
}

size_t tokenizer_encode(const struct tokenizer *t, const char *text, uint32_t *ids)
{
	size_t count = 0, offset;
	int error;
	pcre2_code *regex = pcre2_compile((PCRE2_SPTR)word_pattern, PCRE2_ZERO_TERMINATED,
					  PCRE2_UTF | PCRE2_ANCHORED, &error, &offset, NULL);
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);

	if (!regex || !match)
		errx(1, "PCRE2 cannot compile the word pattern; it needs Unicode support");
	if (*text && pcre2_match(regex, (PCRE2_SPTR)text, strlen(text), 0, 0, match, NULL) < 0)
		errx(1, "the prompt is not valid UTF-8, at byte %zu", pcre2_get_startchar(match));
	while (*text) {
		const char *added = NULL;
		size_t length = 0;

		for (; text[length]; length++) {
			added = added_token_at(t, text + length);
			if (added)
				break;
		}
		count += encode_plain(t, regex, match, text, length, ids + count);
		if (!added)
			break;
		ids[count] = (uint32_t)json_number_value(json_object_get(t->added, added));
		if (ids[count++] >= t->nr_names)
			errx(1, "the id of \"%s\" is beyond config.json's vocab_size", added);
		text += length + strlen(added);
	}
	pcre2_match_data_free(match);
	pcre2_code_free(regex);
	return count;
}

void tokenizer_flush(struct tokenizer *t)
{
	if (t->nr_pending)
		fputs(REPLACEMENT, stdout);
	t->nr_pending = 0;
}

/* The limits on the second byte rule out overlong forms, surrogates and codes past U+10FFFF. */
static bool continues(const struct tokenizer *t, uint8_t byte)
{
	uint8_t lead = t->nr_pending == 1 ? t->pending[0] : 0;

	if ((lead == 0xe0 && byte < 0xa0) || (lead == 0xed && byte > 0x9f) ||
	    (lead == 0xf0 && byte < 0x90) || (lead == 0xf4 && byte > 0x8f))
		return false;
	return byte >= 0x80 && byte <= 0xbf;
}

static void print_byte(struct tokenizer *t, uint8_t byte)
{
	size_t length;

	if (!continues(t, byte))
		tokenizer_flush(t);
	if (!t->nr_pending && (byte < 0xc2 || byte > 0xf4)) {
		if (byte < 0x80)
			putchar(byte);
		else
			fputs(REPLACEMENT, stdout);
		return;
	}
	t->pending[t->nr_pending++] = byte;
	length = 2 + (t->pending[0] >= 0xe0) + (t->pending[0] >= 0xf0);
	if (t->nr_pending == length) {
		fwrite(t->pending, 1, length, stdout);
		t->nr_pending = 0;
	}
}

void tokenizer_print(struct tokenizer *t, uint32_t id)
{
	const char *name = t->names[id] ?: "";

	if (json_object_get(t->added, name)) {
		tokenizer_flush(t);
		fputs(name, stdout);
		return;
	}
	/* No character of the alphabet starts at a continuation byte, so those are passed over. */
	for (; *name; name++)
		for (int byte = 0; byte < 256; byte++)
			if (!strncmp(name, t->alphabet[byte], strlen(t->alphabet[byte])))
				print_byte(t, byte);
}
