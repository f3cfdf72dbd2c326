/* SPDX-License-Identifier: MIT */
/* The guest's init: a static program that npu-vm carries and puts in the initramfs. */
#ifndef NPU_VM_GUEST_H
#define NPU_VM_GUEST_H

#include "../protocol.h"

/* init.c */
__noreturn __printf(1, 2) void npu_guest_fail(const char *format, ...);
__printf(1, 2) char *npu_guest_format(const char *format, ...);
char **npu_job_list(enum npu_job_key key);
unsigned long npu_job_number(enum npu_job_key key);
int npu_port_open(enum npu_port port);

/* mounts.c */
void npu_mounts_early(void);
void npu_mounts_enter_host(void);

/* relay.c. The entry "N" of this mount is the Nth writable folder. */
#define NPU_RELAY_MOUNT NPU_GUEST_DIR "/shares"
void npu_relay_mount(void);
void npu_relay_finish(void);

/* command.c */
int npu_command_run(struct npu_channel *channel, const char *node);

/* audit.c */
void npu_audit_kernel(struct npu_channel *channel);

#endif
