// SPDX-License-Identifier: MIT
/* The initramfs: the guest's init, the modules, and the description of what to run. */
#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm.h"

/* Carried inside npu-vm, so that there is no second file to find or to mismatch. */
asm(".pushsection .rodata\n"
	"npu_init_start: .incbin \"" NPU_VM_INIT "\"\n"
	"npu_init_end:\n"
	".popsection");

struct initramfs {
	const struct npu_kernel *kernel;
	struct npu_blob archive;
	struct npu_blob job;
	struct npu_list modules;	/* names seen so far, with underscores */
};

static void archive_align(struct npu_blob *archive)
{
	npu_blob_add(archive, "\0\0\0", -archive->size % 4);
}

/* Documentation/driver-api/early-userspace/buffer-format.rst */
static void archive_add(struct npu_blob *archive, const char *path, mode_t mode, const void *data,
			size_t size)
{
	const char *header = npu_format("070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s", 0, mode,
					0, 1, 0, size, 0, strlen(path) + 1, 0, path);

	npu_blob_add(archive, header, strlen(header) + 1);
	archive_align(archive);
	npu_blob_add(archive, data, size);
	archive_align(archive);
}

static void job_add(struct initramfs *fs, enum npu_job_key key, const char *value)
{
	const char *item = npu_format("%c%s", key, value);

	npu_blob_add(&fs->job, item, strlen(item) + 1);
}

static void job_add_number(struct initramfs *fs, enum npu_job_key key, unsigned long value)
{
	job_add(fs, key, npu_format("%lu", value));
}

static bool blob_holds(struct npu_blob blob, uint64_t offset, uint64_t size)
{
	return offset <= blob.size && size <= blob.size - offset;
}

/* The value of "depends" in the .modinfo section: names with commas between them. */
static char *module_depends(const char *name, struct npu_blob module)
{
	const Elf64_Ehdr *elf = (const void *)module.data;
	const Elf64_Shdr *sections;

	if (module.size < sizeof(*elf) || elf->e_shstrndx >= elf->e_shnum ||
	    !blob_holds(module, elf->e_shoff, elf->e_shnum * sizeof(*sections)))
		npu_die("the module %s is damaged", name);
	sections = (const void *)(module.data + elf->e_shoff);

	for (const Elf64_Shdr *section = sections; section < sections + elf->e_shnum; section++) {
		uint64_t title = sections[elf->e_shstrndx].sh_offset + section->sh_name;
		char *item, *end;

		if (title >= module.size || strcmp(module.data + title, ".modinfo") != 0 ||
		    !blob_holds(module, section->sh_offset, section->sh_size))
			continue;
		item = module.data + section->sh_offset;
		for (end = item + section->sh_size; item < end; item += strlen(item) + 1)
			if (!strncmp(item, "depends=", strlen("depends=")))
				return npu_format("%s", item + strlen("depends="));
	}
	return NULL;
}

static void module_add_named(struct initramfs *fs, const char *name);

static void module_add(struct initramfs *fs, const char *name, struct npu_blob module,
		       const char *params)
{
	const char *path = npu_format(NPU_GUEST_DIR "/%s.ko", name);
	char *depends = module_depends(name, module);

	while (depends && *depends)
		module_add_named(fs, strsep(&depends, ","));
	archive_add(&fs->archive, path, S_IFREG | 0644, module.data, module.size);
	job_add(fs, NPU_JOB_MODULE, npu_format("%s %s", path, params));
}

static void module_add_named(struct initramfs *fs, const char *name)
{
	char *canonical = npu_format("%s", name);
	struct npu_blob module;

	for (char *dash = canonical; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (size_t i = 0; i < fs->modules.count; i++)
		if (!strcmp(fs->modules.items[i], canonical))
			return;
	npu_list_add(&fs->modules, canonical);

	module = npu_kernel_module(fs->kernel, name);
	if (module.size)
		module_add(fs, canonical, module, "");
}

static void modules_add(struct initramfs *fs, const struct npu_options *options)
{
	static const char *const ours[] = { "virtio_pci", "virtio_console", "9pnet_virtio", "9p" };

	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		module_add_named(fs, ours[i]);
	if (fs->kernel->has_fuse)
		module_add_named(fs, "fuse");
	module_add(fs, "keep_awake", npu_keep_awake_build(fs->kernel, options->verbose), "");
	for (size_t i = 0; i < options->preloads.count; i++)
		module_add_named(fs, options->preloads.items[i]);
	module_add(fs, "npu", npu_driver_build(fs->kernel, options->verbose),
		   npu_format("devices=%u%s", options->kernel_devices, options->module_params));
}

static void job_add_identity(struct initramfs *fs, bool root)
{
	static gid_t groups[NGROUPS_MAX];
	int count = root ? 0 : getgroups(ARRAY_SIZE(groups), groups);
	char hostname[HOST_NAME_MAX + 1] = "";
	mode_t mask = umask(0);
	struct rlimit files;

	umask(mask);
	job_add_number(fs, NPU_JOB_UMASK, mask);
	job_add_number(fs, NPU_JOB_UID, root ? 0 : geteuid());
	job_add_number(fs, NPU_JOB_GROUP, root ? 0 : getegid());
	for (int i = 0; i < count; i++)
		job_add_number(fs, NPU_JOB_GROUP, groups[i]);
	getrlimit(RLIMIT_NOFILE, &files);
	job_add_number(fs, NPU_JOB_MAX_FILES, files.rlim_cur);
	gethostname(hostname, sizeof(hostname) - 1);
	job_add(fs, NPU_JOB_HOSTNAME, hostname);
}

static void job_add_environment(struct initramfs *fs)
{
	const struct npu_kernel *kernel = fs->kernel;
	bool tree = kernel->modules == kernel->build;

	setenv("NPU_VM_MODULE", NPU_GUEST_MODULE, 1);
	setenv("NPU_VM_MODULE_DIR", npu_format("%s%s", kernel->modules, tree ? "" : "/kernel"), 1);
	for (char **variable = environ; *variable; variable++)
		job_add(fs, NPU_JOB_ENV, *variable);
}

static void job_add_folders(struct initramfs *fs, const struct npu_options *options)
{
	const char *const temps[] = { "/tmp", "/var/tmp", "/run", "/run/lock",
				      getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR") };
	const char *resolved[ARRAY_SIZE(temps)];

	job_add(fs, NPU_JOB_CWD, options->cwd);
	job_add_number(fs, NPU_JOB_FUSE, fs->kernel->has_fuse);
	for (size_t i = 0; i < options->shares.count; i++)
		job_add(fs, NPU_JOB_SHARE, options->shares.items[i]);
	for (size_t i = 0; i < ARRAY_SIZE(temps); i++) {
		const char *temp = temps[i] ? npu_path_resolve(temps[i]) : NULL;
		bool wanted = temp && !npu_options_shared(options, temp);

		resolved[i] = temp ?: "";
		for (size_t earlier = 0; wanted && earlier < i; earlier++)
			wanted = strcmp(temp, resolved[earlier]) != 0;
		if (wanted)
			job_add(fs, NPU_JOB_TEMP, temp);
	}
}

/* With "2>&1", one pipe in the guest keeps the order of the lines. */
static bool outputs_are_one(void)
{
	struct stat out, err;

	return !fstat(STDOUT_FILENO, &out) && !fstat(STDERR_FILENO, &err) &&
	       out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

int npu_initramfs_create(const struct npu_options *options, const struct npu_kernel *kernel,
			 bool terminal)
{
	static const char *const folders[] = { "/dev", (NPU_GUEST_DIR), "/proc", "/sys", "/host" };
	struct initramfs fs = { .kernel = kernel };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		archive_add(&fs.archive, folders[i], S_IFDIR | 0755, NULL, 0);
	archive_add(&fs.archive, "/init", S_IFREG | 0755, npu_init_start,
		    (uintptr_t)npu_init_end - (uintptr_t)npu_init_start);
	modules_add(&fs, options);

	for (size_t i = 0; i < options->command.count; i++)
		job_add(&fs, NPU_JOB_ARG, options->command.items[i]);
	job_add_identity(&fs, options->root);
	job_add_environment(&fs);
	job_add_folders(&fs, options);
	job_add_number(&fs, NPU_JOB_NODES,
		       options->kernel_devices + (options->vhost_user ? options->devices : 0));
	job_add_number(&fs, NPU_JOB_VIRTIO, options->vhost_user);
	job_add_number(&fs, NPU_JOB_TERMINAL, terminal);
	job_add_number(&fs, NPU_JOB_ONE_OUTPUT, outputs_are_one());

	archive_add(&fs.archive, NPU_JOB_FILE, S_IFREG | 0600, fs.job.data, fs.job.size);
	archive_add(&fs.archive, "TRAILER!!!", 0, NULL, 0);
	return npu_blob_to_fd(fs.archive);
}
