// SPDX-License-Identifier: MIT

#include <pthread.h>
#include <stdatomic.h>

#include "fault.h"
#include "number.h"

/* The fault of a buffer's creation. Its number lies beyond &enum npu_cmd_fault. */
#define FAULT_NOMEM 0x100

struct fault {
	u64 at;
	u32 kind;
	u32 ms;
};

struct fault_list {
	struct fault *items;
	u32 count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fault_list armed;
static u32 nr_fired;
static u64 nr_jobs, nr_buffers;
/* NPU_FAULT as it was last read. */
static char *setting;
/* Read without the lock, so that a process with no faults left pays nothing. */
static atomic_bool waiting;

static void restart(void)
{
	nr_fired = 0;
	nr_jobs = 0;
	nr_buffers = 0;
	waiting = armed.count;
}

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
	pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
	restart();
	pthread_mutex_unlock(&lock);
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}

/* Returns what was expected at *text, or NULL if it is a fault. */
static const char *parse_fault(const char **text, struct fault *fault)
{
	static const struct {
		const char *name;
		u32 kind;
	} kinds[] = {
		{ "error", NPU_FAULT_ERROR },
		{ "hang", NPU_FAULT_HANG },
		{ "lost", NPU_FAULT_LOST },
		{ "delay:", NPU_FAULT_DELAY },
		{ "nomem", FAULT_NOMEM },
	};
	u64 ms = 0;

	for (u32 i = 0; i < ARRAY_SIZE(kinds) && !fault->kind; i++) {
		if (!strncmp(*text, kinds[i].name, strlen(kinds[i].name))) {
			fault->kind = kinds[i].kind;
			*text += strlen(kinds[i].name);
		}
	}
	if (!fault->kind)
		return "error, hang, lost, nomem or delay:MS";
	if (fault->kind == NPU_FAULT_DELAY && !npu_parse_number(text, UINT32_MAX, &ms))
		return "a 32-bit number of milliseconds";
	fault->ms = ms;
	if (**text != '@')
		return "@N";
	++*text;
	if (!npu_parse_number(text, UINT64_MAX, &fault->at) || !fault->at)
		return "a count from 1";
	return **text && **text != ',' ? "a comma" : NULL;
}

static const struct fault *find_fault(const struct fault_list *list, bool of_buffer, u64 at)
{
	for (u32 i = 0; i < list->count; i++)
		if (list->items[i].at == at && (list->items[i].kind == FAULT_NOMEM) == of_buffer)
			return &list->items[i];
	return NULL;
}

static int parse_list(const char *call, const char *name, const char *text, struct fault_list *list)
{
	const char *at = text;

	/* A fault takes more than four characters of the text, which bounds their number. */
	*list = (struct fault_list){ calloc(strlen(text) / 4 + 1, sizeof(*list->items)), 0 };
	if (!list->items)
		return npu_fail_memory(call);
	for (bool more = *at; more; more = *at++) {
		struct fault *fault = &list->items[list->count];
		const char *expected = parse_fault(&at, fault);

		if (!expected && find_fault(list, fault->kind == FAULT_NOMEM, fault->at))
			expected = "a count that no other fault has";
		if (expected) {
			free(list->items);
			return npu_fail(-EINVAL,
					"%s: %s is \"%.200s\", not KIND@N[,...]: fault %u lacks %s",
					call, name, text, list->count + 1, expected);
		}
		list->count++;
	}
	return 0;
}

/* Parse @text and arm it. If it is the environment's, do that only the first time it is seen. */
static int arm(const char *call, const char *name, const char *text)
{
	const char *current = secure_getenv("NPU_FAULT");
	struct fault_list list;
	char *copy;
	int ret;

	current = current ? current : "";
	ret = parse_list(call, name, text ? text : current, &list);
	if (ret)
		return ret;
	copy = strdup(current);
	if (!copy) {
		free(list.items);
		return npu_fail_memory(call);
	}
	pthread_mutex_lock(&lock);
	if (text || !setting || strcmp(setting, current) != 0) {
		free(armed.items);
		armed = list;
		restart();
	} else {
		free(list.items);
	}
	free(setting);
	setting = copy;
	pthread_mutex_unlock(&lock);
	return 0;
}

int npu_fault_load(const char *call)
{
	return arm(call, "NPU_FAULT", NULL);
}

int npu_fault_arm(const char *faults)
{
	return faults ? arm("fault_arm", "faults", faults) : npu_fail_null("fault_arm", "faults");
}

int npu_fault_status(uint32_t *nr_armed, uint32_t *fired)
{
	bool loaded;

	pthread_mutex_lock(&lock);
	loaded = setting;
	pthread_mutex_unlock(&lock);
	if (!loaded) {
		int ret = npu_fault_load("fault_status");

		if (ret)
			return ret;
	}
	pthread_mutex_lock(&lock);
	if (nr_armed)
		*nr_armed = armed.count;
	if (fired)
		*fired = nr_fired;
	pthread_mutex_unlock(&lock);
	return 0;
}

static struct fault next_fault(bool of_buffer)
{
	struct fault result = {};
	const struct fault *fault;

	if (!waiting)
		return result;
	pthread_mutex_lock(&lock);
	fault = find_fault(&armed, of_buffer, of_buffer ? ++nr_buffers : ++nr_jobs);
	if (fault) {
		result = *fault;
		waiting = ++nr_fired < armed.count;
	}
	pthread_mutex_unlock(&lock);
	return result;
}

void npu_fault_next_job(struct npu_request *request)
{
	struct fault fault = next_fault(false);

	request->fault = fault.kind;
	request->fault_ms = fault.ms;
}

bool npu_fault_next_buffer(void)
{
	return next_fault(true).kind;
}
