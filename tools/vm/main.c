// SPDX-License-Identifier: MIT
/* npu-vm: run a host program in a guest that has the NPU driver loaded. */
#include <string.h>

#include "vm.h"

int main(int argc, char **argv)
{
	struct npu_options options;
	struct npu_kernel kernel;
	struct npu_qemu qemu = {};
	bool terminal;
	int initramfs;

	if (argc > 1 && !strcmp(argv[1], NPU_VM_SERVE_FILES))
		return npu_files_serve(argc - 2, argv + 2);

	npu_process_init();
	npu_options_parse(&options, argc, argv);
	npu_qemu_check(&options);
	npu_kernel_find(&kernel, options.kernel);

	terminal = npu_terminal_usable();
	initramfs = npu_initramfs_create(&options, &kernel, terminal);
	npu_qemu_start(&qemu, &options, &kernel, initramfs);
	return npu_session_run(&qemu, &options, terminal);
}
