// SPDX-License-Identifier: MIT
/* Find the guest's kernel, its headers and its modules. */
#include <asm/bootparam.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vm.h"

#define TREE_IMAGE	"/arch/x86/boot/bzImage"
#define INSTALL_HINT	"install linux-image-amd64 and its headers (Debian 12: linux-image-6.12-amd64)"
#define SECTOR		512

/* Documentation/arch/x86/boot.rst */
static const struct setup_header *image_header(struct npu_blob image)
{
	const struct boot_params *params = (const void *)image.data;

	if (image.size < sizeof(*params) || memcmp(&params->hdr.header, "HdrS", 4))
		return NULL;
	return &params->hdr;
}

static const char *image_release(const char *path)
{
	static char start[UINT16_MAX + 2 * SECTOR];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	const struct setup_header *header;
	const char *version;
	ssize_t got;

	if (fd < 0)
		return NULL;
	got = read(fd, start, sizeof(start) - 1);
	close(fd);
	header = image_header((struct npu_blob){ start, got < 0 ? 0 : got });
	if (!header)
		return NULL;
	version = start + SECTOR + header->kernel_version;
	return npu_format("%.*s", (int)strcspn(version, " "), version);
}

/* Whether the option is built in or a module. */
static bool config_has(const char *path, const char *option)
{
	return strstr(npu_blob_read(path).data, npu_format("\nCONFIG_%s=", option));
}

/* Returns NULL, or why this image will not do. */
static const char *kernel_examine(struct npu_kernel *kernel, const char *image)
{
	size_t length = strlen(image), tail = strlen(TREE_IMAGE);
	const char *config, *reason;

	if (access(image, R_OK))
		return npu_format("cannot read %s: %m; root can allow it with 'chmod a+r'", image);
	kernel->image = image;
	kernel->release = image_release(image);
	if (!kernel->release)
		return npu_format("%s is not an x86 Linux boot image", image);

	if (length > tail && !strcmp(image + length - tail, TREE_IMAGE)) {
		kernel->build = npu_format("%.*s", (int)(length - tail), image);
		kernel->modules = kernel->build;
	} else {
		kernel->modules = npu_format("/lib/modules/%s", kernel->release);
		kernel->build = npu_format("%s/build", kernel->modules);
	}

	config = npu_format("%s/.config", kernel->build);
	if (access(config, R_OK))
		return npu_format("%s has no headers in %s: install linux-headers-%s", image,
				  kernel->build, kernel->release);
	reason = npu_driver_check_kernel(kernel->build);
	if (reason)
		return reason;
	kernel->has_fuse = config_has(config, "FUSE_FS");
	kernel->id = npu_hash_file_version(npu_hash_file_version(NPU_HASH_INIT, image), config);
	return NULL;
}

static int newest_first(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* The running kernel has no say: it may be older, or not be in /boot at all. */
static void kernel_search(struct npu_kernel *kernel)
{
	const char *reasons = "";
	glob_t found;

	if (glob("/boot/vmlinuz-*", 0, NULL, &found))
		npu_die("there is no kernel in /boot: " INSTALL_HINT ", or use --kernel");
	qsort(found.gl_pathv, found.gl_pathc, sizeof(*found.gl_pathv), newest_first);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *reason = kernel_examine(kernel, found.gl_pathv[i]);

		if (!reason)
			return;
		reasons = npu_format("%s\n  %s", reasons, reason);
	}
	npu_die("no kernel in /boot is suitable; " INSTALL_HINT ", or use --kernel%s", reasons);
}

void npu_kernel_find(struct npu_kernel *kernel, const char *path)
{
	const char *image, *reason;
	struct stat st;

	if (!path) {
		kernel_search(kernel);
		return;
	}
	if (!stat(path, &st) && S_ISDIR(st.st_mode))
		path = npu_format("%s" TREE_IMAGE, path);
	image = npu_path_resolve(path);
	if (!image)
		npu_die("--kernel: cannot read %s: %m", path);
	reason = kernel_examine(kernel, image);
	if (reason)
		npu_die("--kernel: %s", reason);
}

/* QEMU can enter a kernel with PVH support uncompressed, which saves an emulator much time. */
const char *npu_kernel_boot_image(const struct npu_kernel *kernel)
{
	const char *config = npu_format("%s/.config", kernel->build);
	const struct setup_header *header;
	struct npu_blob image, payload;
	const char *unpacked;
	size_t start;

	/* The PVH entry runs instrumented code before KASAN has its shadow memory. */
	if (!config_has(config, "PVH") || config_has(config, "KASAN"))
		return kernel->image;
	image = npu_blob_read(kernel->image);
	header = image_header(image);
	if (!header)
		return kernel->image;
	start = (size_t)(header->setup_sects + 1) * SECTOR + header->payload_offset;
	if (header->payload_length < SECTOR || start + header->payload_length > image.size)
		return kernel->image;

	/* Kbuild appends the unpacked size, except to gzip, which ends with it anyway. */
	payload.data = image.data + start;
	payload.size = header->payload_length - (*payload.data == '\x1f' ? 0 : sizeof(uint32_t));
	unpacked = npu_cache_unpack(kernel->id, payload);
	free(image.data);
	return unpacked ? unpacked : kernel->image;
}

/* Looks in a list of paths such as modules.order. Returns the path without its suffix. */
static const char *module_lookup(const struct npu_kernel *kernel, const char *list,
				 const char *name)
{
	char *rest = npu_blob_read(npu_format("%s/%s", kernel->modules, list)).data;

	while (rest) {
		const char *line = strsep(&rest, "\n");
		const char *file = basename(line);
		size_t i = 0;

		while (name[i] && file[i] &&
		       (name[i] == file[i] || (strchr("-_", name[i]) && strchr("-_", file[i]))))
			i++;
		if (!name[i] && file[i] == '.')
			return npu_format("%s/%.*s", kernel->modules, (int)(file + i - line), line);
	}
	return NULL;
}

/* Returns the module uncompressed, or nothing if it is built in. */
struct npu_blob npu_kernel_module(const struct npu_kernel *kernel, const char *name)
{
	static const char *const suffixes[] = { ".ko", ".ko.xz", ".ko.zst", ".ko.gz" };
	const char *stem = module_lookup(kernel, "modules.order", name);

	if (!stem && module_lookup(kernel, "modules.builtin", name))
		return (struct npu_blob){};

	for (size_t i = 0; stem && i < ARRAY_SIZE(suffixes); i++) {
		const char *path = npu_format("%s%s", stem, suffixes[i]), *unpacked;
		struct npu_blob module;

		if (access(path, F_OK))
			continue;
		module = npu_blob_read(path);
		if (!strncmp(module.data, ELFMAG, SELFMAG))
			return module;
		unpacked = npu_cache_unpack(npu_hash_file_version(NPU_HASH_INIT, path), module);
		if (!unpacked)
			npu_die("cannot decompress %s: install xz-utils, zstd and gzip", path);
		return npu_blob_read(unpacked);
	}
	npu_die("kernel %s has no module %s", kernel->release, name);
}
