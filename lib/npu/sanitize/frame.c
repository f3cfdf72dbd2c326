// SPDX-License-Identifier: MIT
/*
 * dladdr() knows only exported functions, which leaves most frames of a program without a name. So
 * this reads the file's own symbol tables. The file may have been replaced since it was loaded, so
 * every offset in it is checked.
 */

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "frame.h"

typedef ElfW(Ehdr) elf_header;
typedef ElfW(Phdr) elf_segment;
typedef ElfW(Shdr) elf_section;
typedef ElfW(Sym) elf_symbol;

struct elf_image {
	const u8 *bytes;
	u64 size;
};

struct loaded_file {
	uintptr_t address;
	const char *path;
	uintptr_t base;
};

/* The @size bytes at @offset, or NULL if the file does not have them. */
static const void *part_of(const struct elf_image *image, u64 offset, u64 size)
{
	return offset <= image->size && size <= image->size - offset ? image->bytes + offset : NULL;
}

static void search_table(const struct elf_image *image, const elf_section *table,
			 const elf_section *strings, struct npu_caller *frame)
{
	const elf_symbol *symbols = part_of(image, table->sh_offset, table->sh_size);
	const char *names = part_of(image, strings->sh_offset, strings->sh_size);

	for (u64 i = 0; symbols && names && i < table->sh_size / sizeof(*symbols); i++) {
		const elf_symbol *symbol = &symbols[i];

		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_name < strings->sh_size &&
		    frame->offset - symbol->st_value < symbol->st_size) {
			int most = npu_min(strings->sh_size - symbol->st_name,
					   sizeof(frame->function) - 1);

			snprintf(frame->function, sizeof(frame->function), "%.*s", most,
				 names + symbol->st_name);
			return;
		}
	}
}

static void search_image(const struct elf_image *image, struct npu_caller *frame)
{
	const elf_header *header = part_of(image, 0, sizeof(*header));
	const elf_section *sections;

	if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG))
		return;
	sections = part_of(image, header->e_shoff, header->e_shnum * sizeof(*sections));
	for (u32 i = 0; sections && !*frame->function && i < header->e_shnum; i++)
		if ((sections[i].sh_type == SHT_SYMTAB || sections[i].sh_type == SHT_DYNSYM) &&
		    sections[i].sh_link < header->e_shnum)
			search_table(image, &sections[i], &sections[sections[i].sh_link], frame);
}

static void search_file(const char *path, struct npu_caller *frame)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	void *bytes = MAP_FAILED;
	struct stat status;

	if (fd < 0)
		return;
	if (!fstat(fd, &status))
		bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (bytes == MAP_FAILED)
		return;
	search_image(&(struct elf_image){ bytes, status.st_size }, frame);
	munmap(bytes, status.st_size);
}

static int holds_address(struct dl_phdr_info *info, size_t size, void *data)
{
	struct loaded_file *file = data;

	for (u32 i = 0; i < info->dlpi_phnum; i++) {
		const elf_segment *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    file->address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
			file->path = info->dlpi_name;
			file->base = info->dlpi_addr;
			return 1;
		}
	}
	return 0;
}

void npu_frame_find(const void *return_address, struct npu_caller *frame)
{
	/* The byte before a return address belongs to the call. */
	struct loaded_file file = { .address = (uintptr_t)return_address - 1 };

	npu_defer_cancel();
	*frame = (struct npu_caller){ .file = "an unloaded library", .offset = file.address };
	if (!dl_iterate_phdr(holds_address, &file))
		return;
	frame->file = *file.path ? basename(file.path) : program_invocation_short_name;
	frame->offset -= file.base;
	search_file(*file.path ? file.path : "/proc/self/exe", frame);
}
