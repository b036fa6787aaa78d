#include "cli/findings/suppressions.h"

#include <limits.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/findings/kinds.h"
#include "cli/support.h"

static const char blanks[] = " \t\v\f";
static const char byte_order_mark[] = "\xef\xbb\xbf";

struct reader {
    struct suppressions *suppressions;
    const char *file;
    char *rest, *line;
    char *place; /* of the last such comment */
    size_t number;
};

static char *trimmed(char *text) {
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length && strchr(blanks, text[length - 1])) text[--length] = '\0';
    return text;
}

/* Moves to the next line that is neither blank nor a comment. */
static bool advance(struct reader *reader) {
    while (*reader->rest) {
        char *line = reader->rest, *end = line + strcspn(line, "\r\n");
        reader->rest = end + (end[0] == '\r' && end[1] == '\n') + (*end != '\0');
        *end = '\0';
        reader->number++;
        /* Not only on the first line, since files get joined. */
        if (text_starts_with(line, byte_order_mark)) line += strlen(byte_order_mark);
        reader->line = trimmed(line);
        if (text_starts_with(reader->line, SUPPRESSION_PLACE))
            reader->place = trimmed(reader->line + strlen(SUPPRESSION_PLACE));
        if (*reader->line && *reader->line != '#') return true;
    }
    return false;
}

static char *expected(const struct reader *reader, const char *what) {
    return formatted("%s:%zu: expected %s, not '%.80s'", reader->file, reader->number, what,
                     reader->line);
}

/* Returns what follows "key:", or NULL. */
static char *value_of(char *line, const char *key) {
    if (!text_starts_with(line, key)) return NULL;
    line += strlen(key);
    line += strspn(line, blanks);
    return *line == ':' ? trimmed(line + 1) : NULL;
}

/* Escapes the characters that are special to fnmatch, but not in the file's format. */
static char *escaped(const char *text, const char *literals) {
    char *pattern = zeroed(2 * strlen(text) + 1, 1), *end = pattern;
    for (; *text; *end++ = *text++)
        if (strchr(literals, *text)) *end++ = '\\';
    return pattern;
}

static struct suppression *add(struct reader *reader, char *name, size_t line) {
    struct suppressions *all = reader->suppressions;
    APPEND(
        all->entries, all->count,
        (struct suppression){.name = name, .file = reader->file, .line = line, .kinds = KINDS_ALL});
    return &all->entries[all->count - 1];
}

static char *read_sanitizer_line(struct reader *reader) {
    char *text = value_of(reader->line, "leak");
    if (!text || !*text) return expected(reader, "leak:PATTERN or '{'");
    struct suppression *suppression = add(reader, formatted("leak:%s", text), reader->number);
    char *last = text + strlen(text) - 1;
    bool from_start = *text == '^', to_end = *last == '$';
    if (to_end) *last = '\0';
    char *middle = escaped(text + from_start, "[?\\");
    char *pattern = formatted("%s%s%s", from_start ? "" : "*", middle, to_end ? "" : "*");
    free(middle);
    APPEND(suppression->rules, suppression->rule_count, (struct rule){RULE_ANYWHERE, pattern, 0});
    return NULL;
}

/* Cuts ":LINE" off a source file's name. */
static int take_line_number(char *text) {
    char *colon = strrchr(text, ':');
    const char *end = colon ? colon + 1 : "";
    uint64_t line;
    if (!colon || !text_read_number(&end, 10, &line) || *end || line > INT_MAX) return 0;
    *colon = '\0';
    return (int)line;
}

static char *read_rule(struct reader *reader, struct suppression *suppression) {
    static const char *const keys[] = {
        [RULE_FUNCTION] = "fun", [RULE_MODULE] = "obj", [RULE_SOURCE] = "src"};
    char *text = value_of(reader->line, "match-leak-kinds");
    if (text)
        return kinds_parse(text, &suppression->kinds) ? NULL : expected(reader, KINDS_EXPECTED);

    struct rule rule = {0};
    while (rule.type < RULE_GAP && !(text = value_of(reader->line, keys[rule.type]))) rule.type++;
    if (text ? !*text : strcmp(reader->line, "...") != 0)
        return expected(reader, "fun:NAME, obj:FILE, src:FILE, '...' or '}'");
    if (text) {
        if (rule.type == RULE_SOURCE) rule.line = take_line_number(text);
        /* valgrind keeps a symbol's version, as in fopen@@GLIBC_2.2.5. */
        if (rule.type == RULE_FUNCTION) text[strcspn(text, "@")] = '\0';
        rule.pattern = escaped(text, "[\\");
    }
    APPEND(suppression->rules, suppression->rule_count, rule);
    return NULL;
}

static bool is_rule(char *line) {
    return value_of(line, "fun") || value_of(line, "obj") || value_of(line, "src") ||
           value_of(line, "match-leak-kinds");
}

static char *read_valgrind_block(struct reader *reader) {
    size_t start = reader->number;
    const char *name = NULL;
    bool has_type = false;
    struct suppression *suppression = NULL; /* stays so for errors other than leaks */
    reader->place = NULL;
    while (advance(reader) && strcmp(reader->line, "{") != 0) {
        char *colon = strchr(reader->line, ':'), *problem;
        if (strcmp(reader->line, "}") == 0) {
            if (suppression && reader->place) suppression->place = escaped(reader->place, "[\\");
            if (has_type && (!suppression || suppression->rule_count)) return NULL;
            return expected(reader, "a name, Memcheck:Leak and at least one frame");
        }
        if (!name) {
            name = reader->line;
        } else if (!has_type) {
            /* If this is a frame, the name or the type was left out. */
            if (!colon || is_rule(reader->line))
                return expected(reader, "Memcheck:Leak after the suppression's name");
            has_type = true;
            if (strstr(reader->line, "Memcheck") && strcasecmp(trimmed(colon + 1), "Leak") == 0)
                suppression = add(reader, formatted("%s", name), start);
        } else if (suppression && (problem = read_rule(reader, suppression))) {
            return problem;
        }
    }
    return formatted("%s:%zu: this '{' has no '}'", reader->file, start);
}

char *suppressions_parse(struct suppressions *suppressions, const char *file, const char *text,
                         size_t size) {
    if (memchr(text, '\0', size))
        return formatted("%s: holds zero bytes; if it is UTF-16, save it as UTF-8", file);
    char *copy = allocated(strndup(text, size)), *problem = NULL;
    struct reader reader = {.suppressions = suppressions, .file = file, .rest = copy};
    while (!problem && advance(&reader))
        problem = strcmp(reader.line, "{") == 0 ? read_valgrind_block(&reader)
                                                : read_sanitizer_line(&reader);
    free(copy);
    return problem;
}

void suppressions_free(struct suppressions *suppressions) {
    for (size_t i = 0; i < suppressions->count; i++) {
        struct suppression *suppression = &suppressions->entries[i];
        for (size_t j = 0; j < suppression->rule_count; j++) free(suppression->rules[j].pattern);
        free(suppression->rules);
        free(suppression->name);
        free(suppression->place);
    }
    free(suppressions->entries);
}
