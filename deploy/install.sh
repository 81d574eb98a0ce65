#!/usr/bin/env bash
# Installs or upgrades limeline, from a checkout or from an offline bundle. docs/deploy.md is the reference.
set -euo pipefail
umask 022
# shellcheck source=deploy/platform.sh
source "$(dirname "$0")/platform.sh"

prefix=
services=yes

usage() {
    cat <<END
Usage: sudo deploy/install.sh [OPTIONS]

For JetPack 6 and 7, and for Ubuntu or Debian. An upgrade keeps the configuration, the models and the records.

$platform_options
  --prefix DIR          Put everything under DIR, and change nothing else: no packages, user or services.
  --no-services         Leave systemd and udev alone, as in a container.
END
}

own_option() {
    case $1 in
        --prefix) prefix=${2:-} taken=2 ;;
        --no-services) services=no ;;
        *) return 1 ;;
    esac
}

use_bundle() {
    local made_for
    { read -r made_for && read -r opencv gpu; } <"$top/made-for"
    [[ $made_for == "$(platform_tag)" ]] ||
        fail "This bundle is for $made_for, and this box is $(platform_tag). Make one on a box like this."
    (cd "$top" && sha256sum --quiet --check SHA256SUMS >&2) || fail "The bundle is damaged. Copy it again."
    apt=no weights=${weights:-$top/weights}
}

# Into a new folder, so that a failed upgrade leaves the running version whole.
install_package() {
    local options=() pins=$release/constraints.txt
    [[ $opencv == pip && $jetson == no ]] || options+=(--system-site-packages)
    if [[ -d $top/wheels ]]; then
        # Debian keeps ensurepip in a package of its own, which a box with no internet may lack.
        "$python" -m venv --without-pip "${options[@]}" "$release"
        pip=("$release/bin/python" "$(echo "$top"/wheels/pip-*.whl)/pip")
        options=(--no-index --find-links "$top/wheels" pip "limeline[$extras]")
    else
        check_compiler
        "$python" -m venv "${options[@]}" "$release"
        pip=("$release/bin/python" -m pip)
        options=("${top}[$extras]")
    fi
    constraints >"$pins"
    # The system's SciPy and others may satisfy pip, and yet be built for another numpy.
    "${pip[@]}" install --quiet --ignore-installed --no-warn-conflicts --constraint "$pins" "${options[@]}"
    [[ $opencv == pip ]] || "${pip[@]}" uninstall --quiet --yes opencv-python-headless # it hides the system's
    "$release/bin/python" -c 'import limeline.capture.source, limeline.pipeline'
    "$release/bin/python" "$top/deploy/weights.py" "$release/weights" ${weights:+"$weights"}
}

switch_release() {
    ln -sfn "$(basename "$release")" "$opt/venv.new"
    mv -T "$opt/venv.new" "$opt/venv"
    trap - EXIT
    cat >"$opt/environment" <<END
HOME=$state
LIMELINE_HOME=$state
U2NET_HOME=$opt/venv/weights
HF_HUB_CACHE=$opt/venv/weights/hub
HF_HUB_OFFLINE=1
ORT_DISABLE_TELEMETRY=1
PYTHONNOUSERSITE=1
END
}

# Run by root, a command would leave files in the state folder that the services cannot change.
# Backup and restore stay root, to reach a mounted disk and /etc. What they leave goes to the state folder's owner.
install_commands() {
    local command
    cat >"$opt/launch" <<END
#!/bin/sh
set -a
. $opt/environment
command=$opt/venv/bin/\$(basename "\$0")
case \$command in */edge-backup | */edge-restore) exec "\$command" "\$@" ;; esac
if [ "\$(id -u)" = 0 ] && [ "\$(stat -c %U $state)" = limeline ]; then
    exec setpriv --reuid limeline --regid limeline --init-groups "\$command" "\$@"
fi
exec "\$command" "\$@"
END
    chmod 755 "$opt/launch"
    for command in "$release"/bin/edge-*; do
        ln -sf "$opt/launch" "$prefix/usr/local/bin/$(basename "$command")"
    done
}

create_user() {
    local group
    id limeline &>/dev/null ||
        useradd --system --user-group --home-dir "$state" --shell /usr/sbin/nologin limeline
    groupadd --system --force gpio
    for group in video render gpio systemd-journal; do
        if getent group "$group" >/dev/null; then usermod --append --groups "$group" limeline; fi
    done
    chown limeline:limeline "$state"
    chown root:limeline "$etc" "$etc/limeline.toml"
}

install_services() {
    local unit
    mkdir -p "$prefix/etc/systemd/system" "$prefix/etc/udev/rules.d"
    for unit in "$top"/deploy/systemd/*.service; do
        sed -E "s#(/opt|/etc|/var/lib)/limeline#$prefix&#g" "$unit" >"$prefix/etc/systemd/system/$(basename "$unit")"
    done
    cp "$top/deploy/60-limeline.rules" "$prefix/etc/udev/rules.d/"
    [[ -z $prefix && -d /run/systemd/system ]] || return 0
    if has udevadm; then udevadm control --reload && udevadm trigger -s gpio -s usb; fi
    systemctl daemon-reload
    systemctl try-restart --no-block edge-run edge-actuator edge-web 'edge-plc@*'
}

read_options "$@"
if [[ -n $prefix ]]; then
    prefix=$(realpath -m "$prefix") apt=no
    [[ $prefix =~ ^[A-Za-z0-9_./-]+$ ]] || fail "--prefix goes into units and scripts. Use only letters, digits and _./-"
elif ((EUID != 0)); then
    fail "Installing needs root. Run this with sudo, or try it out with --prefix DIR."
fi
[[ ! -d $top/wheels ]] || use_bundle
detect_platform
install_system_packages
check_python

opt=$prefix/opt/limeline etc=$prefix/etc/limeline state=$prefix/var/lib/limeline
mkdir -p "$opt" "$etc" "$state" "$prefix/usr/local/bin"
earlier=$(readlink -e "$opt/venv" || true)
[[ -z $earlier ]] || weights=${weights:-$earlier/weights}
release=$(mktemp -d "$opt/release-$(date +%Y%m%d)-XXXX")
trap 'rm -rf "$release"' EXIT
chmod 755 "$release"
echo "Installing for $(platform_tag). Jetson: $jetson. GPU: $gpu. OpenCV: $opencv." >&2
install_package
switch_release
install_commands
# The configuration may hold a camera's password.
chmod 750 "$etc" "$state"
[[ -e $etc/limeline.toml ]] || install -m 640 "$top/deploy/limeline.toml" "$etc/"
[[ -n $prefix ]] || create_user
[[ $services == no ]] || install_services
find "$opt" -maxdepth 1 -name 'release-*' ! -path "$release" ! -path "${earlier:-none}" -exec rm -rf {} +

cat <<END
Installed in $opt. Next:
  1. Set camera.source in $etc/limeline.toml
  2. sudo edge-doctor --config $etc/limeline.toml
  3. sudo systemctl enable --now edge-run edge-web edge-actuator
END
