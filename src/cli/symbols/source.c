/* libdw's own look-ups need .debug_aranges, which clang leaves out, and search a whole unit for
 * each address. So units are indexed here, and their functions when a unit is first asked about. */
#include "cli/symbols/source.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/support.h"
#include "cli/symbols/elf_files.h"
#include "cli/symbols/names.h"

struct unit {
    Dwarf_Die die;
    Dwarf_Die contents; /* differs from die where the unit is split off into a .dwo file */
    bool indexed;
    struct ranges functions; /* of Dwarf_Die */
};

/* Gives the ranges their own copy of an item, which starts with the DIE that covers them. */
static void add_ranges(struct ranges *ranges, Dwarf_Die *die, size_t item_size) {
    Dwarf_Addr base, start, end;
    Dwarf_Die *item = NULL;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (!item) item = memcpy(zeroed(1, item_size), die, sizeof *die);
        ranges_add(ranges, start, end, item);
    }
}

/* Distributions move what a package's debug files have in common to one more. */
static void find_shared_part(Dwarf *dwarf) {
    const char *name;
    const void *id;
    ssize_t length = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
    if (length <= 0 || dwarf_getalt(dwarf)) return;
    char *text = build_id_text(id, (size_t)length);
    Elf *shared = elf_files_fetch(text);
    if (shared) dwarf_setalt(dwarf, dwarf_begin_elf(shared, DWARF_C_READ, NULL));
    free(text);
}

struct ranges source_read(Elf *elf) {
    struct ranges units = {0};
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (dwarf) find_shared_part(dwarf);
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        add_ranges(&units, &die, sizeof(struct unit));
    ranges_sort(&units);
    return units;
}

static int add_function(Dwarf_Die *function, void *functions) {
    add_ranges(functions, function, sizeof *function);
    return DWARF_CB_OK;
}

static void index_functions(struct unit *unit) {
    uint8_t type;
    if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &unit->contents, NULL, NULL, NULL) ||
        type != DW_UT_skeleton || !unit->contents.addr)
        unit->contents = unit->die;
    dwarf_getfuncs(&unit->contents, add_function, &unit->functions, 0);
    ranges_sort(&unit->functions);
    unit->indexed = true;
}

/* In these a function's name in DWARF is its whole name. */
static bool has_flat_names(struct unit *unit) {
    enum { LANGUAGE_C17 = 0x2c }; /* which older versions of libdw do not name */
    int language = dwarf_srclang(&unit->contents);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17 || language == DW_LANG_Go;
}

static struct source_place place_in(struct unit *unit, Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    const char *name = dwarf_diename(function);
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    /* In C a linkage name is an assembler alias, such as __GI___strdup. */
    bool is_mangled = symbol && (text_starts_with(symbol, "_Z") || symbol_is_rust(symbol));
    if (!is_mangled) symbol = name && *name ? name : NULL;
    return (struct source_place){
        .symbol = symbol, .bare_name = name, .lacks_scope = !is_mangled && !has_flat_names(unit)};
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static void locate_call(struct unit *unit, Dwarf_Die *call, struct source_place *caller) {
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(&unit->contents, &files, NULL)) return;
    caller->file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
    caller->line = (int)number_of(call, DW_AT_call_line);
}

/* Moves to the child that holds the address, if there is one. */
static bool descend(Dwarf_Die *scope, uint64_t address) {
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_haspc(&child, address) <= 0) continue;
        *scope = child;
        return true;
    }
    return false;
}

size_t source_find(const struct ranges *units, uint64_t address,
                   struct source_place places[SOURCE_MAX_PLACES]) {
    struct source_place *end = places + SOURCE_MAX_PLACES, *place = end - 1;
    places[0] = *place = (struct source_place){0};
    const struct range *found = ranges_find(units, address);
    if (!found) return 1;
    struct unit *unit = found->item;
    if (!unit->indexed) index_functions(unit);

    if ((found = ranges_find(&unit->functions, address))) {
        Dwarf_Die scope = *(Dwarf_Die *)found->item;
        *place = place_in(unit, &scope);
        while (descend(&scope, address)) {
            if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
            locate_call(unit, &scope, place);
            if (place == places) return SOURCE_MAX_PLACES;
            *--place = place_in(unit, &scope);
        }
    }
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    if (line && dwarf_lineno(line, &place->line) == 0)
        place->file = dwarf_linesrc(line, NULL, NULL);
    memmove(places, place, (size_t)(end - place) * sizeof *place);
    return (size_t)(end - place);
}
