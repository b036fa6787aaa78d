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

#endif
