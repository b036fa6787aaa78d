#include "cli/executable.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/support.h"

/* The kernel's limits on a #! line and on a chain of interpreters. */
enum { HEAD_SIZE = 256, MAX_INTERPRETERS = 5 };

static int execution_error(const char *path) {
    struct stat status;
    if (stat(path, &status)) return errno;
    if (S_ISDIR(status.st_mode)) return EISDIR;
    return S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0 ? 0 : EACCES;
}

char *executable_find(const char *name) {
    if (strchr(name, '/')) {
        errno = execution_error(name);
        return errno ? NULL : formatted("%s", name);
    }
    const char *directory = getenv("PATH");
    if (!directory) directory = "/bin:/usr/bin";
    int failure = ENOENT;
    do {
        int length = (int)strcspn(directory, ":");
        char *path =
            length ? formatted("%.*s/%s", length, directory, name) : formatted("./%s", name);
        int error = execution_error(path);
        if (!error) return path;
        if (error == EACCES && access(path, F_OK) == 0) failure = EACCES;
        free(path);
        directory += length;
    } while (*directory++);
    errno = failure;
    return NULL;
}

/* The loader ignores LD_PRELOAD only where exec really raises privileges. */
static const char *privilege_obstacle(const char *path) {
    struct stat file;
    struct statvfs mount;
    if (stat(path, &file) || statvfs(path, &mount) || (mount.f_flag & ST_NOSUID)) return NULL;
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so the loader ignores LD_PRELOAD";
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) return NULL;
    if ((file.st_mode & S_ISUID) && file.st_uid != getuid())
        return "is setuid, so the loader ignores LD_PRELOAD";
    if ((file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) && file.st_gid != getgid())
        return "is setgid, so the loader ignores LD_PRELOAD";
    return NULL;
}

static bool is_glibc_loader(const char *path) {
    char resolved[PATH_MAX];
    return strcmp(basename(realpath(path, resolved) ? resolved : path), LD_SO) == 0;
}

static const char *format_obstacle(const char *path, int file, const Elf64_Ehdr *header) {
    if (header->e_ident[EI_CLASS] == ELFCLASS32) return "is a 32-bit program, and Tenure is 64-bit";
    if (header->e_machine != EM_X86_64) return "is not an x86-64 program";
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        off_t offset = (off_t)(header->e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, offset) != sizeof segment) return NULL;
        if (segment.p_type != PT_INTERP) continue;
        char loader[PATH_MAX] = "";
        if (pread(file, loader, sizeof loader - 1, (off_t)segment.p_offset) <= 0) return NULL;
        return is_glibc_loader(loader) ? NULL : "is linked against a C library other than glibc";
    }
    /* The loader has no interpreter either, but obeys LD_PRELOAD when it is run as a program. */
    return is_glibc_loader(path) ? NULL : "is statically linked, so it loads no libraries";
}

/* Looks through "#!/usr/bin/env NAME" to the program that will run the script. */
static char *find_interpreter(char *line) {
    line[strcspn(line, "\n")] = '\0';
    char *rest;
    const char *interpreter = strtok_r(line, " \t", &rest);
    if (!interpreter) return NULL;
    const char *argument = strtok_r(NULL, " \t", &rest);
    if (argument && strcmp(basename(interpreter), "env") == 0) return executable_find(argument);
    return execution_error(interpreter) ? NULL : formatted("%s", interpreter);
}

/* Returns the file's own obstacle. A script has none, and sets *interpreter instead. */
static const char *examine(const char *path, char **interpreter) {
    union {
        char text[HEAD_SIZE + 1];
        Elf64_Ehdr elf;
    } head = {{0}};
    const char *obstacle = NULL;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return privilege_obstacle(path);
    ssize_t length = read(file, head.text, HEAD_SIZE);
    if (length > 2 && memcmp(head.text, "#!", 2) == 0) {
        *interpreter = find_interpreter(head.text + 2);
    } else if (length >= EI_NIDENT && memcmp(head.text, ELFMAG, SELFMAG) == 0) {
        obstacle = format_obstacle(path, file, &head.elf);
        if (!obstacle) obstacle = privilege_obstacle(path);
    }
    close(file);
    return obstacle;
}

char *executable_preload_obstacle(const char *path) {
    char *interpreter = NULL, *sentence = NULL;
    const char *obstacle = examine(path, &interpreter);
    if (obstacle) sentence = formatted("it %s", obstacle);
    for (int depth = 0; interpreter && depth < MAX_INTERPRETERS; depth++) {
        char *next = NULL;
        obstacle = examine(interpreter, &next);
        if (obstacle) sentence = formatted("its interpreter %s %s", interpreter, obstacle);
        free(interpreter);
        interpreter = next;
    }
    free(interpreter);
    return sentence;
}
