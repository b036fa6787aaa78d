#include "audit/not_heap.h"

#include <string.h>

#include "base/text.h"
#include "heap/space.h"
#include "os/alias.h"
#include "os/area.h"
#include "os/proc.h"
#include "os/process.h"
#include "profile/mapped.h"
#include "profile/modules.h"

/* A longer stretch without access is a reservation, and no stack's guard. */
#define LONGEST_GUARD (64 * KIB)

static bool holds(struct range range, uintptr_t address) {
    return address >= range.start && address < range.end;
}

/* The C library keeps the stacks of exited threads, which only their guards give away. */
static bool is_stack(struct range range, bool follows_guard, const struct world *world) {
    if (holds(range, os_initial_stack())) return true;
    if (mapped_holds(range.start)) return false;
    for (size_t index = 0; !follows_guard && index < world->count; index++)
        if (world->threads[index].context &&
            holds(range, cpu_stack_pointer(world->threads[index].context)))
            return true;
    return follows_guard;
}

static bool read_range(const char **text, struct range *range) {
    uint64_t start, end;
    if (!text_read_number(text, 16, &start) || *(*text)++ != '-' ||
        !text_read_number(text, 16, &end))
        return false;
    *range = (struct range){start, end};
    return true;
}

/* By name, since a replica's tables lack the files that the program has made since the fork. */
static bool is_merged_file(const char *line) {
    static const char name[] = " /memfd:" OS_ALIAS_FILE_NAME;
    return memmem(line, strcspn(line, "\n"), name, sizeof name - 1);
}

void not_heap_split(struct snapshot_ledger *ledger, const struct world *world) {
    const char *text = os_proc_read_program("smaps");
    if (!text) return;
    uint64_t stacks = 0, code_and_data = 0, others = 0, resident, swapped;
    uintptr_t guard_end = 0;
    for (struct range range; read_range(&text, &range);) {
        bool follows_guard = range.start == guard_end;
        bool is_ours =
            space_contains(range.start) || os_area_bytes_from(range.start) || is_merged_file(text);
        if (text_starts_with(text, " ---p") && range.end - range.start <= LONGEST_GUARD)
            guard_end = range.end;
        if (!text_read_field(&text, "\nRss:", 10, &resident) ||
            !text_read_field(&text, "\nSwap:", 10, &swapped) ||
            !(text = strstr(text, "\nVmFlags:")))
            return;
        text = strchrnul(text + 1, '\n');
        text += *text != '\0';
        if (is_ours) continue;
        if (modules_contain(range.start))
            code_and_data += (resident + swapped) * KIB;
        else if (is_stack(range, follows_guard, world))
            stacks += (resident + swapped) * KIB;
        else
            others += (resident + swapped) * KIB;
    }
    /* A child has not mapped in the pages of files, or of shared memory. */
    size_t missing = os_proc_is_in_replica()
                         ? excess_over(stacks + code_and_data + others, ledger->not_heap)
                         : 0;
    ledger->not_heap += missing;
    ledger->resident += missing;
    ledger->stacks = min_size(stacks, ledger->not_heap);
    ledger->code_and_data = min_size(code_and_data, ledger->not_heap - ledger->stacks);
    ledger->mappings = ledger->not_heap - ledger->stacks - ledger->code_and_data;
}
