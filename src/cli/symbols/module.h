/* Names for addresses in a program or library. Its files are opened on the first question, and its
 * DWARF on the first about code. Every answer lasts as long as the process. */
#ifndef TENURE_CLI_SYMBOLS_MODULE_H
#define TENURE_CLI_SYMBOLS_MODULE_H

#include <stdbool.h>

#include "cli/symbols/elf_files.h"

struct module;

/* Whatever is unknown is NULL, or 0. */
struct frame {
    const char *symbol;    /* as the linker knows it */
    const char *function;  /* as the source does */
    const char *bare_name; /* without scope or parameters */
    const char *file;
    int line;
    const char *module;      /* a path, as the loader had it */
    const char *real_module; /* and past any links, as valgrind has it */
    uint64_t offset;         /* as addr2line takes it; without a module, the address */
    bool inlined;            /* into the next frame */
    bool lacks_scope; /* `function` is a bare name, such as operator(), that others may have */
};

struct frames {
    struct frame *entries; /* innermost first */
    size_t count;
};

/* Returns the same module for the same identity. */
struct module *module_get(const struct elf_identity *identity);

/* Starts to read the C library's DWARF, if a processor is spare. Most reports need it. Signals must
 * be blocked. */
void module_read_ahead(void);

/* Returns at least one frame. */
struct frames module_frames(struct module *module, uint64_t offset);

/* Returns the symbol that covers the offset, without reading DWARF, or NULL. Sets *start, unless
 * that is NULL. */
const char *module_symbol(struct module *module, uint64_t offset, uint64_t *start);

/* Returns why the questions so far got no names, as in "is missing", or NULL. */
const char *module_problem(const struct module *module);

/* These return a new string: module+offset, and the function or else that. */
char *frame_place(const struct frame *frame);
char *frame_name(const struct frame *frame);

#endif
