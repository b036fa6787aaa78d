/* Finds the files that describe a module. libdwfl would also do that, but it asks debuginfod
 * servers without being told to. */
#ifndef TENURE_CLI_SYMBOLS_ELF_FILES_H
#define TENURE_CLI_SYMBOLS_ELF_FILES_H

#include <libelf.h>
#include <stdint.h>

/* What a file was like when the program had it loaded. */
struct elf_identity {
    const char *path;
    const char *build_id; /* in hexadecimal; empty if there is none */
    uint64_t time; /* nanoseconds since 1970; without a build ID, a newer file is another one */
    char *image;   /* its contents, if the snapshot has them */
    size_t image_bytes;
};

struct elf_files {
    Elf *binary, *debug; /* NULL if missing, or from another build */
    const char *problem; /* why there is no binary, as in "has changed" */
};

/* Searches one more directory for debug files, by build ID or by debug link. */
void elf_files_add_directory(const char *directory);

struct elf_files elf_files_open(const struct elf_identity *identity);

/* Returns the debug file with this ID from a server, if that is enabled, or NULL. */
Elf *elf_files_fetch(const char *build_id);

/* Returns a new string. */
char *build_id_text(const uint8_t *bytes, size_t length);

/* The separate debug file of what is at this path now, or NULL. Stores its build ID, as a new
 * string. */
Elf *elf_files_open_debug(const char *path, char **build_id);

#endif
