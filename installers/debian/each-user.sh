# shellcheck shell=sh
# Runs `pantheon ARGUMENTS` as each user who has used it. Root reads only who owns their notes. Those say where their
# files are, so the command is given no home of its own. No user's trouble may stop dpkg.
as_each_user() {
    find /var/lib/pantheon-desktop -maxdepth 1 -type f -name '*.json' -printf '%U\n' 2>/dev/null | sort -u |
        while read -r uid; do
            user=$(id -nu "$uid" 2>/dev/null) || continue
            (cd / && timeout 120 setpriv --reuid "$uid" --regid "$(id -g "$user")" --init-groups \
                env -i HOME=/nonexistent LANG=C.UTF-8 PATH=/usr/bin:/bin \
                setsid --wait /opt/pantheon-desktop/pantheon "$@" </dev/null 2>&1 ||
                echo "\`pantheon $1\` did not finish. What is named above needs putting right by hand.") |
                sed "s/^/$user: /"
        done
}
