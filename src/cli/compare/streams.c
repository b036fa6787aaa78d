#include "cli/compare/streams.h"

#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/support.h"

/* A pipe that is silent for this long may have been inherited by accident, and never end. */
enum { PATIENCE_MILLISECONDS = 2000 };

enum { SHOWN_LENGTH = 600 };

static off_t input_start;

const char *streams_directory(void) {
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : P_tmpdir;
}

FILE *streams_temporary(void) {
    const char *directory = streams_directory();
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

/* Leaves the offset alone, which a command that is still running shares. */
static char *tail_of(FILE *file, size_t limit) {
    struct stat status;
    if (fstat(fileno(file), &status)) err(EXIT_TROUBLE, "cannot read the command's output");
    size_t size = (size_t)status.st_size < limit ? (size_t)status.st_size : limit;
    char *text = zeroed(size + 1, 1), *end = text;
    ssize_t length = pread(fileno(file), text, size, status.st_size - (off_t)size);
    for (ssize_t i = 0; i < length; i++) {
        if (text[i] == '\r' && text[i + 1] == '\n') continue;
        *end++ = (char)(text[i] == '\r' || !text[i] ? '\n' : text[i]);
    }
    *end = '\0';
    return text;
}

char *streams_text(FILE *file) { return tail_of(file, INT_MAX / 2); }

char *streams_last_lines(FILE *file, size_t count) {
    char *text = tail_of(file, SHOWN_LENGTH), *end = text;
    for (const char *next = text; *next; next++) {
        bool is_line_start = end == text || end[-1] == '\n';
        if (!is_line_start || !isspace((unsigned char)*next)) *end++ = *next;
    }
    while (end > text && isspace((unsigned char)end[-1])) end--;
    char *start = end;
    for (; start > text && (start[-1] != '\n' || --count); start--)
        if (iscntrl((unsigned char)start[-1])) start[-1] = ' ';
    char *line = formatted("%.*s", (int)(end - start), start);
    free(text);
    return line;
}
