/* SPDX-License-Identifier: MIT */
/*
 * Recording one operation. Its function builds the command on the stack: it loads the operands,
 * checks and adapts their shapes, and commits. The first error sticks and makes the later steps do
 * nothing, so it need only be looked at before a shape is relied on.
 */
#ifndef NPU_LIB_RECORD_H
#define NPU_LIB_RECORD_H

#include "cmdbuf.h"

enum npu_role {
	NPU_INPUT = 0,
	NPU_OUTPUT = 1 << 0,
	NPU_OPTIONAL = 1 << 1,
};

struct npu_operand {
	const char *name;
	const struct npu_tensor *user;
	/* In the command; one of the two is set. */
	struct npu_cmd_tensor *tensor;
	struct npu_cmd_scalar *scalar;
	/* As the caller gave it, before any reshaping; kept only for an id or a scalar. */
	struct npu_cmd_tensor given;
	u64 bytes;
	bool written;
	/* The output that this input may be, and how. */
	const struct npu_cmd_tensor *twin;
	enum npu_alias alias;
	u32 symbol;
};

struct npu_record {
	struct npu_cmdbuf *cmdbuf;
	const char *op;
	struct npu_cmd_header *header;
	int error;
	u32 nr_operands;
	struct npu_operand operands[NPU_COMMAND_FIELDS];
};

/* The command is zero but for its header. Returns the record's error, as do the others. */
int npu_record_begin(struct npu_record *record, struct npu_cmdbuf *cmdbuf, const char *op,
		     struct npu_cmd_header *header);

/* Check the caller's struct for the operation. */
int npu_record_struct(struct npu_record *record, const void *user, size_t known);

int npu_record_tensor(struct npu_record *record, const char *name, const struct npu_tensor *user,
		      struct npu_cmd_tensor *tensor, u32 role);

/* A scalar from @user if that is given, else from @value if that is, else the default. */
int npu_record_scalar(struct npu_record *record, const char *name, const struct npu_tensor *user,
		      const float *value, struct npu_cmd_scalar *scalar);

/* Let the input @in, if it is present, share memory with @out. */
void npu_record_allow(struct npu_record *record, const struct npu_cmd_tensor *in,
		      const struct npu_cmd_tensor *out, enum npu_alias alias);

/* Raise @tensor, if it is present, to the rank of @to, to which it must broadcast. */
int npu_record_broadcast(struct npu_record *record, struct npu_cmd_tensor *tensor,
			 const struct npu_cmd_tensor *to);

int npu_record_same_dims(struct npu_record *record, const struct npu_cmd_tensor *tensor,
			 const struct npu_cmd_tensor *as);

/* Make a loaded operand absent again. */
void npu_record_drop(struct npu_record *record, struct npu_cmd_tensor *tensor);

/* The name of a loaded operand. */
const char *npu_record_name(struct npu_record *record, const struct npu_cmd_tensor *tensor);

/* Append the command, or leave the command buffer as it was. */
int npu_record_commit(struct npu_record *record);

#endif
