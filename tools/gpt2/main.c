// SPDX-License-Identifier: MIT
/* npu-gpt2: the command line, and greedy decoding. */

#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "gpt2.h"
#include "tensorfile.h"

static const char usage[] =
	"Usage: npu-gpt2 MODEL_DIR PROMPT [--tokens N] [--logits OUT.npy] [--token-ids]\n"
	"Continue PROMPT with GPT-2, greedily, on the NPU.\n"
	"\n"
	"MODEL_DIR is a download such as distilbert/distilgpt2, or what transformers saves:\n"
	"config.json, model.safetensors or its shards, and tokenizer.json (or else\n"
	"vocab.json and merges.txt).\n"
	"\n"
	"  --tokens N        generate at most N tokens (default: the folder's limit, or 32)\n"
	"  --logits OUT.npy  write the logits of the prompt's last position\n"
	"  --token-ids       only print the prompt's token ids\n"
	"  --help, --version\n"
	"\n"
	"Examples:\n"
	"  npu-gpt2 distilgpt2 \"The meaning of life is\" --tokens 20\n"
	"  npu-vm -- npu-gpt2 distilgpt2 -- \"- a prompt that starts with a dash\"\n";

struct gpt2_options {
	const char *dir;
	const char *prompt;
	struct npu_file_output logits;
	uint64_t tokens;
	bool tokens_given;
	bool token_ids;
};

static void parse(struct gpt2_options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "tokens", required_argument, NULL, 'n' },
		{ "logits", required_argument, NULL, 'l' },
		{ "token-ids", no_argument, NULL, 'i' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{},
	};
	char *end;

	for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
		switch (option) {
		case 'n':
			options->tokens_given = true;
			options->tokens = strtoull(optarg, &end, 10);
			if (*optarg < '0' || *optarg > '9' || *end)
				errx(2, "--tokens takes a whole number, not \"%s\"", optarg);
			break;
		case 'l':
			options->logits.path = optarg;
			break;
		case 'i':
			options->token_ids = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		case 'v':
			printf("npu-gpt2 %s\n", npu_version());
			exit(0);
		default:
			errx(2, "see npu-gpt2 --help");
		}
	}
	if (argc - optind != 2)
		errx(2, "expected MODEL_DIR and one prompt, in quotes; see npu-gpt2 --help");
	if (options->token_ids && options->logits.path)
		errx(2, "--token-ids runs no model, so it cannot go with --logits");
	options->dir = argv[optind];
	options->prompt = argv[optind + 1];
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static uint32_t likeliest(const float *logits, uint64_t count)
{
	uint32_t best = 0;
	float most = logits[0];

	for (uint32_t i = 1; i < count; i++) {
		if (logits[i] > most) {
			most = logits[i];
			best = i;
		}
	}
	return best;
}

static uint64_t default_tokens(const struct model *model, uint64_t length)
{
	if (model->max_new_tokens || length >= model->max_length)
		return model->max_new_tokens ?: 32;
	return model->max_length - length;
}

/* GPT-2 starts a text from the end of the one before, so an end token can serve too. */
static uint32_t start_token(const struct model *model)
{
	if (model->start_token < model->vocabulary)
		return model->start_token;
	for (uint32_t id = 0; id < model->vocabulary; id++)
		if (model->is_end[id])
			return id;
	errx(1, "the prompt is empty, and bos_token_id is beyond vocab_size");
}

static void generate(struct model *model, struct tokenizer *tokenizer,
		     struct gpt2_options *options, const uint32_t *prompt, uint64_t length)
{
	double start = now(), prompt_seconds;
	const float *logits = model_forward(model, prompt, length, 0);
	uint64_t steps = 0;
	bool full = false;

	prompt_seconds = now() - start;
	options->logits.array = (struct npu_array){ .dtype = NPU_F32, .rank = 1, .data = logits,
						    .dims = { model->vocabulary } };
	if (options->logits.path && npu_file_save(&options->logits, 1))
		errx(1, "%s", npu_file_error());

	fputs(options->prompt, stdout);
	for (start = now(); steps < options->tokens; steps++) {
		uint32_t token = likeliest(logits, model->vocabulary);

		if (model->is_end[token])
			break;
		tokenizer_print(tokenizer, token);
		fflush(stdout);
		if (steps + 1 == options->tokens)
			break;
		full = length + steps == model->context;
		if (full)
			break;
		logits = model_forward(model, &token, 1, length + steps);
	}
	tokenizer_flush(tokenizer);
	putchar('\n');
	fflush(stdout);

	if (full)
		warnx("stopped: the context of %llu tokens is full",
		      (unsigned long long)model->context);
	fprintf(stderr, "prompt: %llu tokens, %.1f tokens a second\n", (unsigned long long)length,
		(double)length / prompt_seconds);
	if (steps)
		fprintf(stderr, "decoding: %.1f tokens a second\n",
			(double)steps / (now() - start));
}

int main(int argc, char **argv)
{
	static struct tokenizer tokenizer;
	static struct model model;
	struct gpt2_options options = {};
	uint32_t *ids;
	size_t length;

	parse(&options, argc, argv);
	if (options.logits.path && npu_file_check(&options.logits, 1))
		errx(1, "%s", npu_file_error());
	model_configure(&model, options.dir);
	tokenizer_load(&tokenizer, options.dir, model.vocabulary);
	ids = allocate(2 * strlen(options.prompt) + 1, sizeof(*ids));
	length = tokenizer_encode(&tokenizer, options.prompt, ids);

	if (options.token_ids) {
		for (size_t i = 0; i < length; i++)
			printf("%s%u", i ? " " : "", ids[i]);
		putchar('\n');
	} else if (length > model.context) {
		errx(1, "the prompt has %zu tokens, but the model's context holds %llu", length,
		     (unsigned long long)model.context);
	} else {
		if (!length)
			ids[length++] = start_token(&model);
		if (!options.tokens_given)
			options.tokens = default_tokens(&model, length);
		model_load(&model, options.dir);
		generate(&model, &tokenizer, &options, ids, length);
	}
	free(ids);
	if (fflush(stdout) || ferror(stdout))
		errx(1, "cannot write the text to standard output");
	return 0;
}
