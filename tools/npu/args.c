// SPDX-License-Identifier: MIT
/*
 * The command line. getopt_long() is not used because it accepts abbreviations: it would take
 * "--mean FILE" for "--mean-out FILE", and FILE would be overwritten.
 */
#include <errno.h>

#include "cli.h"

/* Does @word spell @name? If a value is attached, as in "--n=3" or "-n3", that is @value. */
static bool spells(const char *word, const char *name, const char **value)
{
	const char *rest;

	if (!name || strncmp(word, name, strlen(name)) != 0)
		return false;
	rest = word + strlen(name);
	*value = *rest ? rest + (*rest == '=') : NULL;
	return !*rest || *rest == '=' || name[1] != '-';
}

/* Returns how many words it took. */
static int take_option(char **argv, const struct npu_cli_arg *args, size_t count)
{
	for (const struct npu_cli_arg *arg = args; count; count--, arg++) {
		const char *value;

		if (!spells(*argv, arg->name, &value) && !spells(*argv, arg->alias, &value))
			continue;
		if (*arg->value)
			npu_cli_usage("%s is given twice", arg->name);
		if (arg->flags & NPU_CLI_SWITCH) {
			if (value)
				npu_cli_usage("%s takes no value", arg->name);
			*arg->value = arg->name;
			return 1;
		}
		*arg->value = value ?: argv[1];
		if (!*arg->value || !**arg->value || (!value && !strncmp(argv[1], "--", 2)))
			npu_cli_usage("%s needs a value", *argv);
		return value ? 1 : 2;
	}
	if (!strcmp(*argv, "--help") || !strcmp(*argv, "-h"))
		npu_cli_help();
	npu_cli_usage("unknown option '%s'", *argv);
}

static void take_operand(const char *word, const struct npu_cli_arg *args, size_t count)
{
	for (const struct npu_cli_arg *arg = args; count; count--, arg++) {
		if (*arg->name == '-' || *arg->value)
			continue;
		if (!*word)
			npu_cli_usage("%s is an empty string", arg->name);
		*arg->value = word;
		return;
	}
	npu_cli_usage("unexpected argument '%s'", word);
}

void npu_cli_parse(char **argv, const struct npu_cli_arg *args, size_t count)
{
	bool options = true;

	while (*argv) {
		if (!options || **argv != '-' || !strcmp(*argv, "-")) {
			take_operand(*argv++, args, count);
		} else if (!strcmp(*argv, "--")) {
			options = false;
			argv++;
		} else {
			argv += take_option(argv, args, count);
		}
	}
	for (size_t i = 0; i < count; i++)
		if (args[i].flags & NPU_CLI_REQUIRED && !*args[i].value)
			npu_cli_usage("%s is missing", args[i].alias ?: args[i].name);
}

int64_t npu_cli_integer(const char *option, const char *text, int64_t min, int64_t max,
			int64_t absent)
{
	long long value;
	char *end;

	if (!text)
		return absent;
	errno = 0;
	value = strtoll(text, &end, 10);
	if (errno || end == text || *end || value < min || value > max)
		npu_cli_usage("%s: '%s' is not an integer from %" PRId64 " to %" PRId64, option,
			      text, min, max);
	return value;
}

double npu_cli_real(const char *option, const char *text, double min, double max, double absent)
{
	double value;
	char *end;

	if (!text)
		return absent;
	errno = 0;
	value = strtod(text, &end);
	if (end == text || *end || !(value >= min && value <= max))
		npu_cli_usage("%s: '%s' is not a number from %g to %g", option, text, min, max);
	if (errno || (value != 0 && (float)value == 0))
		npu_cli_usage("%s: %s is too small for f32, and would become 0", option, text);
	return value;
}

uint32_t npu_cli_dtype(const char *text)
{
	if (!text)
		return 0;
	if (!strcmp(text, "f16"))
		return NPU_F16;
	if (!strcmp(text, "bf16"))
		return NPU_BF16;
	npu_cli_usage("--dtype: '%s' is neither f16 nor bf16", text);
}
