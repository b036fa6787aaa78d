#include "cli/report/html_data.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/support.h"

#define ELEMENT_START "<script id=\"data-%s\" type=\"application/json\">"
#define ELEMENT_END "</script>\n"

/* In JSON a '<' can only be in a string, where the escape keeps it from ending the element. */
static void write_escaped(FILE *stream, json_t *value) {
    char *text = allocated(json_dumps(allocated(value), JSON_COMPACT | JSON_ENCODE_ANY));
    for (const char *at = text; *at;) {
        size_t length = strcspn(at, "<");
        fwrite(at, 1, length, stream);
        for (at += length; *at == '<'; at++) fputs("\\u003c", stream);
    }
    free(text);
    json_decref(value);
}

void html_write_value(FILE *stream, const char *name, json_t *value) {
    fprintf(stream, ELEMENT_START, name);
    write_escaped(stream, value);
    fputs(ELEMENT_END, stream);
}

struct json_stream html_array_begin(FILE *stream, const char *name) {
    fprintf(stream, ELEMENT_START "[", name);
    return (struct json_stream){stream, 0};
}

void html_array_add(struct json_stream *array, json_t *item) {
    if (array->count++) fputc(',', array->stream);
    write_escaped(array->stream, item);
}

void html_array_add_number(struct json_stream *array, uint64_t number) {
    fprintf(array->stream, "%s%" PRIu64, array->count++ ? "," : "", number);
}

void html_array_end(const struct json_stream *array) { fputs("]" ELEMENT_END, array->stream); }
