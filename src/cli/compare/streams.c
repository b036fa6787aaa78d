#include "cli/compare/streams.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/support.h"

/* A pipe that is silent for this long may have been inherited by accident, and never end. */
enum { PATIENCE_MILLISECONDS = 2000 };

enum { SHOWN_LINE_LENGTH = 300 };

static off_t input_start;

FILE *streams_temporary(void) {
    const char *directory = getenv("TMPDIR");
    if (!directory || !*directory) directory = P_tmpdir;
    char *path = formatted("%s/tenure-XXXXXX", directory);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0) err(EXIT_TROUBLE, "cannot create a file in %s", directory);
    unlink(path);
    free(path);
    return allocated(fdopen(file, "w+"));
}

static void save_input(void) {
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    if (poll(&input, 1, PATIENCE_MILLISECONDS) == 0)
        warnx("waiting for standard input, to replay it to each run; </dev/null gives none");
    FILE *copy = streams_temporary();
    char buffer[BUFSIZ];
    ssize_t length;
    while ((length = read(STDIN_FILENO, buffer, sizeof buffer)) > 0)
        if (fwrite(buffer, (size_t)length, 1, copy) != 1) break;
    if (length != 0 || fflush(copy) || dup2(fileno(copy), STDIN_FILENO) < 0)
        err(EXIT_TROUBLE, "cannot save standard input");
    fclose(copy);
}

void streams_prepare_input(void) {
    struct stat status;
    if (fstat(STDIN_FILENO, &status) || isatty(STDIN_FILENO)) {
        close(STDIN_FILENO);
        if (open("/dev/null", O_RDONLY) != STDIN_FILENO) err(EXIT_TROUBLE, "cannot open /dev/null");
    } else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
        save_input();
    } else {
        input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    }
}

void streams_rewind_input(void) { lseek(STDIN_FILENO, input_start, SEEK_SET); }

bool streams_equal(FILE *first, FILE *second) {
    char ours[BUFSIZ], theirs[BUFSIZ];
    for (off_t offset = 0;;) {
        ssize_t length = pread(fileno(first), ours, sizeof ours, offset);
        if (length < 0) err(EXIT_TROUBLE, "cannot read the command's output");
        if (pread(fileno(second), theirs, sizeof theirs, offset) != length) return false;
        if (length == 0) return true;
        if (memcmp(ours, theirs, (size_t)length) != 0) return false;
        offset += length;
    }
}

char *streams_last_line(FILE *file) {
    char tail[SHOWN_LINE_LENGTH];
    off_t start = lseek(fileno(file), 0, SEEK_END) - (off_t)sizeof tail;
    ssize_t end = pread(fileno(file), tail, sizeof tail, start > 0 ? start : 0);
    if (end < 0) end = 0;
    while (end > 0 && tail[end - 1] == '\n') end--;
    const char *newline = memrchr(tail, '\n', (size_t)end);
    const char *line = newline ? newline + 1 : tail;
    return formatted("%.*s", (int)(tail + end - line), line);
}
