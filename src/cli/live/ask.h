/* Makes a request of a running process. docs/snapshot.md has the protocol. */
#ifndef TENURE_CLI_LIVE_ASK_H
#define TENURE_CLI_LIVE_ASK_H

#include "base/request.h"
#include "cli/bytes.h"
#include "cli/live/target.h"

/* Returns the answer, or ends the program with the reason why there is none. */
struct bytes ask(const struct target *target, enum request_kind kind);

#endif
