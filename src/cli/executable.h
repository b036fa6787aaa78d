/* What the kernel and the loader will make of a program file. */
#ifndef TENURE_CLI_EXECUTABLE_H
#define TENURE_CLI_EXECUTABLE_H

/* Searches PATH as execvp does. Returns a new path with a slash in it, or NULL with errno set. */
char *executable_find(const char *name);

/* Returns a new sentence on why LD_PRELOAD would have no effect, or NULL if nothing shows that. */
char *executable_preload_obstacle(const char *path);

#endif
