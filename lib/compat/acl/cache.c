// SPDX-License-Identifier: MIT
/*
 * The recordings of earlier calls.
 *
 * A model calls the same few operators on the same shapes for every layer and token, and programs
 * plan each call anew. Recording takes longer than a small operator runs, and on a node it costs
 * two system calls. So recordings are kept in a hash table, which is emptied when it is full.
 */

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "plan.h"

#define MAX_ENTRIES	512
/* A recording with more temporaries than this has many commands, and is too large to keep. */
#define MAX_TEMPORARIES	64

struct acl_cache_entry {
	struct acl_cache_entry *next;
	struct acl_recording *recording;
	uint64_t length;
	uint64_t words[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct acl_cache_entry *buckets[MAX_ENTRIES];
static uint32_t nr_entries;

/* The length goes on counting when the key is full. */
static void add_word(struct acl_key *key, uint64_t word)
{
	if (key->length < ARRAY_SIZE(key->words))
		key->words[key->length] = word;
	key->length++;
}

static void add_words(struct acl_key *key, const uint64_t *words, uint64_t count)
{
	add_word(key, count);
	for (uint64_t i = 0; i < count; i++)
		add_word(key, words[i]);
}

static void add_tensor(struct acl_key *key, const aclTensor *t)
{
	add_word(key, (uint64_t)(uint32_t)t->type << 32 | (uint32_t)t->format);
	add_words(key, t->view.dims, t->view.rank);
	add_words(key, t->view.strides, t->view.rank);
	if (t->format == ACL_FORMAT_FRACTAL_NZ)
		add_words(key, t->storage_dims, t->storage_rank);
}

static uint64_t bits_of(double number)
{
	union acl_value value = { .real = number };

	return value.integer;
}

/* Add what a pointer argument points to. */
static void add_object(struct acl_key *key, enum acl_kind kind, union acl_value value)
{
	switch (kind) {
	case ACL_KIND_LIST:
		add_word(key, value.list->count);
		for (uint64_t i = 0; i < value.list->count; i++)
			add_tensor(key, value.list->tensors[i]);
		break;
	case ACL_KIND_INTS:
		add_words(key, (const uint64_t *)value.ints->values, value.ints->count);
		break;
	case ACL_KIND_SCALAR:
	case ACL_KIND_FACTOR:
		add_word(key, bits_of(value.scalar->value));
		break;
	case ACL_KIND_TEXT:
		for (const char *at = value.text; *at; at++)
			add_word(key, (unsigned char)*at);
		add_word(key, 0);
		break;
	default:
		add_tensor(key, value.tensor);
	}
}

void acl_key_make(struct acl_key *key, const struct npu_device *device,
		  const struct acl_operator *op, const union acl_value *values)
{
	key->length = 0;
	add_word(key, (uintptr_t)device);
	add_word(key, (uintptr_t)op);
	for (uint32_t i = 0; i < op->nr_parameters; i++) {
		const struct acl_parameter *parameter = &op->parameters[i];
		enum acl_kind kind = parameter->kind;

		if (kind == ACL_KIND_NUMBER || kind == ACL_KIND_MATH) {
			add_word(key, values[i].integer);
		} else if (kind != ACL_KIND_NO_TENSOR && kind != ACL_KIND_NO_INTS) {
			if (parameter->optional)
				add_word(key, !!values[i].pointer);
			if (values[i].pointer)
				add_object(key, kind, values[i]);
		}
	}
}

static struct acl_cache_entry **bucket_of(const struct acl_key *key)
{
	uint64_t hash = 0;

	/* The top bits of the product depend on every bit of its factor. */
	for (uint64_t i = 0; i < key->length; i++)
		hash = (hash ^ key->words[i]) * 0x9e3779b97f4a7c15ULL;
	return &buckets[(hash >> 32) * MAX_ENTRIES >> 32];
}

struct acl_recording *acl_cache_find(const struct acl_key *key)
{
	struct acl_recording *found = NULL;
	struct acl_cache_entry **bucket;

	if (key->length > ARRAY_SIZE(key->words))
		return NULL;
	bucket = bucket_of(key);
	pthread_mutex_lock(&lock);
	for (const struct acl_cache_entry *entry = *bucket; entry && !found; entry = entry->next)
		if (entry->length == key->length &&
		    !memcmp(entry->words, key->words, key->length * sizeof(*key->words)))
			found = entry->recording;
	if (found)
		found->references++;
	pthread_mutex_unlock(&lock);
	return found;
}

/* The caller holds the lock. */
static void empty(void)
{
	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		while (buckets[i]) {
			struct acl_cache_entry *entry = buckets[i];

			buckets[i] = entry->next;
			acl_recording_put(entry->recording);
			free(entry);
		}
	}
	nr_entries = 0;
}

void acl_cache_add(const struct acl_key *key, struct acl_recording *recording)
{
	size_t bytes = key->length * sizeof(*key->words);
	struct acl_cache_entry *entry, **bucket;

	if (key->length > ARRAY_SIZE(key->words) || recording->nr_temporaries > MAX_TEMPORARIES)
		return;
	entry = malloc(sizeof(*entry) + bytes);
	if (!entry)
		return;
	entry->recording = recording;
	entry->length = key->length;
	memcpy(entry->words, key->words, bytes);
	recording->references++;

	bucket = bucket_of(key);
	pthread_mutex_lock(&lock);
	if (nr_entries == MAX_ENTRIES)
		empty();
	entry->next = *bucket;
	*bucket = entry;
	nr_entries++;
	pthread_mutex_unlock(&lock);
}

void acl_cache_clear(void)
{
	pthread_mutex_lock(&lock);
	empty();
	pthread_mutex_unlock(&lock);
}
