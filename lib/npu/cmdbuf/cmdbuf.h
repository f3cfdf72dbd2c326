/* SPDX-License-Identifier: MIT */
/* Command buffers: their commands, the memory that those name, and what a job must bind. */
#ifndef NPU_LIB_CMDBUF_H
#define NPU_LIB_CMDBUF_H

#include "npu/core/buffer.h"
#include "npu/core/tensor.h"

enum {
	NPU_WORKSPACE_SLOT,
	NPU_TRACE_SLOT,
	/* From here on, one for each buffer and bound id. */
	NPU_FIRST_SLOT,
};

#define NPU_NONE UINT32_MAX

/* A buffer or an id that commands use. */
struct npu_symbol {
	/* The id, or the buffer's address. */
	u64 key;
	/* Held by the command buffer. */
	struct npu_buffer *buffer;
	/* The next in its bucket. */
	u32 next;
	/* Its entry in shapes, once a use that is no view has said what the id is. */
	u32 shape;
	u16 slot;
	u8 storage;

	/*
	 * Virtual: the first and last commands that use it, its size, and its place. A tensor that
	 * has only been declared has no first command yet.
	 */
	u32 first;
	u32 last;
	u64 bytes;
	u64 place;
};

/* A use of a virtual tensor, whose offset depends on the tensor's place. */
struct npu_fixup {
	u32 command;
	u32 symbol;
	/* Of the offset field, in the commands. */
	u32 position;
	u64 offset;
};

/* The bytes of a slot that an operand reaches. */
struct npu_reach {
	const char *name;
	u64 begin;
	u64 end;
	/* Of its tensor in the commands, or NPU_NONE for a scalar. */
	u32 position;
	u16 slot;
};

/* An output and another operand of the same command, which must not overlap. */
struct npu_pair {
	struct npu_reach out;
	struct npu_reach other;
	const char *op;
	u32 command;
	enum npu_alias alias;
};

/* A label that applies from @command on. Its text starts at @text in the labels' texts. */
struct npu_label {
	u32 command;
	u32 text;
};

struct npu_cmdbuf {
	struct npu_device *device;
	atomic_uint refs;
	bool check_only;
	/* Once this is set, nothing below changes, and the lock is not needed. */
	atomic_bool finalized;
	pthread_mutex_t lock;

	NPU_ARRAY(u8) commands;
	u32 nr_commands;

	NPU_ARRAY(struct npu_label) labels;
	NPU_ARRAY(char) label_texts;

	NPU_ARRAY(struct npu_symbol) symbols;
	u32 *buckets;
	u32 nr_buckets;

	NPU_ARRAY(struct npu_cmd_tensor) shapes;
	/* For each slot, its symbol and its needs. */
	NPU_ARRAY(u32) slots;
	NPU_ARRAY(struct npu_slot_needs) needs;
	NPU_ARRAY(struct npu_fixup) fixups;
	/* Of all operands, to check a workspace that lies in the same buffer. */
	NPU_ARRAY(struct npu_access) accesses;
	/* The pairs that only a job's bindings decide. */
	NPU_ARRAY(struct npu_pair) pairs;

	/* What the device runs. Each command was checked as it was recorded. */
	struct npu_program program;
	/* With a trace: the commands, with a timestamp before each and after the last. */
	void *traced;
	/* With the sanitizer's nan check: those commands with its probes, and what each looks at. */
	void *probed;
	struct npu_probe *probes;
	u32 nr_probes;
	struct npu_outline *outline;
	/* From the transport. */
	u32 handle;
};

void npu_cmdbuf_put(struct npu_cmdbuf *cmdbuf);

/* The symbol of a buffer's address or of an id; NPU_NONE if there is none. */
u32 npu_symbol_find(const struct npu_cmdbuf *cmdbuf, bool is_buffer, u64 key);

/* Make room for @more symbols, with their slots and shapes. */
bool npu_symbol_reserve(struct npu_cmdbuf *cmdbuf, u32 more);

/* Add a symbol, and unless it is virtual a slot, in reserved room. */
u32 npu_symbol_add(struct npu_cmdbuf *cmdbuf, u32 storage, u64 key, struct npu_buffer *buffer);

/* Drop the newest symbols, down to @count. */
void npu_symbol_truncate(struct npu_cmdbuf *cmdbuf, u32 count);

/* Do the two collide, if their slots start at these places of the same memory? */
bool npu_pair_collides(const struct npu_pair *pair, const u8 *commands, u64 out_base,
		       u64 other_base);

/* Place the virtual tensors, fix the offsets of their uses, and size the workspace's slot. */
bool npu_workspace_place(struct npu_cmdbuf *cmdbuf);

#endif
