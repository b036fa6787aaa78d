#include "lines.h"

#include <inttypes.h>
#include <stdio.h>

#include "../common.h"

enum { LINE_BYTES = 64, TABLE_BITS = 21, TABLE_ENTRIES = 1 << TABLE_BITS };
enum { LISTED = 12, LISTED_WRITERS = 4 };

/* The last three only break the counts down, for the listing. */
enum kind { UNUSED_ENTRY, LINE, LOCK, LINE_BY_CODE, WRITING_CODE, LOCKING_CODE };

static struct entry {
    enum kind kind;
    uintptr_t data, code;
    uint64_t
        users; /* of a line, its last writer and its readers since; of a lock, its last taker */
    size_t shared;
} table[TABLE_ENTRIES];
static size_t entries_used;

_Thread_local uint64_t lines_user;
bool lines_counting;
size_t lines_shared_locks, lines_shared_writes;

static struct entry *entry_for(enum kind kind, uintptr_t data, uintptr_t code) {
    size_t index = (data + (code << 20) + kind) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS);
    for (;; index = (index + 1) % TABLE_ENTRIES) {
        struct entry *entry = &table[index];
        if (entry->kind == kind && entry->data == data && entry->code == code) return entry;
        if (entry->kind != UNUSED_ENTRY) continue;
        if (++entries_used > TABLE_ENTRIES / 2) {
            lines_user = 0;
            errx(EXIT_FAILURE, "too many cache lines to follow");
        }
        *entry = (struct entry){.kind = kind, .data = data, .code = code};
        return entry;
    }
}

/* Makes this thread the only user, and returns whether that counts as sharing. */
static bool take(struct entry *entry) {
    bool is_shared = lines_counting && (entry->users & ~lines_user);
    entry->users = lines_user;
    entry->shared += is_shared;
    return is_shared;
}

static uintptr_t line_of(const volatile void *byte) { return (uintptr_t)byte & -LINE_BYTES; }

/* An address within the call, since the next instruction may belong to another line of source. */
static uintptr_t caller(const void *return_address) { return (uintptr_t)return_address - 1; }

void lines_note_read(const volatile void *start, size_t size) {
    for (uintptr_t line = line_of(start); line < (uintptr_t)start + size; line += LINE_BYTES)
        entry_for(LINE, line, 0)->users |= lines_user;
}

void lines_note_write(const volatile void *start, size_t size, const void *return_address) {
    for (uintptr_t line = line_of(start); line < (uintptr_t)start + size; line += LINE_BYTES) {
        if (!take(entry_for(LINE, line, 0))) continue;
        lines_shared_writes++;
        entry_for(LINE_BY_CODE, line, caller(return_address))->shared++;
        entry_for(WRITING_CODE, 0, caller(return_address))->shared++;
    }
}

void lines_note_lock(const volatile void *lock, const void *return_address) {
    if (!take(entry_for(LOCK, (uintptr_t)lock, 0))) return;
    lines_shared_locks++;
    entry_for(LOCKING_CODE, 0, caller(return_address))->shared++;
}

static int most_shared_first(const void *left, const void *right) {
    const struct entry *first = left, *second = right;
    return (first->shared < second->shared) - (first->shared > second->shared);
}

static void list_writers(uintptr_t line, size_t count, double thousands_of_calls) {
    for (size_t i = 0, listed = 0; i < count && listed < LISTED_WRITERS; i++) {
        if (table[i].kind != LINE_BY_CODE || table[i].data != line) continue;
        printf("%20.2f by %#" PRIxPTR "\n", table[i].shared / thousands_of_calls, table[i].code);
        listed++;
    }
}

static void list(const char *title, enum kind kind, size_t count, double thousands_of_calls) {
    printf("%s, per thousand calls:\n", title);
    for (size_t i = 0, listed = 0; i < count && listed < LISTED; i++) {
        const struct entry *entry = &table[i];
        if (entry->kind != kind) continue;
        printf("%10.2f %s %#" PRIxPTR "\n", entry->shared / thousands_of_calls,
               entry->code ? "by" : "at", entry->code ? entry->code : entry->data);
        if (kind == LINE) list_writers(entry->data, count, thousands_of_calls);
        listed++;
    }
}

void lines_list(double thousands_of_calls) {
    size_t count = 0;
    for (size_t i = 0; i < TABLE_ENTRIES; i++)
        if (table[i].shared) table[count++] = table[i];
    qsort(table, count, sizeof *table, most_shared_first);
    list("Locks", LOCK, count, thousands_of_calls);
    list("Code that takes locks", LOCKING_CODE, count, thousands_of_calls);
    list("Lines", LINE, count, thousands_of_calls);
    list("Code that writes lines", WRITING_CODE, count, thousands_of_calls);
}
