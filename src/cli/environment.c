#include "cli/environment.h"

#include <argz.h>
#include <envz.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/pools.h"
#include "cli/support.h"

struct environment environment_inherit(void) {
    struct environment environment;
    if (argz_create(environ, &environment.entries, &environment.size))
        errx(EXIT_TROUBLE, "out of memory");
    return environment;
}

void environment_free(struct environment *environment) { free(environment->entries); }

void environment_set(struct environment *environment, const char *name, const char *value) {
    if (envz_add(&environment->entries, &environment->size, name, value))
        errx(EXIT_TROUBLE, "out of memory");
}

void environment_unset(struct environment *environment, const char *name) {
    envz_remove(&environment->entries, &environment->size, name);
}

static const char *get(const struct environment *environment, const char *name) {
    const char *value = envz_get(environment->entries, environment->size, name);
    return value ? value : "";
}

static void set_joined(struct environment *environment, const char *name, const char *first,
                       const char *second) {
    char *list = formatted("%s%s%s", first, *first && *second ? ":" : "", second);
    environment_set(environment, name, list);
    free(list);
}

void environment_preload(struct environment *environment, const char *library) {
    if (strpbrk(library, " :"))
        errx(EXIT_TROUBLE,
             "cannot preload '%s': LD_PRELOAD cannot hold a path with a space or a colon", library);
    set_joined(environment, "LD_PRELOAD", library, get(environment, "LD_PRELOAD"));
}

static void ignore(const char *complaint) { (void)complaint; }

struct options environment_options(const struct environment *environment) {
    struct options options = {0};
    options_parse(&options, get(environment, "TENURE_OPTIONS"), ignore);
    return options;
}

void environment_add_options(struct environment *environment, const char *pairs) {
    if (pairs) set_joined(environment, "TENURE_OPTIONS", get(environment, "TENURE_OPTIONS"), pairs);
    /* GLib does the same for itself under valgrind. */
    if (environment_options(environment).mode == MODE_AUDIT &&
        !envz_entry(environment->entries, environment->size, "G_SLICE"))
        environment_set(environment, "G_SLICE", pools[POOL_GLIB].value);
}

char **environment_vector(const struct environment *environment) {
    size_t count = argz_count(environment->entries, environment->size);
    char **vector = allocated(calloc(count + 1, sizeof *vector));
    argz_extract(environment->entries, environment->size, vector);
    return vector;
}
