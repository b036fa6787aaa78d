#include "base/options.h"
#include "fuzzer.h"

static size_t complaints;

static void complain(const char *line) {
    assert(*line && !strchr(line, '\n'));
    complaints++;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct options options;
    char *text = strndup((const char *)data, size);
    complaints = 0;
    options_set_defaults(&options);
    bool were_good = options_parse(&options, text, complain);
    assert(were_good == !complaints);
    for (const struct option_spec *spec = option_specs; spec->key; spec++) {
        const void *field = (const char *)&options + spec->offset;
        size_t value = spec->type == OPTION_PATH ? strlen(field) : *(const size_t *)field;
        assert(value == spec->initial || (value >= spec->minimum && value <= spec->maximum));
    }
    free(text);
    return 0;
}
