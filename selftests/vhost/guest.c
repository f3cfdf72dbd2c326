// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Usage: guest SCENE
 * The guest's part of the tests that boot a VM, on NPU_DEVICE. It exits with 0 if all is well. For
 * what only the host can do, it prints "@host ACTION" and waits for a line.
 */

#include <ctype.h>
#include <linux/sync_file.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "ioctl/util.h"

#define GIB		(1ULL << 30)
#define VALUE		0x600df00dU
/* More than any virtqueue that QEMU makes has entries. */
#define MANY		300
/* The host gives the device a budget of 256 mappings: enough for one such buffer. */
#define SCATTERED_PAGES	200
/* For a loaded host, on top of a time-out. */
#define SLACK_MS	500

static int fd;

static void ask(const char *action)
{
	char line[8];

	printf("@host %s\n", action);
	fflush(stdout);
	MUST(fgets(line, sizeof(line), stdin));
}

static void works(void)
{
	struct queue queue = queue_create(fd);
	struct bo bo = bo_create(fd, PAGE);

	queue_fill(&queue, bo.handle, PAGE / 4, VALUE);
	MUST(!queue_sync(&queue) && words_equal(bo.map, PAGE / 4, VALUE));
	bo_destroy(fd, &bo);
}

static void backend(void)
{
	works();
	puts(device_query(fd).backend == DRM_NPU_BACKEND_VIRTIO ? "virtio" : "kernel");
}

/* A job writes each page's number into it. */
static void gigabyte(void)
{
	const uint32_t pages = GIB / PAGE;
	struct bo big = bo_create(fd, GIB), numbers = bo_create(fd, pages * 4ULL);
	struct npu_cmd_copy scatter = copy_command(0, 1, pages);
	struct queue queue = queue_create(fd);
	struct job job;

	for (uint32_t i = 0; i < pages; i++)
		numbers.map[i] = i + 1;
	scatter.dst.strides[0] = PAGE / 4;
	job_init(&job, &queue, cmdbuf_create(fd, &scatter, sizeof(scatter), 2));
	job_bind(&job, numbers.handle, 0);
	job_bind(&job, big.handle, 0);
	MUST(!job_submit(&job) && !queue_sync(&queue));
	for (uint64_t i = 0; i < pages; i += 7)
		MUST(big.map[i * PAGE / 4] == i + 1 && !big.map[i * PAGE / 4 + 1]);
}

/*
 * Nearly all memory goes, page by page, to a cache that is half dirty and half clean, and to a file
 * that is then deleted. With no disk here, lazily freed pages stand for the clean half.
 */
static void churn(void)
{
	int dirty = memfd_create("dirty", 0), deleted = memfd_create("deleted", 0);
	char text[4 * KIB], *clean;
	off_t size;

	MUST(read_text(text, sizeof(text), "/proc/meminfo") > 0);
	size = (off_t)(number_after(text, "MemAvailable:") * KIB - 256ULL * MIB) / 4 / PAGE * PAGE;
	clean = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(clean != MAP_FAILED && !madvise(clean, size, MADV_NOHUGEPAGE));
	for (off_t at = 0; at < size; at += PAGE) {
		MUST(!fallocate(dirty, 0, at, PAGE) && !fallocate(deleted, 0, at, PAGE));
		clean[at] = 1;
		MUST(!fallocate(deleted, 0, size + at, PAGE));
	}
	MUST(!madvise(clean, size, MADV_FREE));
	close(deleted);
	gigabyte();
}

/* The same page again and again, so that each is a run of its own. */
static int scattered_udmabuf(void)
{
	int memfd = memfd_create("page", MFD_ALLOW_SEALING), node = open("/dev/udmabuf", O_RDWR);
	struct udmabuf_create_list *list =
		calloc(1, sizeof(*list) + SCATTERED_PAGES * sizeof(*list->list));
	int dmabuf;

	MUST(list && !ftruncate(memfd, PAGE) && !fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	while (list->count < SCATTERED_PAGES)
		list->list[list->count++] =
			(struct udmabuf_create_item){ .memfd = memfd, .size = PAGE };
	dmabuf = ioctl(node, UDMABUF_CREATE_LIST, list);
	MUST(dmabuf >= 0);
	free(list);
	return dmabuf;
}

static void budget(void)
{
	uint32_t first = bo_import(fd, scattered_udmabuf()), second;
	struct queue queue = queue_create(fd);
	int dmabuf = scattered_udmabuf();

	MUST(drmPrimeFDToHandle(fd, dmabuf, &second) && errno == ENOMEM);
	works();
	queue_fill(&queue, first, SCATTERED_PAGES * PAGE / 4, VALUE);
	MUST(!queue_sync(&queue) && !drmCloseBufferHandle(fd, first));
	MUST(EVENTUALLY(!drmPrimeFDToHandle(fd, dmabuf, &second)));
}

static void many(void)
{
	static struct queue queues[MANY];
	struct bo bo = bo_create(fd, PAGE);
	struct queue deep = queue_create(fd);

	for (int i = 0; i < MANY; i++) {
		queues[i] = queue_create(fd);
		queue_stage(&queues[i], NPU_FAULT_DELAY, 300);
	}
	/* Each job fills a word less than the one before, so any other order shows. */
	queue_stage(&deep, NPU_FAULT_DELAY, 1000);
	for (uint32_t i = 0; i < 3 * MANY; i++)
		queue_fill(&deep, bo.handle, 3 * MANY - i, i);
	MUST(!queue_sync(&deep));
	for (uint32_t i = 0; i < 3 * MANY; i++)
		MUST(bo.map[i] == 3 * MANY - 1 - i);
	for (int i = 0; i < MANY; i++)
		MUST(!queue_sync(&queues[i]));
}

/* Submit a job that only takes its turn, and return its fence. */
static int empty_job(struct queue *queue)
{
	uint32_t syncobj = syncobj_create(fd);
	struct job job;
	int fence;

	job_init(&job, queue, 0);
	job_signal(&job, syncobj, 0);
	MUST(!job_submit(&job) && !drmSyncobjExportSyncFile(fd, syncobj, &fence));
	return fence;
}

static uint64_t signalled_ns(int fence)
{
	struct sync_fence_info info = {};
	struct sync_file_info file = { .num_fences = 1, .sync_fence_info = (uintptr_t)&info };

	MUST(EVENTUALLY(sync_file_status(fence)) && !ioctl(fence, SYNC_IOC_FILE_INFO, &file));
	return info.timestamp_ns;
}

/*
 * While the device is stopped, more commands than the virtqueue's batches hold pile up, with jobs
 * behind them. An abort overtakes all that, and takes its own queue's unsent job along.
 */
static void full_abort(void)
{
	static struct npu_cmd_fill fills[MIB / sizeof(struct npu_cmd_fill)];
	struct queue hung = queue_create(fd), bystander = queue_create(fd);
	struct queue early = queue_create(fd), late = queue_create(fd);
	struct bo bo = bo_create(fd, PAGE);
	int overtaken, aborted;
	struct job job;

	for (size_t i = 0; i < sizeof(fills) / sizeof(*fills); i++)
		fills[i] = fill_command(0, 1, VALUE);
	for (int i = 0; i < MANY; i++)
		queue_stage(&hung, NPU_FAULT_DELAY, FOREVER_MS);
	queue_stage(&late, NPU_FAULT_DELAY, FOREVER_MS);
	ask("stop");
	job_init(&job, &bystander, cmdbuf_create(fd, fills, sizeof(fills), 1));
	job_bind(&job, bo.handle, 0);
	MUST(!job_submit(&job));
	overtaken = empty_job(&early);
	aborted = empty_job(&late);
	MUST(!queue_control(&late, DRM_IOCTL_NPU_QUEUE_ABORT));
	MUST(!queue_control(&hung, DRM_IOCTL_NPU_QUEUE_ABORT));
	ask("continue");
	MUST(signalled_ns(aborted) < signalled_ns(overtaken));
	MUST(sync_file_status(aborted) == -ECANCELED && !queue_sync(&early));
	MUST(queue_sync(&hung) == ECANCELED);
	MUST(!queue_sync(&bystander) && *bo.map == VALUE);
}

static uint64_t count_irqs(void)
{
	static char text[64 * KIB];
	char *sysfs = device_sysfs(fd), *rest = text, *line;
	uint64_t count = 0;

	MUST(read_text(text, sizeof(text), "/proc/interrupts") > 0);
	while ((line = strsep(&rest, "\n"))) {
		if (!strstr(line, strrchr(sysfs, '/') + 1))
			continue;
		for (char *at = strchr(line, ':') + 1; isdigit(at[strspn(at, " ")]);)
			count += strtoull(at, &at, 10);
	}
	free(sysfs);
	return count;
}

static void batches(void)
{
	const uint64_t rounds = 50;
	uint64_t before = count_irqs();
	struct queue queue = queue_create(fd);
	static struct job jobs[32];
	struct io_uring ring;

	ring_init(&ring, 0);
	for (uint64_t round = 0; round < rounds; round++) {
		for (int i = 0; i < 32; i++) {
			job_init(&jobs[i], &queue, 0);
			ring_add(&ring, &jobs[i]);
		}
		for (int i = 0; i < 32; i++)
			MUST(!ring_result(&ring, NULL));
	}
	MUST(count_irqs() > before && count_irqs() - before <= 2 * rounds);
}

static void await_work(void)
{
	MUST(EVENTUALLY(device_fdinfo(fd, "drm-engine-npu:")));
}

static void pause_vm(void)
{
	struct queue hog = queue_create(fd);
	uint64_t busy;

	queue_hog(&hog);
	await_work();
	ask("pause");
	busy = device_fdinfo(fd, "drm-engine-npu:");
	MUST(EVENTUALLY(device_fdinfo(fd, "drm-engine-npu:") > busy + 200 * MS));
	works();
}

static void slow(void)
{
	struct queue queue = queue_create(fd);

	queue_stage(&queue, NPU_FAULT_DELAY, device_query(fd).timeout_ms * 5 / 4);
	MUST(!queue_sync(&queue));
}

/* Jobs in the device and behind its window, each with a fence, end when the host does @action. */
static void lose(const char *action)
{
	struct drm_npu_bo_create create = { .size = PAGE };
	struct queue queue = queue_create(fd), hog = queue_create(fd);
	uint32_t syncobj = syncobj_create(fd), timeout_ms = device_query(fd).timeout_ms;
	struct bo bo = bo_create(fd, PAGE);
	int fences[MANY];
	int64_t start;

	queue_hog(&hog);
	for (int i = 0; i < MANY; i++) {
		struct job job;

		job_init(&job, &queue, 0);
		job.args.fault = NPU_FAULT_DELAY;
		job.args.fault_ms = FOREVER_MS;
		job_signal(&job, syncobj, 0);
		MUST(!job_submit(&job) && !drmSyncobjExportSyncFile(fd, syncobj, &fences[i]));
	}
	await_work();
	ask(action);
	start = now_ns();
	for (int i = 0; i < MANY; i++)
		MUST(EVENTUALLY(sync_file_status(fences[i]) == -ENODEV));
	/* Unplugging has delays of its own. */
	MUST(!strcmp(action, "unplug") || now_ns() - start < MS * (timeout_ms + SLACK_MS));
	MUST(call(fd, DRM_IOCTL_NPU_BO_CREATE, &create) == -ENODEV);
	memset(bo.map, 1, PAGE);
}

static void killed(void)
{
	lose("kill");
}

static void unplugged(void)
{
	lose("unplug");
}

static void stopped(void)
{
	lose("stop");
	ask("continue");
}

/* With nothing in flight, the first call that needs the device finds out. */
static void killed_idle(void)
{
	struct drm_npu_bo_create create = { .size = PAGE };

	ask("kill");
	MUST(call(fd, DRM_IOCTL_NPU_BO_CREATE, &create) == -ENODEV);
}

static uint64_t references(int file)
{
	char text[KIB];

	MUST(read_text(text, sizeof(text), "/proc/self/fdinfo/%d", file) > 0);
	return number_after(text, "count:");
}

static void continued(void)
{
	const size_t size = 256ULL * MIB;
	int memfd = memfd_create("target", MFD_ALLOW_SEALING), dmabuf;
	struct queue hog = queue_create(fd), late = queue_create(fd);
	struct drm_npu_queue_wait state;
	char *sysfs = device_sysfs(fd);
	uint32_t *reused, word, handle;
	uint64_t alone;

	MUST(!ftruncate(memfd, PAGE));
	dmabuf = udmabuf_create(memfd, 0, PAGE);
	alone = references(dmabuf);
	handle = bo_import(fd, dmabuf);
	queue_hog(&hog);
	await_work();
	ask("stop");
	queue_fill(&late, handle, 1, VALUE);
	MUST(queue_wait(&late, 1, PATIENCE_MS, &state) == -ENODEV || state.error == ENODEV);
	close(fd);

	/* Had the hog's pages been freed, they would be among these. */
	reused = mmap(NULL, size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	MUST(reused != MAP_FAILED);
	MUST(references(dmabuf) > alone);
	ask("continue");
	ask("await sleep");
	MUST(words_equal(reused, size / 4, 0));
	MUST(pread(memfd, &word, sizeof(word), 0) == sizeof(word) && !word);

	MUST(!write_text(strrchr(sysfs, '/') + 1, "/sys/bus/virtio/drivers/npu/unbind"));
	MUST(EVENTUALLY(references(dmabuf) == alone));
	MUST(!write_text(strrchr(sysfs, '/') + 1, "/sys/bus/virtio/drivers/npu/bind"));
	free(sysfs);
}

static void reboot_busy(void)
{
	struct queue hog = queue_create(fd);

	queue_hog(&hog);
	await_work();
	ask("reset");
}

static const struct {
	const char *name;
	void (*run)(void);
} scenes[] = {
	{ "backend", backend },	    { "gigabyte", gigabyte },
	{ "churn", churn },	    { "budget", budget },
	{ "many", many },	    { "full-abort", full_abort },
	{ "batches", batches },	    { "pause", pause_vm },
	{ "slow", slow },	    { "killed", killed },
	{ "unplugged", unplugged }, { "stopped", stopped },
	{ "continued", continued }, { "killed-idle", killed_idle },
	{ "reboot", reboot_busy },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (!strcmp(argv[1], scenes[i].name)) {
			fd = device_open();
			scenes[i].run();
			return 0;
		}
	}
	fputs("usage: guest SCENE\n", stderr);
	return 2;
}
