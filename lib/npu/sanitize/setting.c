// SPDX-License-Identifier: MIT

#include <stdio.h>

#include "setting.h"

#define DEFAULT_CHECKS	((1U << NPU_CHECK_LEAK) - 1)
#define ALL_CHECKS	((1U << NPU_NR_CHECKS) - 1)

/* One line of the file, which hides the reports of these checks that contain the text. */
struct suppression {
	struct suppression *next;
	u32 checks;
	char text[];
};

const char *const npu_check_names[NPU_NR_CHECKS] = {
	[NPU_CHECK_RACE] = "race",
	[NPU_CHECK_UNWRITTEN] = "unwritten",
	[NPU_CHECK_HOST] = "host",
	[NPU_CHECK_LIFETIME] = "lifetime",
	[NPU_CHECK_LEAK] = "leak",
	[NPU_CHECK_NAN] = "nan",
};

static struct suppression *suppressions;
static atomic_bool loaded, was_on;

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !memcmp(text, word, length);
}

/* The checks that one word stands for, or 0. */
static u32 parse_word(const char *text, size_t length)
{
	for (u32 check = 0; check < NPU_NR_CHECKS; check++)
		if (is_word(text, length, npu_check_names[check]))
			return 1U << check;
	if (is_word(text, length, "1"))
		return DEFAULT_CHECKS;
	return is_word(text, length, "all") ? ALL_CHECKS : 0;
}

/* Returns NULL, or the word that is unknown. */
static const char *parse_checks(const char *text, u32 *checks)
{
	*checks = 0;
	if (!text || !*text || !strcmp(text, "0"))
		return NULL;
	for (;;) {
		size_t length = strcspn(text, ",");
		u32 more = parse_word(text, length);

		if (!more)
			return text;
		*checks |= more;
		if (!text[length])
			return NULL;
		text += length + 1;
	}
}

static void free_suppressions(struct suppression *list)
{
	while (list) {
		struct suppression *next = list->next;

		free(list);
		list = next;
	}
}

static int parse_line(const char *path, u32 number, char *line, struct suppression **list)
{
	struct suppression *entry;
	size_t length;
	u32 checks;

	line += strspn(line, " \t");
	for (length = strlen(line); length && strchr(" \t\r\n", line[length - 1]); length--)
		line[length - 1] = '\0';
	if (!*line || *line == '#')
		return 0;
	length = strcspn(line, ":");
	checks = parse_word(line, length);
	if (!checks || !line[length] || !line[length + 1])
		return npu_fail(-EINVAL,
				"device_open: line %u of NPU_SANITIZE_SUPPRESS, %s, is \"%s\", not CHECK:TEXT",
				number, path, line);
	line += length + 1;
	line += strspn(line, " \t");
	entry = malloc(sizeof(*entry) + strlen(line) + 1);
	if (!entry)
		return npu_fail_memory("device_open");
	entry->next = *list;
	entry->checks = checks;
	memcpy(entry->text, line, strlen(line) + 1);
	*list = entry;
	return 0;
}

static int fail_to_read(const char *path)
{
	return npu_fail(-EINVAL, "device_open: cannot read NPU_SANITIZE_SUPPRESS, %s: %m", path);
}

static int read_suppressions(struct suppression **list)
{
	const char *path = secure_getenv("NPU_SANITIZE_SUPPRESS");
	char *line = NULL;
	size_t room = 0;
	int ret = 0;
	FILE *file;

	npu_defer_cancel();
	if (!path || !*path)
		return 0;
	file = fopen(path, "re");
	if (!file)
		return fail_to_read(path);
	for (u32 number = 1; !ret && getline(&line, &room, file) >= 0; number++)
		ret = parse_line(path, number, line, list);
	if (!ret && ferror(file))
		ret = fail_to_read(path);
	free(line);
	fclose(file);
	return ret;
}

int npu_setting_load(void)
{
	struct suppression *list = NULL;
	u32 checks;
	const char *unknown = parse_checks(secure_getenv("NPU_SANITIZE"), &checks);
	int ret;

	if (unknown)
		return npu_fail(-EINVAL,
				"device_open: NPU_SANITIZE has \"%.*s\", which is none of race, unwritten, host, lifetime, leak, nan, 1 and all",
				(int)strcspn(unknown, ","), unknown);
	ret = checks ? read_suppressions(&list) : 0;
	if (!ret) {
		struct suppression *fresh = list;

		npu_sanitizer_lock();
		list = suppressions;
		suppressions = fresh;
		npu_sanitizer_checks = checks;
		was_on = was_on || checks;
		loaded = true;
		npu_sanitizer_unlock();
	}
	free_suppressions(list);
	return ret;
}

bool npu_setting_was_on(void)
{
	/* A malformed setting is left for the opening of the device to report. */
	if (!loaded)
		npu_setting_load();
	return was_on;
}

bool npu_setting_suppresses(enum npu_sanitizer_check check, const char *report)
{
	for (const struct suppression *entry = suppressions; entry; entry = entry->next)
		if (entry->checks >> check & 1 && strstr(report, entry->text))
			return true;
	return false;
}
