/* Suppression files, in LeakSanitizer's format, valgrind's, or a mixture. */
#ifndef TENURE_CLI_FINDINGS_SUPPRESSIONS_H
#define TENURE_CLI_FINDINGS_SUPPRESSIONS_H

#include <stddef.h>

/* To valgrind this starts a comment. */
#define SUPPRESSION_PLACE "#tenure-only-at:"

enum rule_type {
    RULE_FUNCTION, /* fun: */
    RULE_MODULE,   /* obj: */
    RULE_SOURCE,   /* src: */
    RULE_GAP,      /* ... */
    RULE_ANYWHERE, /* leak:, which is a suppression's only rule */
};

struct rule {
    enum rule_type type;
    char *pattern; /* for fnmatch */
    int line;      /* of a source file; 0 for any */
};

struct suppression {
    char *name;
    const char *file;
    size_t line;
    unsigned kinds;
    struct rule *rules;
    size_t rule_count;
    char *place; /* a pattern for module+offset, which some frame must match; or NULL */
};

struct suppressions {
    struct suppression *entries;
    size_t count;
};

/* Takes any bytes, and adds their suppressions. Returns NULL, or a new message that names the file
 * and the line. */
char *suppressions_parse(struct suppressions *suppressions, const char *file, const char *text,
                         size_t size);
void suppressions_free(struct suppressions *suppressions);

#endif
