/* The report as JSON, which the HTML page also draws on. docs/auditing.md lists the keys. */
#ifndef TENURE_CLI_REPORT_DATA_H
#define TENURE_CLI_REPORT_DATA_H

#include "cli/findings/findings.h"
#include "cli/json.h"

static inline json_t *data_number(uint64_t number) { return json_integer((json_int_t)number); }

json_t *data_amount(struct snapshot_amount amount);
json_t *data_stack(const struct findings *findings, uint32_t frame);
json_t *data_path(const struct findings *findings, const struct snapshot_path *path);
json_t *data_ledger(const struct snapshot_ledger *ledger);

/* A note_taker, for an array. */
void data_note(const char *sentence, void *notes);

/* A site's id, name, allocator and stack. */
json_t *data_site_identity(const struct findings *findings, const struct site *site);

/* Its list of sites is empty. */
json_t *data_report(const struct findings *findings);

#endif
