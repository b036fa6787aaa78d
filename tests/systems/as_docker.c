/* Runs a command with the system calls and capabilities that Docker leaves a container by default.
 * Docker's profile lists the calls that it allows; this lists the rest of x86-64's. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/socket.h>

#include "../support/filters.h"

/* Newer than some systems' headers. */
enum { LSM_GET_SELF_ATTR = 459, LSM_SET_SELF_ATTR, LSM_LIST_MODULES, LAST_KNOWN_CALL = 466 };

static const int refused[] = {SYS__sysctl,
                              SYS_acct,
                              SYS_add_key,
                              SYS_bpf,
                              SYS_clock_settime,
                              SYS_delete_module,
                              SYS_fanotify_init,
                              SYS_finit_module,
                              SYS_fsconfig,
                              SYS_fsmount,
                              SYS_fsopen,
                              SYS_fspick,
                              SYS_get_mempolicy,
                              SYS_init_module,
                              SYS_io_uring_enter,
                              SYS_io_uring_register,
                              SYS_io_uring_setup,
                              SYS_ioperm,
                              SYS_iopl,
                              SYS_kcmp,
                              SYS_kexec_file_load,
                              SYS_kexec_load,
                              SYS_keyctl,
                              SYS_lookup_dcookie,
                              SYS_mbind,
                              SYS_migrate_pages,
                              SYS_mount,
                              SYS_mount_setattr,
                              SYS_move_mount,
                              SYS_move_pages,
                              SYS_open_by_handle_at,
                              SYS_open_tree,
                              SYS_perf_event_open,
                              SYS_pidfd_getfd,
                              SYS_pivot_root,
                              SYS_process_madvise,
                              SYS_quotactl,
                              SYS_quotactl_fd,
                              SYS_reboot,
                              SYS_request_key,
                              SYS_set_mempolicy,
                              SYS_set_mempolicy_home_node,
                              SYS_setdomainname,
                              SYS_sethostname,
                              SYS_setns,
                              SYS_settimeofday,
                              SYS_swapoff,
                              SYS_swapon,
                              SYS_sysfs,
                              SYS_syslog,
                              SYS_umount2,
                              SYS_unshare,
                              SYS_uselib,
                              SYS_userfaultfd,
                              SYS_ustat,
                              SYS_vhangup,
                              LSM_GET_SELF_ATTR,
                              LSM_SET_SELF_ATTR,
                              LSM_LIST_MODULES};

static const int capabilities[] = {
    CAP_AUDIT_WRITE, CAP_CHOWN,   CAP_DAC_OVERRIDE,     CAP_FOWNER,    CAP_FSETID,
    CAP_KILL,        CAP_MKNOD,   CAP_NET_BIND_SERVICE, CAP_NET_RAW,   CAP_SETFCAP,
    CAP_SETGID,      CAP_SETPCAP, CAP_SETUID,           CAP_SYS_CHROOT};

#define NAMESPACES                                                                                \
    (CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUSER | \
     CLONE_NEWUTS)

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
/* The next steps, so many of them, are for when the test holds. */
#define WHEN(test, value, steps) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, steps)

static void install_conditions(void) {
    /* clang-format off */
    struct sock_filter steps[] = {
        LOAD(nr),
        WHEN(BPF_JGT, LAST_KNOWN_CALL, 1), REFUSE(ENOSYS),
        WHEN(BPF_JEQ, SYS_clone3, 1), REFUSE(ENOSYS),
        WHEN(BPF_JEQ, SYS_clone, 4), LOAD(args[0]),
            WHEN(BPF_JSET, NAMESPACES, 1), REFUSE(EPERM),
            ALLOW,
        WHEN(BPF_JEQ, SYS_socket, 6), LOAD(args[0]),
            WHEN(BPF_JEQ, AF_ALG, 1), REFUSE(EPERM),
            WHEN(BPF_JEQ, AF_VSOCK, 1), REFUSE(EPERM),
            ALLOW,
        WHEN(BPF_JEQ, SYS_personality, 5), LOAD(args[0]),
            WHEN(BPF_JEQ, UINT32_MAX, 1), ALLOW,
            WHEN(BPF_JSET, ~(uint32_t)(PER_LINUX32 | UNAME26), 1), REFUSE(EPERM),
        ALLOW};
    /* clang-format on */
    MUST(install_program(BY_SYSCALL, steps, COUNT(steps)) == 0);
}

/* It takes effect at the exec. An ordinary user may not do this, and has none to lose. */
static void drop_other_capabilities(void) {
    uint64_t kept = 0;
    for (int i = 0; i < COUNT(capabilities); i++) kept |= (uint64_t)1 << capabilities[i];
    for (int each = 0; geteuid() == 0 && prctl(PR_CAPBSET_READ, each) >= 0; each++)
        if (!(kept >> each & 1)) MUST(prctl(PR_CAPBSET_DROP, each) == 0);
}

int main(int argc, char **argv) {
    REQUIRE(argc > 1, "usage: %s COMMAND...", argv[0]);
    drop_other_capabilities();
    install_conditions();
    install_list(BY_SYSCALL, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW, refused, COUNT(refused));
    execvp(argv[1], argv + 1);
    die("could not run %s (errno %d)", argv[1], errno);
}
