/* One page that needs no other file: the markup, styles and scripts of page/, around its data. */
#include "cli/findings/matching.h"
#include "cli/report/compaction.h"
#include "cli/report/data.h"
#include "cli/report/formats.h"
#include "cli/report/html_data.h"
#include "cli/report/ledger.h"
#include "cli/report/misuse.h"
#include "cli/report/text.h"
#include "cli/report/words.h"

#define EMBED(name, file) \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection")

/* cli.am makes these. */
EMBED(page_head, "src/cli/report/page-head.html");
EMBED(page_tail, "src/cli/report/page-tail.html");
__attribute__((visibility("hidden"))) extern const char page_head[], page_tail[];

static json_t *command_json(const struct snapshot *snapshot) {
    json_t *command = json_array();
    const char *argument = snapshot->strings + snapshot->process->command;
    for (size_t i = 0; i < snapshot->process->argument_count; i++, argument += strlen(argument) + 1)
        json_array_append_new(command, json_text(words_printable(words_argument(argument))));
    return command;
}

static json_t *parts_json(const struct snapshot *snapshot) {
    json_t *parts = json_array();
    for (const struct ledger_part *part = ledger_parts; part < ledger_parts + LEDGER_PARTS; part++)
        if (ledger_knows(snapshot, part))
            json_array_append_new(parts, json_pack("{ss ss ss}", "key", part->key, "label",
                                                   part->label, "meaning", part->meaning));
    return parts;
}

static json_t *compaction_words(const struct snapshot_compaction *compaction) {
    json_t *pins = json_object();
    for (size_t i = 0; i < PIN_REASONS; i++) {
        struct pin_reason pin = compaction_pin(compaction, i);
        json_object_set_new(pins, pin.key, json_text(pin.meaning));
    }
    return json_pack("{ss so}", "summary", compaction_summary(compaction), "pins", pins);
}

/* The words and judgements that the page shares with the text, and that JSON lacks. */
static json_t *summary_json(const struct findings *findings) {
    static const char *const topics[TOPIC_COUNT] = {[TOPIC_LEAKS] = "leaks",
                                                    [TOPIC_RECLAIMED] = "reclaimed",
                                                    [TOPIC_PEAK] = "peak",
                                                    [TOPIC_MAPPED] = "mapped",
                                                    [TOPIC_MEMORY] = "memory"};
    const struct snapshot *snapshot = &findings->snapshot;
    const struct snapshot_misuse *misuse = snapshot->misuse;
    return json_pack("{so ss ss sb so ss so so so s{so so so ss ss?}}", "command",
                     command_json(snapshot), "ending", words_ending(snapshot), "topic",
                     topics[text_leading_topic(findings)], "fragmented",
                     ledger_is_fragmented(snapshot->ledger), "parts", parts_json(snapshot),
                     "not_heap", ledger_split(snapshot->ledger), "compaction",
                     compaction_words(snapshot->compaction), "suppressed_indirectly",
                     data_amount(findings->suppressed_indirectly), "depth",
                     data_number(findings->criteria->depth), "misuse", "call",
                     data_number(misuse->frame), "freed", data_number(misuse->free_frame),
                     "allocated", data_number(misuse->allocation_frame), "allocator",
                     allocator_name(misuse->allocator), "advice", misuse_advice(snapshot));
}

void html_write(FILE *stream, const struct findings *findings, const struct settings *settings) {
    fputs(page_head, stream);
    html_write_sites(stream, findings, settings);
    html_write_value(stream, "map", html_map(&findings->snapshot));
    html_write_value(stream, "summary", summary_json(findings));
    /* Last, since naming the sites may add to the notes. */
    html_write_value(stream, "report", data_report(findings));
    fputs(page_tail, stream);
}
