#include "cli/json.h"

#include <stdlib.h>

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

void json_print(json_t *value, FILE *stream) {
    json_dumpf(allocated(value), stream, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    fputc('\n', stream);
    json_decref(value);
}
