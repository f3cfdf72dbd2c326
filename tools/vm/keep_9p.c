// SPDX-License-Identifier: MIT
/*
 * Linux's 9p transport cannot resume: the guest would lose the host's files at its first suspend.
 * Only kernel code can exempt a device from suspend, hence this module.
 */
#include <string.h>

#include "vm.h"

static const char keep_9p_source[] =
	"#include <linux/module.h>\n"
	"#include <linux/pci.h>\n"
	"static int __init keep_9p_init(void)\n"
	"{\n"
	"	struct pci_dev *pci = NULL;\n"
	"	while ((pci = pci_get_device(PCI_VENDOR_ID_REDHAT_QUMRANET, 0x1009, pci)))\n"
	"		dev_pm_syscore_device(&pci->dev, true);\n"
	"	return 0;\n"
	"}\n"
	"module_init(keep_9p_init);\n"
	"MODULE_DESCRIPTION(\"Keep 9p devices running through suspend\");\n"
	"MODULE_LICENSE(\"Dual MIT/GPL\");\n";

static void text_store(const char *folder, const char *name, const char *text)
{
	struct npu_blob blob = {};

	npu_blob_add(&blob, text, strlen(text));
	npu_cache_store(npu_format("%s/%s", folder, name), blob);
}

struct npu_blob npu_keep_9p_build(const struct npu_kernel *kernel, bool verbose)
{
	uint64_t key = npu_hash(kernel->id, keep_9p_source, sizeof(keep_9p_source));
	const char *cached = npu_cache_path("driver", key);
	const char *objects = npu_cache_objects(key);
	const char *const argv[] = { "/usr/bin/env", "MAKEFLAGS=", "make", "-C", kernel->build,
				     npu_format("M=%s", objects), "CONFIG_DEBUG_INFO_BTF_MODULES=",
				     "modules", NULL };
	int lock = npu_module_lock(objects);

	if (!npu_cache_has(cached)) {
		text_store(objects, "keep_9p.c", keep_9p_source);
		text_store(objects, "Kbuild", "obj-m := keep_9p.o\n");
		npu_module_compile(kernel, "a helper module", argv, lock, verbose);
		npu_cache_store(cached, npu_module_strip(objects, "keep_9p"));
	}
	npu_module_unlock(lock);
	return npu_blob_read(cached);
}
