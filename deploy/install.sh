#!/usr/bin/env bash
# Installs, upgrades or uninstalls oxyloop. Safe to run again. It never changes a config or a journal.
set -euo pipefail
umask 022

usage="usage: install.sh [install | upgrade | uninstall] [--root FOLDER]"
action=install
root=
python=${PYTHON:-python3}
source=$(cd "$(dirname "$0")/.." && pwd)

die() {
    echo "install.sh: $*" >&2
    exit 1
}

while (($#)); do
    case $1 in
    install | upgrade | uninstall) action=$1 ;;
    --root) [[ -d ${2:-} ]] || die "--root needs a folder that exists"; root=$(realpath "$2"); shift ;;
    -h | --help) echo "$usage"; exit ;;
    *) die "$usage" ;;
    esac
    shift
done

home=$root/opt/oxyloop
config=$root/etc/oxyloop/config.toml
units=(oxyloop.service oxyloop-page.service)
declare -A system_files=(
    [oxyloop.service]=$root/etc/systemd/system/oxyloop.service
    [oxyloop-page.service]=$root/etc/systemd/system/oxyloop-page.service
    [watchdog.conf]=$root/etc/systemd/system.conf.d/90-oxyloop-watchdog.conf
    [sysusers.conf]=$root/etc/sysusers.d/oxyloop.conf
    [udev.rules]=$root/etc/udev/rules.d/70-oxyloop.rules
)

booted() { [[ -d $root/run/systemd/system ]]; }

# The root's own program, so that a scratch root can never reach this machine's services.
live() { if booted; then "$root/bin/$1" "${@:2}"; fi; }

# Also true while it waits to restart after a crash.
running() { booted && [[ $(live systemctl is-active oxyloop.service) =~ ^(active|activating|reloading)$ ]]; }

require_platform() {
    [[ $(getconf LONG_BIT) == 64 ]] || die "this OS is 32-bit, and onnxruntime needs 64. Install the 64-bit OS"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || die "Python 3.11 or later is needed"
    "$python" -c 'import ensurepip' 2>/dev/null || die "Python has no venv. Run: apt install python3-venv"
    command -v systemd-sysusers >/dev/null || die "systemd is needed"
}

fingerprint() {
    cd "$source"
    {
        "$python" --version
        find pyproject.toml deploy oxyloop sim controller drivers models safety -type f ! -name '*.pyc' -print0 |
            LC_ALL=C sort -z | xargs -0 sha256sum
    } | sha256sum | cut -c1-12
}

# Each step is chained, because `set -e` does not hold in a function whose status is tested.
build() {
    local pip=("$1/bin/pip" --disable-pip-version-check)
    rm -rf "$1" &&
        "$python" -m venv "$1" &&
        "${pip[@]}" install --no-deps --only-binary :all: -r "$source/deploy/requirements.txt" &&
        "${pip[@]}" install --no-deps --no-build-isolation "$source" &&
        "${pip[@]}" check &&
        "$1/bin/python" -I -c 'import controller.service, oxyloop; oxyloop.Forecaster()' &&
        cp -r "$source/deploy" "$1/deploy" &&
        chmod -R a+rX "$1/deploy"
}

switch_to() {
    local name
    sync -f "$1" # so that no power cut leaves the link pointing at files not yet written
    for name in "${!system_files[@]}"; do
        install -D -m 644 "$1/deploy/$name" "${system_files[$name]}"
    done
    ln -sfn "$1" "$home/next"
    mv -T "$home/next" "$home/current"
    sync -f "$home"
    live systemctl daemon-reexec # a reload would not arm the hardware watchdog
}

set_up_user() {
    local owner
    systemd-sysusers ${root:+"--root=$root"} - <"$source/deploy/sysusers.conf"
    owner=$(awk -F: '$1 == "oxyloop" { print $3 ":" $4 }' "$root/etc/passwd")
    install -d -m 750 "$root/etc/oxyloop"
    install -d -m 2750 "$root/var/lib/oxyloop"{,/journal.db.state}
    if ((EUID == 0)); then
        chgrp "${owner#*:}" "$root/etc/oxyloop"
        chown -h "$owner" "$root/var/lib/oxyloop"{,/journal.db.state}
    fi
    [[ -e $config ]] || install -m 644 "$source/deploy/config.toml" "$config"
}

install_or_upgrade() {
    local new old release
    require_platform
    mkdir -p "$home/releases" "$root/etc" "$root/usr/local/bin"
    exec 9<"$home"
    flock -n 9 || die "another install is under way"
    new=$home/releases/$(fingerprint)
    old=$(readlink "$home/current" || true)

    if [[ $new != "$old" ]]; then
        build "$new" || { rm -rf "$new"; die "the new version failed to build. Nothing was changed"; }
        if running || [[ -L $root/etc/systemd/system/multi-user.target.wants/oxyloop.service ]]; then
            "$new/bin/oxyloop" run --config "$config" --dry-run ||
                { rm -rf "$new"; die "the new version refuses the config. Nothing was changed"; }
        fi
    fi
    set_up_user
    switch_to "$new"
    ln -sfn "$home/current/bin/oxyloop" "$root/usr/local/bin/oxyloop"
    if [[ $new != "$old" ]] && running && ! live systemctl restart oxyloop.service; then
        [[ $old ]] || die "the service did not start. See: journalctl -u oxyloop"
        switch_to "$old"
        live systemctl restart oxyloop.service
        rm -rf "$new"
        die "the new version did not start, so the old one is running again. See: journalctl -u oxyloop"
    fi
    if [[ $new != "$old" ]]; then
        live systemctl try-restart oxyloop-page.service
        for release in "$home"/releases/*; do
            [[ $release == "$new" || $release == "$old" ]] || rm -rf "$release"
        done
    fi
    live udevadm control --reload
    live udevadm trigger --subsystem-match=tty --subsystem-match=i2c-dev --subsystem-match=gpio

    echo "oxyloop $("$new/bin/oxyloop" --version) is installed."
    running || cat <<END
It is not running. Next:
  sudo nano $config
  sudo -u oxyloop oxyloop check --config $config
  sudo systemctl enable --now oxyloop oxyloop-page
END
}

uninstall() {
    local unit
    for unit in "${units[@]}"; do
        if [[ -e ${system_files[$unit]} ]]; then
            live systemctl stop "$unit" # while the program that parks the valve is still there
            systemctl ${root:+"--root=$root"} disable "$unit"
        fi
    done
    rm -rf "$home" "${system_files[@]}" "$root/usr/local/bin/oxyloop"
    live systemctl daemon-reexec
    echo "oxyloop is uninstalled. Its users, $root/etc/oxyloop and $root/var/lib/oxyloop are kept."
}

[[ $root ]] || ((EUID == 0)) || die "run this with sudo"
if [[ $action == uninstall ]]; then uninstall; else install_or_upgrade; fi
