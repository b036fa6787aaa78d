#include "stranded.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proc.h"

/* A huge page of any size is aligned to that size, so it lies within one group of frames. */
enum { PAGE = 4096, GROUP = 512 };

static const char flags_path[] = "/proc/kpageflags";

/* A byte for each physical page. It is not from malloc, which is being measured. */
struct frames {
    bool *is_mapped;
    size_t count;
};

static size_t read_words(int file, uint64_t words[], size_t first, size_t count) {
    ssize_t bytes = pread(file, words, count * sizeof *words, (off_t)(first * sizeof *words));
    if (bytes <= 0) err(EXIT_FAILURE, "cannot read the kernel's record of pages");
    return (size_t)bytes / sizeof *words;
}

/* 0 if the page is absent, or its frame is hidden. */
static size_t frame_of(uint64_t entry) {
    return entry >> 63 ? entry & (((uint64_t)1 << 55) - 1) : 0;
}

bool stranded_is_visible(void) {
    uint64_t entry = 0;
    FILE *pagemap = open_proc(getpid(), "pagemap");
    read_words(fileno(pagemap), &entry, (uintptr_t)&entry / PAGE, 1);
    fclose(pagemap);
    return frame_of(entry) && access(flags_path, R_OK) == 0;
}

static void note_frame(struct frames *frames, size_t frame) {
    while (frame >= frames->count) {
        frames->is_mapped =
            mremap(frames->is_mapped, frames->count, 2 * frames->count, MREMAP_MAYMOVE);
        if (frames->is_mapped == MAP_FAILED) err(EXIT_FAILURE, "cannot grow the table of frames");
        frames->count *= 2;
    }
    frames->is_mapped[frame] = true;
}

static void note_pages(struct frames *frames, int pagemap, size_t page, size_t end) {
    while (page < end) {
        uint64_t entries[GROUP];
        size_t count = read_words(pagemap, entries, page, end - page < GROUP ? end - page : GROUP);
        for (size_t i = 0; i < count; i++)
            if (frame_of(entries[i])) note_frame(frames, frame_of(entries[i]));
        page += count;
    }
}

static void note_process(struct frames *frames, pid_t process) {
    FILE *smaps = open_proc(process, "smaps"), *pagemap = open_proc(process, "pagemap");
    size_t start = 0, end = 0;
    for (char line[2 * PAGE], *rest; fgets(line, sizeof line, smaps);) {
        size_t address = strtoul(line, &rest, 16);
        if (*rest == '-') {
            start = address;
            end = strtoul(rest + 1, NULL, 16);
        } else if (field_bytes(line, "Anonymous:")) {
            note_pages(frames, fileno(pagemap), start / PAGE, end / PAGE);
        }
    }
    fclose(smaps);
    fclose(pagemap);
}

static bool has_flag(uint64_t flags, int flag) { return flags >> flag & 1; }

static size_t stranded_in_group(const bool is_mapped[], const uint64_t flags[], size_t count) {
    size_t stranded = 0;
    for (size_t head = 0, end; head < count; head = end) {
        size_t mapped = is_mapped[head];
        for (end = head + 1; end < count && has_flag(flags[end], KPF_COMPOUND_TAIL); end++)
            mapped += is_mapped[end];
        if (mapped && has_flag(flags[head], KPF_ANON)) stranded += end - head - mapped;
    }
    return stranded;
}

size_t stranded_bytes(const pid_t processes[], size_t count) {
    struct frames frames = {mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
                            PAGE};
    if (frames.is_mapped == MAP_FAILED) err(EXIT_FAILURE, "cannot map the table of frames");
    for (size_t i = 0; i < count; i++) note_process(&frames, processes[i]);

    int file = open(flags_path, O_RDONLY);
    if (file < 0) err(EXIT_FAILURE, "cannot read %s", flags_path);
    size_t pages = 0;
    for (size_t first = 0; first < frames.count; first += GROUP) {
        const bool *is_mapped = frames.is_mapped + first;
        if (!memchr(is_mapped, true, GROUP)) continue;
        uint64_t flags[GROUP];
        pages += stranded_in_group(is_mapped, flags, read_words(file, flags, first, GROUP));
    }
    close(file);
    munmap(frames.is_mapped, frames.count);
    return pages * PAGE;
}
