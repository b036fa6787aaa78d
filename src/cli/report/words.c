#include "cli/report/words.h"

#include <inttypes.h>
#include <locale.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

#include "cli/support.h"
#include "cli/symbols/names.h"

/* Enough to tell apart a million sites, and short enough to compare by eye. */
enum { ID_DIGITS = 12 };

/* A script given as an argument should not fill the first screen. */
enum { MAX_COMMAND_BYTES = 200 };

static char **owned;
static size_t owned_count;
static bool shortens_names;

static const char *kept(char *text) {
    APPEND(owned, owned_count, text);
    return text;
}

size_t words_mark(void) { return owned_count; }

void words_release(size_t mark) {
    while (owned_count > mark) free(owned[--owned_count]);
}

const char *words(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return kept(allocated(length < 0 ? NULL : text));
}

const char *words_number(uint64_t number) {
    if (number < 1000) return words("%" PRIu64, number);
    return words("%s,%03" PRIu64, words_number(number / 1000), number % 1000);
}

const char *words_count(uint64_t count, const char *noun) {
    return words("%s %s%s", words_number(count), noun, count == 1 ? "" : "s");
}

const char *words_amount(struct snapshot_amount amount) {
    return words("%s in %s", words_count(amount.bytes, "byte"),
                 words_count(amount.blocks, "block"));
}

const char *words_size(uint64_t bytes) {
    if (bytes < 1024) return words("%" PRIu64 " B", bytes);
    const char *unit = "KMGTPE";
    double value = (double)bytes / 1024;
    for (; value >= 1024; unit++) value /= 1024;
    return words("%.1f %ciB", value, *unit);
}

const char *words_id(uint64_t site_id) {
    return words("%0*" PRIx64, ID_DIGITS, site_id >> (64 - 4 * ID_DIGITS));
}

double percent_of(uint64_t part, uint64_t whole) {
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* These count as printable, but make a terminal reorder the rest of the line. */
static bool changes_direction(wchar_t letter) {
    return (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
}

const char *words_printable(const char *text) {
    static locale_t utf8;
    if (!utf8) utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
    locale_t own = uselocale(utf8);
    size_t left = strlen(text);
    char *printable = zeroed(left + 1, sizeof "\\xff"), *end = printable;
    for (size_t length; left > 0; text += length, left -= length) {
        wchar_t letter;
        length = mbrtowc(&letter, text, left, &(mbstate_t){0});
        if (length <= left && iswprint((wint_t)letter) && !changes_direction(letter)) {
            end = mempcpy(end, text, length);
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
            length = 1;
        }
    }
    uselocale(own);
    return kept(printable);
}

void words_shorten_names(bool is_wanted) { shortens_names = is_wanted; }

const char *words_location(const struct frame *frame) {
    if (frame->file && frame->line) return words("%s:%d", basename(frame->file), frame->line);
    return frame->function && frame->module ? kept(frame_place(frame)) : NULL;
}

const char *words_argument(const char *argument) {
    bool is_plain = *argument && !strpbrk(argument, " \t\n'\"\\$`*?[;&|<>(){}#~!");
    return is_plain ? argument : kept(shell_quoted(argument));
}

const char *words_frame(const struct frame *frame) {
    const char *text = kept(frame_name(frame));
    if (shortens_names) text = kept(name_shortened(text));
    const char *location = words_location(frame);
    return words_printable(location ? words("%s (%s)", text, location) : text);
}

const char *words_headline(const struct findings *findings, uint32_t stack) {
    if (!stack) return "an unrecorded stack";
    struct frame frame = stacks_headline(&findings->stacks, stack, findings->criteria->depth);
    return words_frame(&frame);
}

const char *words_command(const struct snapshot *snapshot) {
    const char *line = "";
    size_t at = snapshot->process->command;
    for (size_t i = 0; i < snapshot->process->argument_count; i++) {
        const char *argument = snapshot->strings + at;
        line = words("%s%s%s", line, i ? " " : "", words_argument(argument));
        if (strlen(line) > MAX_COMMAND_BYTES)
            return words_printable(words("%.*s...", MAX_COMMAND_BYTES, line));
        at += strlen(argument) + 1;
    }
    return words_printable(line);
}

const char *words_ending(const struct snapshot *snapshot) {
    int status = (int)snapshot->process->status;
    switch (snapshot->process->cause) {
    case CAUSE_EXIT:
        return words("exited with status %d", status & 0xff);
    case CAUSE_IMMEDIATE_EXIT:
        return words("called _exit with status %d", status & 0xff);
    case CAUSE_SIGNAL:
        /* How it then ended is up to its handler. */
        if (snapshot->misuse_count && status == SIGABRT) return "got SIGABRT at a bad free";
        if (sigabbrev_np(status)) return words("was killed by SIG%s", sigabbrev_np(status));
        return words("was killed by signal %d", status);
    case CAUSE_INSPECT:
        return "was still running";
    case CAUSE_NEAR_LIMIT:
        return "was near its limit on memory";
    case CAUSE_UNSEEN:
        return "left no snapshot, and was last seen";
    default:
        return "was recorded for an unknown reason";
    }
}

const char *words_when_examined(const struct snapshot *snapshot) {
    uint64_t nanoseconds = snapshot->process->examined_nanoseconds;
    return nanoseconds ? words(", after %.2f s", (double)nanoseconds / 1e9) : "";
}

const char *words_mode(const struct snapshot *snapshot) {
    static const char *const names[] = {
        [SNAPSHOT_MANUAL] = "manual", [SNAPSHOT_COLLECT] = "collect", [SNAPSHOT_AUDIT] = "audit"};
    return snapshot->process->mode <= SNAPSHOT_AUDIT ? names[snapshot->process->mode] : "unknown";
}

static const char *global_root(const struct findings *findings, const struct snapshot_path *path) {
    if (!path->module) return words("a global at 0x%" PRIx64, path->offset);
    const struct snapshot *snapshot = &findings->snapshot;
    const char *module = basename(snapshot->strings + snapshot->modules[path->module].path);
    uint64_t start;
    const char *symbol =
        module_symbol(findings->stacks.modules[path->module], path->offset, &start);
    if (!symbol) return words("a global at %s+0x%" PRIx64, module, path->offset);
    const char *inside = path->offset > start ? words("+%" PRIu64, path->offset - start) : "";
    return words("global %s%s in %s", kept(symbol_demangled(symbol)), inside, module);
}

static const char *thread_root(const struct findings *findings, const struct snapshot_path *path,
                               const char *place) {
    if (!path->thread) return words("%s of a thread that has exited", place);
    const char *thread = path->thread == findings->snapshot.process->pid
                             ? "the main thread"
                             : words("thread %" PRIu32, path->thread);
    if (!path->frame) return words("%s of %s", place, thread);
    struct frames frames = stacks_frame(&findings->stacks, path->frame);
    return words("%s of %s, in %s", place, thread, words_frame(&frames.entries[frames.count - 1]));
}

const char *words_root(const struct findings *findings, const struct snapshot_path *path) {
    const char *name = findings->snapshot.strings + path->name;
    switch (path->root) {
    case ROOT_GLOBAL:
        return words_printable(global_root(findings, path));
    case ROOT_STACK:
        return thread_root(findings, path, "the stack");
    case ROOT_REGISTER:
        return thread_root(findings, path, "a register");
    case ROOT_THREAD_LOCAL:
        return thread_root(findings, path, "the thread-local data");
    case ROOT_MAPPING:
        return words("%s%s at 0x%" PRIx64 "+%" PRIu64, *name ? "mapping " : "an anonymous mapping",
                     words_printable(name), path->mapping_start, path->offset);
    case ROOT_KERNEL:
        return "the kernel: an epoll entry, a timer, or data in a pipe or socket";
    case ROOT_IGNORED:
        return "__lsan_ignore_object or __lsan_disable";
    case ROOT_ADDED:
        return "a range given to tenure_add_roots";
    default:
        return "an unknown kind of root";
    }
}

const char *words_verdict(const struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    if (!snapshot_has(snapshot, SNAPSHOT_CHECKED_COLLECT)) return NULL;
    const struct snapshot_process *process = snapshot->process;
    if (snapshot->totals->hidden.blocks)
        return words("UNSAFE. The program freed %s that a check had found unreachable. It hides "
                     "pointers, and collect mode would have reclaimed that memory under it.",
                     words_amount(snapshot->totals->hidden));
    const char *failed =
        process->failed_checks ? words(" (%s given up)", words_number(process->failed_checks)) : "";
    if (!process->checks)
        return words("No verdict: no check was completed%s. A smaller --collect-every makes them "
                     "come sooner.",
                     failed);
    return words(
        "No sign of hidden pointers in %s%s. That is no proof: a pointer goes unnoticed if "
        "it is hidden only between checks, or in other runs, or its block is never freed.",
        words_count(process->checks, "check"), failed);
}
