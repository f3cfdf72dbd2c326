// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

static int read_to_end(struct npu_infile *file, int fd)
{
	size_t room = 0;

	for (;;) {
		ssize_t got;

		if (file->size == room) {
			void *larger;

			room = room ? 2 * room : 65536;
			larger = realloc(file->data, room);
			if (!larger)
				return npu_file_fail("out of memory after %zu bytes", file->size);
			file->data = larger;
		}
		got = read(fd, (char *)file->data + file->size, room - file->size);
		if (!got)
			return 0;
		if (got > 0)
			file->size += got;
		else if (errno != EINTR)
			return npu_file_fail("%s", strerror(errno));
	}
}

static int load(struct npu_infile *file, int fd)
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
	return read_to_end(file, fd);
}

int npu_infile_open(struct npu_infile *file, const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	int err;

	*file = (struct npu_infile){};
	if (fd < 0)
		return npu_file_fail_errno(path);
	err = load(file, fd);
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
