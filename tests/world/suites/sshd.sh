#!/bin/bash
# Logins by key, each through a child that sshd confines with chroot and a seccomp filter.
# collect_every=256K
# says=the program's seccomp filter
ssh-keygen -q -t ed25519 -N '' -f host
ssh-keygen -q -t ed25519 -N '' -f user
ssh-keygen -q -t ed25519 -N '' -f stranger
echo "[127.0.0.1]:2222 $(<host.pub)" >known
# The suite has its own mounts, and the empty directory that sshd insists on goes in those.
mount -t tmpfs tmpfs /run
mkdir -m 755 /run/sshd
cat >config <<END
ListenAddress 127.0.0.1:2222
HostKey $PWD/host
AuthorizedKeysFile $PWD/user.pub
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
END
$UNDER /usr/sbin/sshd -D -e -f "$PWD/config" &
server=$!
until ss -Hltn 'sport = 2222' | grep -q .; do kill -0 "$server" && sleep 0.1; done

log_in() {
    $UNDER ssh -F none -p 2222 -i "$1" -o IdentitiesOnly=yes -o IdentityAgent=none \
        -o BatchMode=yes -o UserKnownHostsFile=known 127.0.0.1 "${@:2}"
}

for round in 1 2 3; do log_in user echo "login $round"; done
seq 500000 | log_in user cat | cksum
log_in stranger true || echo "an unknown key gets status $?"
# Each child ends with its connection.
for _ in {1..100}; do pgrep -P "$server" >/dev/null && sleep 0.1; done
echo "children left: $(pgrep -c -P "$server")"
kill -TERM "$server"
wait "$server" || true
