#include "cli/symbols/symbol_table.h"

#include <gelf.h>
#include <stdbool.h>
#include <string.h>

#include "cli/support.h"

static void add_section(struct ranges *table, Elf *elf, Elf_Scn *section, const GElf_Shdr *header) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT)) continue;
        char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (!name || !*name) continue;
        if (strchr(name, '@')) name = formatted("%.*s", (int)strcspn(name, "@"), name);
        ranges_add(table, symbol.st_value, symbol.st_value + symbol.st_size, name);
    }
}

static bool add_table(struct ranges *table, Elf *elf, Elf64_Word type) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            add_section(table, elf, section, &header);
    return table->count > 0;
}

struct ranges symbol_table_read(Elf *binary, Elf *debug) {
    struct ranges table = {0};
    if (!add_table(&table, binary, SHT_SYMTAB) && !add_table(&table, debug, SHT_SYMTAB))
        add_table(&table, binary, SHT_DYNSYM);
    ranges_sort(&table);
    return table;
}

/* Among aliases, people know strdup rather than __strdup or __GI___strdup. */
static bool is_plainer(const char *name, const char *other) {
    int order = ORDER(strspn(name, "_"), strspn(other, "_"));
    if (!order) order = ORDER(strlen(name), strlen(other));
    return (order ? order : strcmp(name, other)) < 0;
}

const char *symbol_table_find(const struct ranges *table, uint64_t address, uint64_t *start) {
    const struct range *found = ranges_find(table, address);
    if (!found) return NULL;
    const char *name = found->item;
    for (const struct range *alias = found; alias-- > table->entries;) {
        if (alias->start != found->start || address >= alias->end) break;
        if (is_plainer(alias->item, name)) name = alias->item;
    }
    if (start) *start = found->start;
    return name;
}
