#include "cli/json.h"

#include <stdlib.h>
#include <string.h>

#include "cli/support.h"

json_t *json_taken_text(char *text) {
    json_t *string = json_string(text);
    if (!string) {
        for (char *byte = text; *byte; byte++)
            if ((unsigned char)*byte > 0x7f) *byte = '?';
        string = json_string(text);
    }
    free(text);
    return allocated(string);
}

json_t *json_text(const char *text) {
    return text ? json_taken_text(formatted("%s", text)) : json_null();
}

static void dump(json_t *value, FILE *stream, size_t flags) {
    json_dumpf(allocated(value), stream, flags | JSON_REAL_PRECISION(12));
    json_decref(value);
}

void json_print(json_t *value, FILE *stream) {
    dump(value, stream, JSON_INDENT(2));
    fputc('\n', stream);
}

struct json_stream json_stream_begin(FILE *stream, json_t *head, const char *key) {
    char *members =
        allocated(json_dumps(head, JSON_INDENT(2) | JSON_EMBED | JSON_REAL_PRECISION(12)));
    fprintf(stream, "{%.*s,\n  \"%s\": [", (int)strlen(members) - 1, members, key);
    free(members);
    json_decref(head);
    return (struct json_stream){stream, 0};
}

void json_stream_add(struct json_stream *items, json_t *item) {
    /* In one piece, since Jansson writes to a stream a few bytes at a time. */
    char *text = allocated(json_dumps(allocated(item), JSON_REAL_PRECISION(12)));
    fprintf(items->stream, "%s\n    %s", items->count++ ? "," : "", text);
    free(text);
    json_decref(item);
}

void json_stream_end(const struct json_stream *items, json_t *tail) {
    fputs("\n  ],", items->stream);
    dump(tail, items->stream, JSON_INDENT(2) | JSON_EMBED);
    fputs("}\n", items->stream);
}
