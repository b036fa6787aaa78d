/* The data in the page: elements that hold JSON, each under a name. page/types.d.ts gives their
 * shapes. What grows with the number of sites is written an item at a time. */
#ifndef TENURE_CLI_REPORT_HTML_DATA_H
#define TENURE_CLI_REPORT_HTML_DATA_H

#include "cli/json.h"
#include "cli/report/settings.h"

/* These take over the value. */
void html_write_value(FILE *stream, const char *name, json_t *value);
void html_array_add(struct json_stream *array, json_t *item);

struct json_stream html_array_begin(FILE *stream, const char *name);
void html_array_add_number(struct json_stream *array, uint64_t number);
void html_array_end(const struct json_stream *array);

/* Every site, stack and frame, and the leaks that have grown since the baseline. */
void html_write_sites(FILE *stream, const struct findings *findings,
                      const struct settings *settings);

json_t *html_map(const struct snapshot *snapshot);

#endif
