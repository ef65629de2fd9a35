#include "tools/cli/process/elf_file.h"

#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

Elf *elf_file_open(const char *path)
{
    int file = *path == '/' ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    bool is_usable = elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDREAD) == 0;
    close(file);
    if (is_usable)
        return elf;
    elf_end(elf);
    return NULL;
}
