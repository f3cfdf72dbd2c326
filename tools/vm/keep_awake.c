// SPDX-License-Identifier: MIT
/*
 * A module that exempts the guest's ties to the host from suspend, which only kernel code can do.
 * The 9p device (0x1009) cannot resume, nor on Linux 7.3 can the serial ports (0x1003). Init, which
 * loads the module, must not be frozen while others wait for it to carry their files.
 */
#include <string.h>

#include "vm.h"

static const char keep_awake_source[] =
	"#include <linux/module.h>\n"
	"#include <linux/pci.h>\n"
	"static int __init keep_awake_init(void)\n"
	"{\n"
	"	struct pci_dev *pci = NULL;\n"
	"	while ((pci = pci_get_device(PCI_VENDOR_ID_REDHAT_QUMRANET, PCI_ANY_ID, pci)))\n"
	"		if (pci->device == 0x1009 || pci->device == 0x1003)\n"
	"			dev_pm_syscore_device(&pci->dev, true);\n"
	"	current->flags |= PF_NOFREEZE;\n"
	"	return 0;\n"
	"}\n"
	"module_init(keep_awake_init);\n"
	"MODULE_DESCRIPTION(\"Keep the ties to the host through suspend\");\n"
	"MODULE_LICENSE(\"Dual MIT/GPL\");\n";

static void text_store(const char *folder, const char *name, const char *text)
{
	struct npu_blob blob = {};

	npu_blob_add(&blob, text, strlen(text));
	npu_cache_store(npu_format("%s/%s", folder, name), blob);
}

struct npu_blob npu_keep_awake_build(const struct npu_kernel *kernel, bool verbose)
{
	uint64_t key = npu_hash(kernel->id, keep_awake_source, sizeof(keep_awake_source));
	const char *cached = npu_cache_path("driver", key);
	const char *objects = npu_cache_objects(key);
	const char *const argv[] = { "/usr/bin/env", "MAKEFLAGS=", "make", "-C", kernel->build,
				     npu_format("M=%s", objects), "CONFIG_DEBUG_INFO_BTF_MODULES=",
				     "modules", NULL };
	int lock = npu_module_lock(objects);

	if (!npu_cache_has(cached)) {
		text_store(objects, "keep_awake.c", keep_awake_source);
		text_store(objects, "Kbuild", "obj-m := keep_awake.o\n");
		npu_module_compile(kernel, "a helper module", argv, lock, verbose);
		npu_cache_store(cached, npu_module_strip(objects, "keep_awake"));
	}
	npu_module_unlock(lock);
	return npu_blob_read(cached);
}
