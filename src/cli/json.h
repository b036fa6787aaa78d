/* What every JSON output needs beyond Jansson. */
#ifndef TENURE_CLI_JSON_H
#define TENURE_CLI_JSON_H

#include <jansson.h>

/* JSON holds only UTF-8, while paths and messages can be any bytes. NULL becomes null. */
json_t *json_text(const char *text);

/* The same, and frees the text. */
json_t *json_taken_text(char *text);

/* Takes over the value. */
void json_print(json_t *value, FILE *stream);

/* Prints an object that is too big to hold: the members of `head`, an array under `key` whose items
 * come one at a time, and the members of `tail`. Each takes over its value. */
struct json_stream {
    FILE *stream;
    size_t count;
};

struct json_stream json_stream_begin(FILE *stream, json_t *head, const char *key);
void json_stream_add(struct json_stream *items, json_t *item);
void json_stream_end(const struct json_stream *items, json_t *tail);

#endif
