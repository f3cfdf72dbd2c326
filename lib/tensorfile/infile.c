// SPDX-License-Identifier: MIT
/* Bring a file's contents into memory. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

int npu_infile_grow(struct npu_infile *file, size_t *room)
{
	size_t wanted = *room ? 2 * *room : 65536;
	void *larger;

	if (file->size < *room)
		return 0;
	larger = wanted > *room ? realloc(file->data, wanted) : NULL;
	if (!larger)
		return npu_file_fail("out of memory after %zu bytes", file->size);
	file->data = larger;
	*room = wanted;
	return 0;
}

static int read_to_end(struct npu_infile *file, int fd, npu_start_check *check)
{
	bool checked = false;
	size_t room = 0;

	for (;;) {
		ssize_t got;

		if (npu_infile_grow(file, &room))
			return -1;
		got = read(fd, (char *)file->data + file->size, room - file->size);
		if (!got)
			return 0;
		if (got > 0)
			file->size += got;
		else if (errno != EINTR)
			return npu_file_fail("%s", strerror(errno));
		if (!checked && file->size >= NPU_FILE_START) {
			if (check(file->data, file->size))
				return -1;
			checked = true;
		}
	}
}

static int load(struct npu_infile *file, int fd, npu_start_check *check)
{
	struct stat st;

	if (fstat(fd, &st))
		return npu_file_fail("%s", strerror(errno));
	/* A terminal would wait, and /dev/zero never ends. */
	if (S_ISCHR(st.st_mode))
		return npu_file_fail("this is a terminal or a device, not a file or a pipe");
	if (S_ISREG(st.st_mode) && st.st_size > 0 && (off_t)(size_t)st.st_size == st.st_size &&
	    !lseek(fd, 0, SEEK_CUR)) {
		void *data = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		if (data != MAP_FAILED) {
			*file = (struct npu_infile){ data, st.st_size, true };
			return 0;
		}
	}
	return read_to_end(file, fd, check);
}

int npu_infile_open(struct npu_infile *file, const char *path, npu_start_check *check)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	int err;

	*file = (struct npu_infile){};
	if (fd < 0)
		return npu_file_fail_errno(path);
	err = load(file, fd, check);
	close(fd);
	if (!err)
		return 0;
	npu_infile_close(file);
	return npu_file_fail_in(path);
}

void npu_infile_close(struct npu_infile *file)
{
	if (file->mapped)
		munmap(file->data, file->size);
	else
		free(file->data);
	*file = (struct npu_infile){};
}
