/* Debug files from the servers in DEBUGINFOD_URLS. Until it is enabled, their client is not even
 * loaded. */
#ifndef TENURE_CLI_SYMBOLS_FETCHING_H
#define TENURE_CLI_SYMBOLS_FETCHING_H

#include <stdbool.h>

/* Ends the program if there are no servers, or no client. */
void fetching_enable(void);
bool fetching_is_enabled(void);

/* Returns the new path of a file in the client's cache, or NULL. The ID is in hexadecimal. */
char *fetching_find(const char *build_id);

#endif
