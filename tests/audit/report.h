/* The least that a test needs to read a snapshot, written from the format alone. */
#ifndef TESTS_AUDIT_REPORT_H
#define TESTS_AUDIT_REPORT_H

#include "../support/asking.h"
#include "../support/scenario.h"
#include "audit/snapshot_format.h"

/* verify=1 holds every trace to libunwind's own. */
#define AUDIT "mode=audit:verify=1:summary=0:snapshot=snapshot"

/* These three check the header and the checksum, and make that snapshot the current one. */
void report_read(const char *path);
void report_read_after(const struct outcome *outcome); /* a silent success, under AUDIT */
void report_inspect_self(void);

/* The answer of this process to any request, or NULL. It lasts until the next call. */
const char *report_ask_self(enum request_kind kind);

const void *report_section(uint32_t type, size_t *count);

#define REPORTED(name, type) ((const struct snapshot_##name *)report_section(type, &(size_t){0}))
#define PROCESS REPORTED(process, SECTION_PROCESS)
#define TOTALS REPORTED(totals, SECTION_TOTALS)
#define LEDGER REPORTED(ledger, SECTION_LEDGER)

const char *report_string(uint32_t offset);

/* The one site whose blocks of this kind add up to so many bytes. */
const struct snapshot_site *report_site(enum leak_kind kind, size_t bytes);

const struct snapshot_module *report_module_of(uint32_t frame);
size_t report_depth(uint32_t frame);

#define assert_amount(amount, expected_bytes, expected_blocks) \
    do {                                                       \
        assert_int_equal((amount).bytes, expected_bytes);      \
        assert_int_equal((amount).blocks, expected_blocks);    \
    } while (0)

#endif
