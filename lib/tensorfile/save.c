// SPDX-License-Identifier: MIT
/*
 * Save several outputs as one transaction: check them all, write each in full beside its target,
 * and only then put them in place.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "internal.h"

#define MAX_OUTPUTS 8

/* A file and the outputs that go to it: one .npy, or tensors with different names. */
struct target {
	struct npu_outfile file;
	struct npu_file_output outputs[MAX_OUTPUTS];
	size_t count;
	int lock;
};

struct save {
	struct target targets[MAX_OUTPUTS];
	size_t count;
};

static int target_add(struct target *target, const struct npu_file_output *output)
{
	for (size_t i = 0; i < target->count; i++) {
		const struct npu_file_output *other = &target->outputs[i];

		if (!output->name || !other->name)
			return npu_file_fail("%s and %s: two outputs name the same file",
					     other->path, output->path);
		if (!strcmp(output->name, other->name))
			return npu_file_fail("%s: two outputs name the same tensor, '%s'",
					     output->path, output->name);
	}
	target->outputs[target->count++] = *output;
	return 0;
}

/* Neither the name nor the present contents may say that the file is of another format. */
static int check_format(const struct npu_outfile *file, const struct npu_file_output *output)
{
	enum npu_file_format format = output->name ? NPU_FILE_SAFETENSORS : NPU_FILE_NPY;
	struct npu_file_kind old;
	struct stat st;

	if (file->direct)
		return 0;
	if (npu_file_check_path(file->name, format) || npu_file_check_path(file->path, format))
		return -1;
	old = npu_file_sniff_path(file->path);
	/* Contents that we do not know may be anybody's checkpoint, unless the name is ours. */
	if (old.format == NPU_FILE_UNKNOWN && !output->name && !npu_file_named_npy(file->path) &&
	    !stat(file->path, &st) && st.st_size)
		return npu_file_fail("%s: this is no .npy, and will not be replaced by one",
				     file->name);
	if (old.format == NPU_FILE_UNKNOWN || old.format == format)
		return 0;
	if (output->name)
		return npu_file_fail("%s: this is %s, so no tensor can be added", file->name,
				     old.what);
	return npu_file_fail("%s: this is %s, and will not be replaced by an .npy", file->name,
			     old.what);
}

static int target_write(struct target *target)
{
	struct npu_outfile *file = &target->file;
	struct npu_safetensors *old = NULL;
	struct stat st;
	int err;

	if (target->outputs[0].name && !file->direct && !stat(file->path, &st) && st.st_size) {
		old = npu_safetensors_open(file->name);
		if (!old)
			return npu_file_fail("%s (so no tensor can be added)", npu_file_error());
	}
	if (npu_outfile_open(file)) {
		npu_safetensors_release(old);
		return -1;
	}
	if (target->outputs[0].name)
		err = npu_safetensors_write(file->stream, old, target->outputs, target->count);
	else
		err = npu_npy_write(file->stream, &target->outputs[0].array);
	err = err ? npu_file_fail_in(file->name) : npu_outfile_flush(file);
	npu_safetensors_release(old);
	return err;
}

static int save_plan(struct save *save, const struct npu_file_output *outputs, size_t count)
{
	if (count > MAX_OUTPUTS)
		return npu_file_fail("more than %d outputs", MAX_OUTPUTS);
	for (size_t i = 0; i < count; i++) {
		struct target *fresh = &save->targets[save->count++], *target = save->targets;

		*fresh = (struct target){ .lock = -1 };
		if (npu_outfile_resolve(&fresh->file, outputs[i].path) ||
		    check_format(&fresh->file, &outputs[i]))
			return -1;
		while (target != fresh && !npu_outfile_same(&target->file, &fresh->file))
			target++;
		if (target != fresh) {
			npu_outfile_release(&fresh->file);
			save->count--;
		}
		if (target_add(target, &outputs[i]))
			return -1;
	}
	return 0;
}

static int by_folder(const void *left, const void *right)
{
	const struct stat *a = &((const struct target *)left)->file.dir_stat;
	const struct stat *b = &((const struct target *)right)->file.dir_stat;

	if (a->st_dev != b->st_dev)
		return a->st_dev < b->st_dev ? -1 : 1;
	return (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

/*
 * Two processes that add to one safetensors file must take turns, or one tensor is lost. The file
 * is replaced and may not exist yet, so lock its folder, where the file system allows. All take the
 * locks in the same order.
 */
static void save_lock(struct save *save)
{
	const struct target *last = NULL;

	qsort(save->targets, save->count, sizeof(*save->targets), by_folder);
	for (size_t i = 0; i < save->count; i++) {
		struct target *target = &save->targets[i];

		if (!target->outputs[0].name || target->file.direct ||
		    (last && !by_folder(last, target)))
			continue;
		target->lock = open(target->file.dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (target->lock >= 0)
			flock(target->lock, LOCK_EX);
		last = target;
	}
}

static int save_write(struct save *save, bool direct)
{
	for (size_t i = 0; i < save->count; i++)
		if (save->targets[i].file.direct == direct && target_write(&save->targets[i]))
			return -1;
	return 0;
}

static int save_commit(struct save *save)
{
	for (size_t i = 0; i < save->count; i++) {
		if (!npu_outfile_commit(&save->targets[i].file))
			continue;
		while (i--)
			npu_outfile_undo(&save->targets[i].file);
		return -1;
	}
	return 0;
}

static void save_release(struct save *save)
{
	for (size_t i = 0; i < save->count; i++) {
		npu_outfile_release(&save->targets[i].file);
		if (save->targets[i].lock >= 0)
			close(save->targets[i].lock);
	}
}

int npu_file_check(const struct npu_file_output *outputs, size_t count)
{
	struct save save = {};
	int err = save_plan(&save, outputs, count);

	save_release(&save);
	return err;
}

int npu_file_save(const struct npu_file_output *outputs, size_t count)
{
	struct save save = {};
	int err = save_plan(&save, outputs, count);
	sigset_t all, before;

	if (!err) {
		save_lock(&save);
		/* What a pipe has taken cannot be taken back, so it comes last. */
		err = save_write(&save, false) || save_write(&save, true) ? -1 : 0;
	}
	/* An interrupt waits until all files are new, or all old. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (!err)
		err = save_commit(&save);
	save_release(&save);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}
