#include "os/blame.h"

#include <errno.h>

#include "base/text.h"
#include "os/filter.h"
#include "os/message.h"
#include "os/process.h"

static PER_PROCESS bool has_named_filter;
static bool pauses_were_refused;

static bool is_filter(const char *why) { return text_equals(why, OS_FILTER_OBSTACLE); }

const char *os_blame(int error, const char *otherwise) {
    bool has_filter = os_filter_count() || LOAD(os_filter_is_set);
    return has_filter && (error == ENOSYS || error == EPERM) ? OS_FILTER_OBSTACLE : otherwise;
}

const char *os_blame_for_pauses(int error, const char *otherwise) {
    const char *why = os_blame(error, otherwise);
    if (is_filter(why)) STORE(pauses_were_refused, true);
    return why;
}

bool os_reason_is_news(const char *why) {
    return !is_filter(why) || !__atomic_exchange_n(&has_named_filter, true, __ATOMIC_RELAXED);
}

/* The one line goes to the greatest loss, whichever is noticed first. */
void os_warn_of_loss(const char *what, const char *why) {
    bool stops_pauses =
        is_filter(why) && (LOAD(os_filter_bars_pauses) || LOAD(pauses_were_refused));
    if (stops_pauses && process_options.mode == MODE_AUDIT) return; /* Its report will say. */
    if (stops_pauses && process_options.mode == MODE_COLLECT) what = "reclaiming nothing";
    if (os_reason_is_news(why)) os_warn("%s: %s", what, why);
}
