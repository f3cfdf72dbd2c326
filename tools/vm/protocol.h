/* SPDX-License-Identifier: MIT */
/* What npu-vm and the guest's init say to each other. Both come from one build. */
#ifndef NPU_VM_PROTOCOL_H
#define NPU_VM_PROTOCOL_H

#include <linux/fuse.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define ARRAY_SIZE(a)		(sizeof(a) / sizeof((a)[0]))
#ifndef __printf
#define __printf(f, a)		__attribute__((__format__(__printf__, f, a)))
#endif
#ifndef __noreturn
#define __noreturn		__attribute__((__noreturn__))
#endif

/* The initramfs folder with the modules. It stays mounted under the same name. */
#define NPU_GUEST_NAME		"/npu-vm"
#define NPU_GUEST_DIR		"/dev" NPU_GUEST_NAME
#define NPU_GUEST_MODULE	NPU_GUEST_DIR "/npu.ko"

/* This file in the initramfs is a series of strings, each starting with an enum npu_job_key. */
#define NPU_JOB_FILE		"/job"

enum npu_job_key {
	NPU_JOB_ARG = 'a',
	NPU_JOB_ENV = 'e',
	NPU_JOB_CWD = 'c',
	NPU_JOB_UID = 'u',
	NPU_JOB_GROUP = 'g',		/* the first is the primary group */
	NPU_JOB_UMASK = 'k',
	NPU_JOB_MAX_FILES = 'f',
	NPU_JOB_HOSTNAME = 'h',
	NPU_JOB_SHARE = 's',		/* a writable folder */
	NPU_JOB_FUSE = 'F',		/* 1: those come over FUSE; 0: the Nth has the 9p tag "rwN" */
	NPU_JOB_TEMP = 't',		/* a folder in which new entries are private */
	NPU_JOB_MODULE = 'm',		/* "PATH PARAMETERS", in the order of loading */
	NPU_JOB_NODES = 'n',		/* how many device nodes must appear */
	NPU_JOB_VIRTIO = 'v',		/* 1: NPU_DEVICE names a virtio device */
	NPU_JOB_TERMINAL = 'T',		/* 1: stdin and stdout are a terminal */
	NPU_JOB_ONE_OUTPUT = 'o',	/* 1: stderr is the same file as stdout */
};

/* The virtio serial ports, which carry frames and FUSE's messages. */
enum npu_port { NPU_PORT_CHANNEL = 1, NPU_PORT_FILES };

enum npu_frame_type {
	/* From the guest */
	NPU_FRAME_READY,	/* booted; waits for START */
	NPU_FRAME_STDOUT,
	NPU_FRAME_STDERR,
	NPU_FRAME_CONSUMED,	/* int32_t: so many bytes of stdin were passed on */
	NPU_FRAME_EXITED,	/* int32_t: the command's status */
	NPU_FRAME_REPORT,	/* text: evidence of a kernel bug */
	NPU_FRAME_DONE,		/* files are written back; the VM can be killed */
	/* From the host */
	NPU_FRAME_START,	/* struct timespec: the time of day */
	NPU_FRAME_STDIN,	/* empty at the end of the input */
	NPU_FRAME_WINSIZE,	/* struct winsize */
	NPU_FRAME_BROKEN,	/* int32_t: nobody reads this descriptor any more */
};

/* Also the most stdin that may be unconsumed, so that sending it never blocks the host. */
#define NPU_FRAME_MAX		32760

/* Init's last console line if it gives up. The channel may not exist at that point. */
#define NPU_GUEST_FAILED	"npu-vm guest: "

struct npu_vm_frame {
	uint32_t type;
	uint32_t size;
	union {
		int32_t value;
		char data[NPU_FRAME_MAX];
	};
};

struct npu_channel {
	int fd;
	size_t filled;
	struct npu_vm_frame frame;
};

#define NPU_FILES_DATA_MAX	(1 << 20)

/* Both headers start with the length of the whole message. */
union npu_files_message {
	struct fuse_in_header in;
	struct fuse_out_header out;
	char bytes[NPU_FILES_DATA_MAX + FUSE_MIN_READ_BUFFER];
};

int npu_write_all(int fd, const void *data, size_t size);
int npu_channel_send(struct npu_channel *channel, uint32_t type, const void *data, size_t size);
int npu_channel_send_value(struct npu_channel *channel, uint32_t type, int32_t value);
int npu_channel_receive(struct npu_channel *channel);
int npu_files_receive(int fd, union npu_files_message *message);
bool npu_files_wants_reply(const union npu_files_message *request);

#endif
