// SPDX-License-Identifier: MIT
/* Watch the guest's console for signs of a kernel bug. */
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "vm.h"

#define LINE_MAX_SIZE	8192
#define RECENT_MAX	4096
#define REPORT_MAX	(256 << 10)
#define OOM_KILLED	"Out of memory: Killed "

/* KASAN, lockdep, list corruption and sleeping in atomic context all begin with one of these. */
static const char *const bug_patterns[] = {
	"WARNING: *",
	"BUG: *",
	"BUG *(*): *",
	"UBSAN: *",
	"Oops: *",
	"Kernel panic*",
	"kernel BUG at *",
	"general protection fault*",
	"*-[[] cut here ]-*",
	"INFO: trying to register non-static key*",
};

static const char *const stall_patterns[] = {
	"watchdog: BUG: *",
	"BUG: workqueue lockup*",
	"INFO: task * blocked for more than *",
	"rcu: INFO: * stall*",
};

/* Skips the time stamp and the caller's id. */
static const char *line_text(const char *line)
{
	while (*line == '[' && strchr(line, ']'))
		line = strchr(line, ']') + 1;
	return line + (*line == ' ');
}

static bool is_bug(const struct npu_console *console, const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(stall_patterns); i++)
		if (!fnmatch(stall_patterns[i], text, 0))
			return !console->was_paused;
	for (size_t i = 0; i < ARRAY_SIZE(bug_patterns); i++)
		if (!fnmatch(bug_patterns[i], text, 0))
			return true;
	return false;
}

void npu_console_add_report(struct npu_console *console, const char *text, size_t size)
{
	if (console->report.size < REPORT_MAX)
		npu_blob_add(&console->report, text, size);
}

static void recent_add(struct npu_blob *recent, struct npu_blob line)
{
	while (recent->size > RECENT_MAX) {
		size_t first = strcspn(recent->data, "\n") + 1;

		recent->size -= first;
		memmove(recent->data, recent->data + first, recent->size + 1);
	}
	npu_blob_add(recent, line.data, line.size);
}

static void line_finish(struct npu_console *console)
{
	struct npu_blob *line = &console->line;
	const char *text = line_text(line->data);

	if (!strncmp(text, NPU_GUEST_FAILED, strlen(NPU_GUEST_FAILED))) {
		text += strlen(NPU_GUEST_FAILED);
		console->failure = npu_format("%.*s", (int)strcspn(text, "\n"), text);
		console->dead = true;
	} else if (line->size > 1) {
		if (console->report.size || is_bug(console, text))
			npu_console_add_report(console, line->data, line->size);
		if (!strncmp(text, OOM_KILLED, strlen(OOM_KILLED))) {
			const char *process = text + strlen(OOM_KILLED);

			console->killed = npu_format("%.*s)", (int)strcspn(process, ")"), process);
		}
		if (strstr(text, "---[ end Kernel panic") || strstr(text, "reboot: System halted"))
			console->dead = true;
		recent_add(&console->recent, *line);
	}
	line->size = 0;
}

/* Reads once. Returns false at the end. */
bool npu_console_read(struct npu_console *console)
{
	char data[4096];
	ssize_t got = read(console->fd, data, sizeof(data));

	if (got <= 0)
		return got < 0 && errno == EINTR;
	if (console->echo)
		npu_write_all(STDERR_FILENO, data, got);

	for (const char *c = data; c < data + got; c++) {
		if (*c == '\n' || (*c && *c != '\r' && console->line.size < LINE_MAX_SIZE))
			npu_blob_add(&console->line, c, 1);
		if (*c == '\n')
			line_finish(console);
	}
	return true;
}
