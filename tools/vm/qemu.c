// SPDX-License-Identifier: MIT
/* Start QEMU and the vhost-user devices. They meet over socket pairs, which leave no file. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "vm.h"

#define QEMU		"qemu-system-x86_64"
#define DEVICE		"npu-vhost-user"
#define KVM_PROBE_MS	3000

/* An emulator walks five-level page tables, and runs "rep movsb", slowly. */
#define TCG_CPU		"max,la57=off,erms=off,fsrm=off"

/*
 * QEMU 7.2 can keep a stale translation of code that another CPU patches, and the guest then dies
 * of an int3. A kernel patches itself most as it boots, so the other CPUs wait for our init.
 * A late CPU would take seconds to time its delay loop; emulated devices need no exact delays.
 */
#define TCG_ARGS	" maxcpus=1 noreplace-smp lpj=10000000"

/* Warnings and worse go to the console. The rest saves time, or suits a loaded host. */
#define KERNEL_ARGS								\
	"console=ttyS0 loglevel=5 oops=panic mitigations=off nokaslr "		\
	"cryptomgr.notests no_timer_check tsc=reliable i8042.noaux i8042.nokbd "	\
	"8250.nr_uarts=1 audit=0 rcupdate.rcu_expedited=1"

static const char *qemu_path, *device_path;

void npu_qemu_check(const struct npu_options *options)
{
	qemu_path = npu_path_search(QEMU);
	if (!qemu_path)
		npu_die(QEMU " is not on PATH: install qemu-system-x86");
	if (!options->vhost_user || !options->devices || options->sockets.count)
		return;

	device_path = npu_format("%s/" DEVICE, npu_path_own_folder());
	if (access(device_path, X_OK))
		device_path = npu_path_search(DEVICE);
	if (!device_path)
		npu_die(DEVICE " is not beside npu-vm or on PATH: install it, or use --backend kernel");
}

static void add(struct npu_list *args, const char *option, const char *value)
{
	npu_list_add(args, option);
	if (value)
		npu_list_add(args, value);
}

/* In QEMU's options, a comma is written twice. */
static const char *escape(const char *text)
{
	struct npu_blob escaped = {};

	npu_blob_add(&escaped, NULL, 0);
	for (; *text; text++)
		npu_blob_add(&escaped, *text == ',' ? ",," : text, *text == ',' ? 2 : 1);
	return escaped.data;
}

static void socket_pair(int fds[2])
{
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		npu_die("cannot create a socket pair: %m");
}

struct launch {
	struct npu_list args;
	struct npu_spawn spawn;
	size_t kept;
};

/* QEMU inherits @fd, and launch_finish() closes our copy. */
static int launch_give(struct launch *launch, int fd)
{
	launch->spawn.keep[launch->kept++] = fd;
	return fd;
}

static void launch_add_chardev(struct launch *launch, const char *id, int fd)
{
	launch_give(launch, fd);
	add(&launch->args, "-chardev", npu_format("socket,id=%s,fd=%d", id, fd));
}

/* Give QEMU one end of a socket pair as the chardev @id, and return the other. */
static int launch_add_pair(struct launch *launch, const char *id)
{
	int fds[2];

	socket_pair(fds);
	launch_add_chardev(launch, id, fds[1]);
	return fds[0];
}

/* Start QEMU's command line, and return our end of the guest's console. */
static int launch_begin(struct launch *launch, const char *image, bool kvm, unsigned int cpus)
{
	struct npu_list *args = &launch->args;

	add(args, qemu_path, "-nodefaults");
	add(args, "-no-user-config", NULL);
	add(args, "-display", "none");
	add(args, "-machine", "q35,sata=off,smbus=off,usb=off,vmport=off,smm=off");
	add(args, "-accel", kvm ? "kvm" : "tcg");
	add(args, "-cpu", kvm ? "host" : TCG_CPU);
	add(args, "-smp", npu_format("%u", cpus));
	add(args, "-kernel", image);
	add(args, "-serial", "chardev:console");
	return launch_add_pair(launch, "console");
}

static pid_t launch_finish(struct launch *launch)
{
	pid_t pid;

	launch->spawn.argv = launch->args.items;
	pid = npu_process_spawn(&launch->spawn);
	while (launch->kept)
		close(launch->spawn.keep[--launch->kept]);
	return pid;
}

/* Without a root file system, a kernel that boots at all soon says that it has none. */
static bool kvm_probe(const char *image)
{
	struct launch launch = {};
	struct npu_console console = { .fd = launch_begin(&launch, image, true, 2) };
	struct pollfd output = { .fd = console.fd, .events = POLLIN };
	pid_t pid;

	add(&launch.args, "-m", "512M");
	add(&launch.args, "-no-reboot", NULL);
	add(&launch.args, "-append", KERNEL_ARGS " loglevel=1 panic=-1");
	pid = launch_finish(&launch);
	while (!console.dead && poll(&output, 1, KVM_PROBE_MS) > 0 && npu_console_read(&console))
		;
	npu_process_kill(pid);
	close(console.fd);
	return console.report.size && strstr(console.report.data, "Unable to mount root");
}

static bool kvm_unused(const char *why)
{
	fprintf(stderr, "npu-vm: not using KVM: %s (NPU_VM_ACCEL=tcg hides this)\n", why);
	return false;
}

/* /dev/kvm can exist and yet hang a guest. The verdict holds until the host reboots. */
static bool kvm_works(const char *image)
{
	const char *choice = getenv("NPU_VM_ACCEL"), *cached;
	struct npu_blob boot, verdict = {};

	if (choice && *choice) {
		if (strcmp(choice, "kvm") != 0 && strcmp(choice, "tcg") != 0)
			npu_die("NPU_VM_ACCEL is '%s', but must be kvm or tcg", choice);
		return *choice == 'k';
	}
	if (access("/dev/kvm", F_OK))
		return false;
	if (access("/dev/kvm", R_OK | W_OK))
		return kvm_unused(npu_format("cannot open /dev/kvm: %m"));

	boot = npu_blob_read("/proc/sys/kernel/random/boot_id");
	cached = npu_cache_path("kvm", npu_hash_file_version(npu_hash(NPU_HASH_INIT, boot.data,
								      boot.size), qemu_path));
	if (!npu_cache_has(cached)) {
		npu_blob_add(&verdict, kvm_probe(image) ? "1\n" : "0\n", 2);
		npu_cache_store(cached, verdict);
	}
	return *npu_blob_read(cached).data == '1' ||
	       kvm_unused("a trial boot with it failed; NPU_VM_ACCEL=kvm tries it anyway");
}

/* Returns our end of the new serial port. */
static int port_add(struct launch *launch, const char *id, enum npu_port port)
{
	add(&launch->args, "-device", npu_format("virtserialport,chardev=%s,nr=%d", id, port));
	return launch_add_pair(launch, id);
}

static void folder_export(struct npu_list *args, const char *tag, const char *path, bool writable)
{
	add(args, "-fsdev", npu_format("local,id=%s,path=%s,security_model=none,multidevs=remap%s",
				       tag, escape(path), writable ? "" : ",readonly=on"));
	add(args, "-device", npu_format("virtio-9p-pci,fsdev=%s,mount_tag=%s", tag, tag));
}

/* Returns the process that serves them, or 0 if QEMU does. */
static pid_t shares_add(struct launch *launch, const struct npu_list *shares, bool has_fuse)
{
	struct npu_spawn server = { .err = launch->spawn.err };
	struct npu_list argv = {};
	pid_t pid;

	if (!has_fuse) {
		for (size_t i = 0; i < shares->count; i++)
			folder_export(&launch->args, npu_format("rw%zu", i), shares->items[i], true);
		return 0;
	}
	add(&argv, "/proc/self/exe", NPU_VM_SERVE_FILES);
	for (size_t i = 0; i < shares->count; i++)
		npu_list_add(&argv, shares->items[i]);
	server.argv = argv.items;
	server.in = port_add(launch, "files", NPU_PORT_FILES);
	pid = npu_process_spawn(&server);
	close(server.in);
	return pid;
}

static int device_connect(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (strlen(path) >= sizeof(address.sun_path))
		npu_die("--socket: the path %s is too long for a socket", path);
	memcpy(address.sun_path, path, strlen(path));
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		npu_die("cannot connect to %s: %m; start '" DEVICE " --socket-path %s' first", path,
			path);
	return fd;
}

static int device_start(struct npu_qemu *qemu, int log)
{
	const char *argv[4] = { device_path, "--fd" };
	struct npu_spawn spawn = { .argv = argv, .out = log, .err = log };
	int fds[2];

	socket_pair(fds);
	spawn.keep[0] = fds[1];
	argv[2] = npu_format("%d", fds[1]);
	qemu->devices[qemu->device_count++] = npu_process_spawn(&spawn);
	close(fds[1]);
	return fds[0];
}

/* Never with "reconnect", which replays a request. The root port allows hot-unplug. */
static void devices_add(struct npu_qemu *qemu, struct launch *launch,
			const struct npu_options *options)
{
	for (unsigned int i = 0; i < options->devices; i++) {
		int fd = options->sockets.count ? device_connect(options->sockets.items[i]) :
						  device_start(qemu, launch->spawn.err);

		launch_add_chardev(launch, npu_format("vhost%u", i), fd);
		add(&launch->args, "-device",
		    npu_format("pcie-root-port,id=port%u,chassis=%u", i, i + 1));
		add(&launch->args, "-device",
		    npu_format("vhost-user-gpio-pci,id=npu%u,bus=port%u,chardev=vhost%u", i, i, i));
	}
}

void npu_qemu_start(struct npu_qemu *qemu, const struct npu_options *options,
		    const struct npu_kernel *kernel, int initramfs)
{
	const char *image = npu_kernel_boot_image(kernel);
	struct launch launch = {};
	struct npu_list *args = &launch.args;
	bool kvm = kvm_works(image);

	qemu->console = launch_begin(&launch, image, kvm, options->cpus);
	qemu->log = npu_blob_to_fd((struct npu_blob){});
	launch.spawn.out = options->verbose ? STDERR_FILENO : qemu->log;
	launch.spawn.err = launch.spawn.out;

	add(args, "-initrd", npu_format("/proc/self/fd/%d", launch_give(&launch, initramfs)));
	add(args, "-append", npu_format(KERNEL_ARGS "%s%s%s", kvm ? "" : TCG_ARGS,
					options->verbose ? " loglevel=7" : "", options->append));
	add(args, "-object", npu_format("memory-backend-memfd,id=ram,share=on,size=%" PRIu64 "M",
					options->memory_mib));
	add(args, "-m", npu_format("%" PRIu64 "M", options->memory_mib));
	add(args, "-machine", "memory-backend=ram");
	if (!options->allow_reboot)
		add(args, "-no-reboot", NULL);

	add(args, "-device", "virtio-serial-pci,max_ports=3");
	qemu->channel = port_add(&launch, "channel", NPU_PORT_CHANNEL);
	folder_export(args, "root", "/", false);
	qemu->file_server = shares_add(&launch, &options->shares, kernel->has_fuse);
	if (options->vhost_user)
		devices_add(qemu, &launch, options);

	if (options->qmp) {
		struct stat st;

		/* QEMU would replace whatever is there. */
		if (!lstat(options->qmp, &st) && !S_ISSOCK(st.st_mode))
			npu_die("--qmp: %s exists and is not a socket", options->qmp);
		add(args, "-qmp", npu_format("unix:%s,server=on,wait=off", escape(options->qmp)));
		npu_process_own_file(options->qmp);
	}
	qemu->pid = launch_finish(&launch);
}
