// SPDX-License-Identifier: MIT
#include <errno.h>
#include <jansson.h>
#include <limits.h>

#include "cli.h"

enum unit { PLAIN, BYTES, MILLISECONDS };

/* These add a fact to @json as @key, or if @json is NULL, print it after @label. */
static void put_text(json_t *json, const char *key, const char *label, const char *text)
{
	if (json)
		json_object_set_new(json, key, json_string(text) ?: json_null());
	else
		printf("%-22s%s\n", label, text);
}

static void put_number(json_t *json, const char *key, const char *label, uint64_t value,
		       enum unit unit)
{
	if (json)
		json_object_set_new(json, key,
				    json_integer(value < INT64_MAX ? (int64_t)value : INT64_MAX));
	else if (unit == BYTES)
		put_text(NULL, key, label, npu_cli_size(value).text);
	else
		printf("%-22s%" PRIu64 "%s\n", label, value, unit == MILLISECONDS ? " ms" : "");
}

static void put_info(json_t *json, const struct npu_device_info *info)
{
	put_text(json, "device", "device", info->name);
	put_text(json, "backend", "back end", info->backend);
	put_text(json, "submit", "submit", info->submit);
	put_text(json, "isa", "instruction set", info->isa);
	put_number(json, "threads", "threads", info->threads, PLAIN);
	put_number(json, "memory_total", "memory", info->memory_total, BYTES);
	put_number(json, "memory_used", "memory in use", info->memory_used, BYTES);
	put_number(json, "timeout_ms", "hang time-out", info->timeout_ms, MILLISECONDS);
	put_number(json, "deadline_ms", "job deadline", info->deadline_ms, MILLISECONDS);
	put_number(json, "max_buffers", "max buffers", info->max_buffers, PLAIN);
	put_number(json, "max_streams", "max streams", info->max_streams, PLAIN);
	put_number(json, "max_jobs", "max jobs a stream", info->max_jobs, PLAIN);
	put_number(json, "max_slots", "max slots a job", info->max_slots, PLAIN);
	put_number(json, "max_work", "max work a job", info->max_work, PLAIN);
	put_number(json, "max_cmdbufs", "max command buffers", info->max_cmdbufs, PLAIN);
	put_number(json, "max_cmdbuf_size", "  size of one", info->max_cmdbuf_size, BYTES);
	put_number(json, "max_cmd_bytes", "  size of all", info->max_cmd_bytes, BYTES);
	put_text(json, "version", "libnpu", npu_version());
}

static void put_others(json_t *json, const char *current)
{
	json_t *list = json ? npu_cli_need(json_array()) : NULL;
	char name[PATH_MAX];
	int count = 0, err;

	for (uint32_t i = 0; (err = npu_device_list(i, name, sizeof(name))) != -ENOENT; i++) {
		npu_cli_check(err, NULL);
		if (!strcmp(name, current))
			continue;
		if (json)
			json_array_append_new(list, json_string(name));
		else
			put_text(NULL, NULL, count++ ? "" : "other devices", name);
	}
	if (json)
		json_object_set_new(json, "other_devices", list);
	else if (!count)
		put_text(NULL, NULL, "other devices", "none");
}

static void run(char **argv)
{
	const char *as_json = NULL;
	const struct npu_cli_arg args[] = { { "--json", &as_json, NPU_CLI_SWITCH, NULL } };
	struct npu_device_info info = { .size = sizeof(info) };
	struct npu_device *device;
	json_t *json;

	npu_cli_parse(argv, args, ARRAY_SIZE(args));
	npu_cli_check(npu_device_open(NULL, &device), NULL);
	npu_cli_check(npu_device_get_info(device, &info), NULL);

	json = as_json ? npu_cli_need(json_object()) : NULL;
	put_info(json, &info);
	put_others(json, info.name);
	if (json) {
		json_dumpf(json, stdout, JSON_INDENT(2));
		putchar('\n');
		json_decref(json);
	}
	npu_device_release(device);
}

const struct npu_cli_command npu_cli_info = {
	.name = "info",
	.summary = "Describe the device in use, and list the others",
	.usage = "[--json]",
	.help = "  --json  print one JSON object\n"
		"\n"
		"Examples:\n"
		"  npu info\n"
		"  NPU_DEVICE=embedded npu info --json | jq -r .isa\n",
	.run = run,
};
