/* SPDX-License-Identifier: MIT */
/* The part of the vhost-user protocol that the device speaks. Numbers are in the host's order. */
#ifndef NPU_VHOST_PROTOCOL_H
#define NPU_VHOST_PROTOCOL_H

#include <linux/types.h>

enum vhost_user_request {
	VHOST_USER_GET_FEATURES = 1,
	VHOST_USER_SET_FEATURES = 2,
	VHOST_USER_SET_OWNER = 3,
	VHOST_USER_RESET_OWNER = 4,
	VHOST_USER_SET_MEM_TABLE = 5,
	VHOST_USER_SET_VRING_NUM = 8,
	VHOST_USER_SET_VRING_ADDR = 9,
	VHOST_USER_SET_VRING_BASE = 10,
	VHOST_USER_GET_VRING_BASE = 11,
	VHOST_USER_SET_VRING_KICK = 12,
	VHOST_USER_SET_VRING_CALL = 13,
	VHOST_USER_SET_VRING_ERR = 14,
	VHOST_USER_GET_PROTOCOL_FEATURES = 15,
	VHOST_USER_SET_PROTOCOL_FEATURES = 16,
	VHOST_USER_GET_QUEUE_NUM = 17,
	VHOST_USER_SET_VRING_ENABLE = 18,
	VHOST_USER_GET_CONFIG = 24,
	VHOST_USER_SET_CONFIG = 25,
};

/* In a header's flags. */
#define VHOST_USER_VERSION_MASK		0x3
#define VHOST_USER_VERSION		0x1
#define VHOST_USER_REPLY		0x4
#define VHOST_USER_NEED_REPLY		0x8

#define VHOST_USER_F_PROTOCOL_FEATURES	30

#define VHOST_USER_PROTOCOL_F_MQ	0
#define VHOST_USER_PROTOCOL_F_REPLY_ACK	3
#define VHOST_USER_PROTOCOL_F_CONFIG	9

/* In the number that goes with a ring's file descriptor. */
#define VHOST_USER_VRING_INDEX_MASK	0xff
#define VHOST_USER_VRING_NO_FD		0x100

#define VHOST_USER_MAX_REGIONS		8
#define VHOST_USER_MAX_CONFIG		256

struct vhost_user_header {
	__u32 request;
	__u32 flags;
	__u32 size;
};

struct vhost_user_state {
	__u32 index;
	__u32 num;
};

/* The addresses are in the VMM's address space. */
struct vhost_user_addr {
	__u32 index;
	__u32 flags;
	__u64 desc;
	__u64 used;
	__u64 avail;
	__u64 log;
};

struct vhost_user_region {
	__u64 guest_address;
	__u64 size;
	__u64 user_address;
	__u64 file_offset;
};

struct vhost_user_table {
	__u32 nr_regions;
	__u32 pad;
	struct vhost_user_region regions[VHOST_USER_MAX_REGIONS];
};

struct vhost_user_config {
	__u32 offset;
	__u32 size;
	__u32 flags;
	__u8 data[VHOST_USER_MAX_CONFIG];
};

union vhost_user_payload {
	__u64 number;
	struct vhost_user_state state;
	struct vhost_user_addr addr;
	struct vhost_user_table table;
	struct vhost_user_config config;
};

#endif
