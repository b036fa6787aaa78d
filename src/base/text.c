#include "base/text.h"

#include <string.h>

struct output {
    char *next;
    char *last; /* kept for the terminator */
};

static void put_text(struct output *output, const char *text, size_t limit) {
    for (; limit && *text && output->next < output->last; limit--) *output->next++ = *text++;
}

static void put_number(struct output *output, uint64_t value, unsigned base) {
    char digits[sizeof "18446744073709551615"] = "";
    char *first = digits + sizeof digits - 1;
    do {
        *--first = "0123456789abcdef"[value % base];
    } while (value /= base);
    put_text(output, first, SIZE_MAX);
}

size_t text_vformat(char *buffer, size_t capacity, const char *format, va_list arguments) {
    struct output output = {buffer, buffer + capacity - 1};
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            put_text(&output, format, 1);
        } else if (*format == 's') {
            put_text(&output, va_arg(arguments, const char *), SIZE_MAX);
        } else if (*format == '.') {
            int length = va_arg(arguments, int);
            put_text(&output, va_arg(arguments, const char *), (size_t)length);
            format += 2;
        } else if (*format == 'd') {
            int64_t value = va_arg(arguments, int);
            if (value < 0) put_text(&output, "-", 1);
            put_number(&output, (uint64_t)(value < 0 ? -value : value), 10);
        } else if (*format == 'p') {
            put_text(&output, "0x", 2);
            put_number(&output, (uintptr_t)va_arg(arguments, void *), 16);
        } else {
            put_number(&output, va_arg(arguments, size_t), 10);
            format++;
        }
    }
    *output.next = '\0';
    return (size_t)(output.next - buffer);
}

size_t text_format(char *buffer, size_t capacity, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = text_vformat(buffer, capacity, format, arguments);
    va_end(arguments);
    return length;
}

static unsigned digit_value(char digit) {
    if (digit >= '0' && digit <= '9') return (unsigned)(digit - '0');
    if (digit >= 'a' && digit <= 'f') return (unsigned)(digit - 'a' + 10);
    return UINT8_MAX;
}

bool text_read_number(const char **cursor, unsigned base, uint64_t *value) {
    const char *first = *cursor;
    *value = 0;
    for (unsigned digit; (digit = digit_value(**cursor)) < base; ++*cursor)
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    return *cursor != first;
}

bool text_read_field(const char **cursor, const char *label, unsigned base, uint64_t *value) {
    const char *found = strstr(*cursor, label);
    if (!found) return false;
    found += strlen(label);
    *cursor = found + strspn(found, " \t");
    return text_read_number(cursor, base, value);
}
