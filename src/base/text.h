/* Text without malloc, locks or locale, so that it works inside the allocator and in a pause. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Like snprintf, for %s, %.*s, %d, %zu, %p and %% only. Returns the length that was stored. */
__attribute__((format(printf, 3, 4))) size_t text_format(char *buffer, size_t capacity,
                                                         const char *format, ...);
__attribute__((format(printf, 3, 0))) size_t text_vformat(char *buffer, size_t capacity,
                                                          const char *format, va_list arguments);

/* Reads digits in base 10 or 16 and moves *cursor past them. Fails on none, and on overflow. */
bool text_read_number(const char **cursor, unsigned base, uint64_t *value);

/* Finds `label` and reads the number after it, and after any blanks. Moves *cursor past both. */
bool text_read_field(const char **cursor, const char *label, unsigned base, uint64_t *value);

static inline bool text_starts_with(const char *text, const char *prefix) {
    while (*prefix && *text == *prefix) text++, prefix++;
    return !*prefix;
}

static inline bool text_equals(const char *text, const char *other) {
    while (*text && *text == *other) text++, other++;
    return *text == *other;
}
