/* Calls that change the caller's namespaces or IDs. runtime/aside.h says why they are wrapped. */
#include <grp.h>
#include <sched.h>
#include <unistd.h>

#include "os/next.h"
#include "runtime/aside.h"
#include "runtime/runtime.h"

#define WRAP(reason, name, parameters, ...)   \
    EXPORT int name parameters {              \
        STAND_ASIDE_IF(aside_for_##reason()); \
        return NEXT(name)(__VA_ARGS__);       \
    }

WRAP(namespaces, unshare, (int flags), flags)
WRAP(namespaces, setns, (int descriptor, int kinds), descriptor, kinds)

WRAP(credentials, setuid, (uid_t user), user)
WRAP(credentials, setgid, (gid_t group), group)
WRAP(credentials, seteuid, (uid_t user), user)
WRAP(credentials, setegid, (gid_t group), group)
WRAP(credentials, setreuid, (uid_t real, uid_t effective), real, effective)
WRAP(credentials, setregid, (gid_t real, gid_t effective), real, effective)
WRAP(credentials, setresuid, (uid_t real, uid_t effective, uid_t saved), real, effective, saved)
WRAP(credentials, setresgid, (gid_t real, gid_t effective, gid_t saved), real, effective, saved)
WRAP(credentials, setgroups, (size_t count, const gid_t *groups), count, groups)
WRAP(credentials, initgroups, (const char *user, gid_t group), user, group)
