/* Finds the libraries that were built or installed with this program. */
#ifndef TENURE_CLI_LIBRARY_H
#define TENURE_CLI_LIBRARY_H

/* Both return a new absolute path, or end the program. */
char *library_find_tenure(void);
char *library_find_probe(void);

#endif
