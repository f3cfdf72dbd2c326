/* SPDX-License-Identifier: MIT */
/*
 * Recording one operation.
 *
 * Its function builds the command on the stack. It begins a record, loads the caller's operands
 * into the command's fields, and commits. All else comes from the command's description in the
 * engine: the operands' names, which are outputs, which are optional, which broadcast, and which
 * may be computed in place. The shape rules are the engine's too, and so are their messages.
 *
 * The first error sticks and makes the later steps do nothing. Every step returns it, but it need
 * only be looked at before the caller's struct or an operand's shape is relied on.
 */
#ifndef NPU_LIB_RECORD_H
#define NPU_LIB_RECORD_H

#include "cmdbuf.h"

/* A tensor that the caller gave. The command holds it as a tensor or as a scalar. */
struct npu_operand {
	const struct npu_field *field;
	const char *name;
	/* Its geometry as the caller gave it, before any reshaping. */
	struct npu_cmd_tensor given;
	u64 bytes;
	/* Which of these is set depends on the storage. */
	union {
		struct npu_buffer *buffer;
		u64 id;
	};
	u32 symbol;
	u8 storage;
	bool is_view;
	bool read;
	bool written;
};

struct npu_record {
	struct npu_cmdbuf *cmdbuf;
	const struct npu_op *op;
	/* The operation's name in messages. */
	const char *call;
	struct npu_cmd_header *header;
	int error;
	/* No field has more than one. */
	u32 nr_operands;
	struct npu_operand operands[NPU_COMMAND_FIELDS];
};

/*
 * Set the header of a command that is otherwise zero. Messages name the operation @call, or if that
 * is NULL the command.
 */
int npu_record_begin(struct npu_record *record, struct npu_cmdbuf *cmdbuf, u32 opcode,
		     struct npu_cmd_header *header, const char *call);

/*
 * Fill *@ours from the caller's struct for the operation, which may be of another release. @last is
 * the member that the struct ended with when it was first published, and never changes.
 */
#define npu_record_read(record, user, ours, last) \
	npu_record_read_sized(record, user, ours, \
			      offsetof(__typeof__(*(ours)), last) + sizeof(__typeof__((ours)->last)), \
			      sizeof(*(ours)))

int npu_record_read_sized(struct npu_record *record, const void *user, void *ours, size_t first,
			  size_t known);

/* Load @user into the command's field @tensor. Set the command's flags first. */
int npu_record_tensor(struct npu_record *record, struct npu_cmd_tensor *tensor,
		      const struct npu_tensor *user);

/* Make @scalar an immediate, or leave it at its default if @value is NULL. */
void npu_record_immediate(struct npu_cmd_scalar *scalar, const float *value);

/* Make each job read @scalar from @user, which the caller knows as @name. */
int npu_record_scalar(struct npu_record *record, struct npu_cmd_scalar *scalar, const char *name,
		      const struct npu_tensor *user);

/* Set @axis to @value, counting a negative one from the end. Load the axis's tensor first. */
int npu_record_axis(struct npu_record *record, u32 *axis, s32 value);

/* Refuse the caller's struct unless its member named pad, which holds @value, is zero. */
int npu_record_padding(struct npu_record *record, u32 value);

/* Apply the shape rule of @tensor now, because the caller is about to reshape or drop it. */
int npu_record_check_shape(struct npu_record *record, struct npu_cmd_tensor *tensor);

/* The operand that was loaded into @member, or NULL. */
struct npu_operand *npu_record_operand(struct npu_record *record, const void *member);

/* Make a loaded operand absent again. */
void npu_record_drop(struct npu_record *record, struct npu_cmd_tensor *tensor);

/* Append the command, or leave the command buffer as it was. */
int npu_record_commit(struct npu_record *record);

/* The rest is for commit.c. */

static inline void *npu_record_member(const struct npu_record *record, u32 offset)
{
	return (u8 *)record->header + offset;
}

/* Give each operand that broadcasts the rank that the command needs. */
void npu_record_raise(struct npu_record *record);

/* Check the command for the device. After a failure, the command is no longer usable. */
int npu_record_check(struct npu_record *record, struct npu_command_needs *needs);

#endif
