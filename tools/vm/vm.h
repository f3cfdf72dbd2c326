/* SPDX-License-Identifier: MIT */
/*
 * npu-vm's host side. It is a short-lived program: any failure ends it through npu_die(), and
 * names and file contents are never freed.
 */
#ifndef NPU_VM_H
#define NPU_VM_H

#include "protocol.h"

#define NPU_EXIT_USAGE		2
#define NPU_EXIT_TIMEOUT	124
#define NPU_EXIT_FAILED		125

/* Each takes a slot on the PCI root bus. */
#define NPU_VM_MAX_DEVICES	8
#define NPU_VM_MAX_SHARES	16

/* With this and the writable folders as its arguments, npu-vm is their server. */
#define NPU_VM_SERVE_FILES	"--serve-files"

/* Bytes, followed by a NUL that @size does not count. */
struct npu_blob {
	char *data;
	size_t size;
};

/* Strings, followed by NULL. */
struct npu_list {
	const char **items;
	size_t count;
};

struct npu_options {
	bool vhost_user;
	unsigned int devices;		/* of the chosen back end */
	unsigned int kernel_devices;	/* the module's "devices" parameter */
	unsigned int cpus;
	uint64_t memory_mib;
	double timeout;			/* seconds, or 0 */
	bool root;
	bool verbose;
	bool allow_reboot;
	const char *kernel;
	const char *qmp;
	const char *append;
	const char *module_params;
	const char *cwd;
	struct npu_list shares;		/* canonical, and none inside another */
	struct npu_list sockets;
	struct npu_list preloads;
	struct npu_list command;
};

struct npu_kernel {
	const char *image;
	const char *release;
	const char *build;		/* where Kbuild builds a module for it */
	const char *modules;		/* holds modules.order */
	uint64_t id;			/* changes when the kernel does */
	bool has_fuse;
};

struct npu_qemu {
	pid_t pid;
	int channel;
	int console;
	int log;			/* a file with the stderr of QEMU and the devices */
	pid_t file_server;		/* or 0 */
	pid_t devices[NPU_VM_MAX_DEVICES];
	unsigned int device_count;
};

/* util.c */
#define NPU_HASH_INIT 0xcbf29ce484222325ULL
__noreturn __printf(1, 2) void npu_die(const char *format, ...);
__printf(1, 2) char *npu_format(const char *format, ...);
void npu_list_add(struct npu_list *list, const char *item);
void npu_blob_add(struct npu_blob *blob, const void *data, size_t size);
struct npu_blob npu_blob_read_fd(int fd);
struct npu_blob npu_blob_read(const char *path);
int npu_blob_to_fd(struct npu_blob blob);
uint64_t npu_hash(uint64_t hash, const void *data, size_t size);
uint64_t npu_hash_file_version(uint64_t hash, const char *path);
const char *npu_path_resolve(const char *path);
bool npu_path_within(const char *path, const char *folder);
const char *npu_path_own_folder(void);
const char *npu_path_search(const char *program);

/* process.c */
struct npu_spawn {
	const char *const *argv;	/* argv[0] is a path */
	int in, out, err;		/* 0 stands for /dev/null */
	int keep[NPU_VM_MAX_DEVICES + 5];	/* inherited; ends with 0 */
};

void npu_process_init(void);
pid_t npu_process_spawn(const struct npu_spawn *spawn);
bool npu_process_succeeds(pid_t pid);
void npu_process_kill(pid_t pid);
void npu_process_kill_all(void);
void npu_process_own_file(const char *path);

/* terminal.c */
bool npu_terminal_usable(void);
void npu_terminal_make_raw(void);
void npu_terminal_restore(void);

/* cache.c */
const char *npu_cache_path(const char *kind, uint64_t key);
const char *npu_cache_objects(uint64_t key);
bool npu_cache_has(const char *path);
void npu_cache_store(const char *path, struct npu_blob blob);
void npu_cache_trim(const char *path);
const char *npu_cache_unpack(uint64_t key, struct npu_blob packed);

/* options.c */
void npu_options_parse(struct npu_options *options, int argc, char **argv);
bool npu_options_shared(const struct npu_options *options, const char *path);

/* kernel.c */
void npu_kernel_find(struct npu_kernel *kernel, const char *path);
const char *npu_kernel_boot_image(const struct npu_kernel *kernel);
struct npu_blob npu_kernel_module(const struct npu_kernel *kernel, const char *name);

/* module.c */
int npu_module_lock(const char *objects);
void npu_module_unlock(int lock);
void npu_module_compile(const struct npu_kernel *kernel, const char *what,
			const char *const *argv, int lock, bool verbose);
struct npu_blob npu_module_strip(const char *objects, const char *name);

/* driver.c */
const char *npu_driver_check_kernel(const char *build);
struct npu_blob npu_driver_build(const struct npu_kernel *kernel, bool verbose);

/* keep_awake.c */
struct npu_blob npu_keep_awake_build(const struct npu_kernel *kernel, bool verbose);

/* initramfs.c */
extern const char npu_init_start[], npu_init_end[];
int npu_initramfs_create(const struct npu_options *options, const struct npu_kernel *kernel,
			 bool terminal);

/* qemu.c */
void npu_qemu_check(const struct npu_options *options);
void npu_qemu_start(struct npu_qemu *qemu, const struct npu_options *options,
		    const struct npu_kernel *kernel, int initramfs);

/* files/server.c */
int npu_files_serve(int count, char **paths);

/* console.c */
struct npu_console {
	int fd;
	bool echo;
	bool dead;			/* the guest has said its last word */
	bool was_paused;		/* so a stall that the guest reports is no bug */
	const char *failure;		/* why its init gave up */
	const char *killed;		/* the last process that it killed for lack of memory */
	struct npu_blob line;
	struct npu_blob recent;
	struct npu_blob report;		/* from the first sign of a kernel bug on */
};

bool npu_console_read(struct npu_console *console);
void npu_console_add_report(struct npu_console *console, const char *text, size_t size);

/* session.c */
int npu_session_run(struct npu_qemu *qemu, const struct npu_options *options, bool terminal);

#endif
