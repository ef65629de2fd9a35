/* Opens an ELF file for reading. */
#pragma once

#include <gelf.h>

/* `path` is absolute. NULL when it cannot be read, or is no ELF file. Close it with elf_end. */
Elf *elf_file_open(const char *path);
