#!/usr/bin/env bash
# Makes one file that installs limeline with no internet. docs/deploy.md is the reference.
set -euo pipefail
umask 022
# shellcheck source=deploy/platform.sh
source "$(dirname "$0")/platform.sh"

out=limeline-offline.tar

usage() {
    cat <<END
Usage: sudo deploy/bundle.sh [OPTIONS]

Run it on a box with the internet, and with the same processor, system and Python as the one to install on.

$platform_options
  --out FILE.tar        [default: $out]
END
}

own_option() {
    [[ $1 == --out ]] && out=${2:-} taken=2
}

read_options "$@"
[[ -d $(dirname "$out") ]] || fail "The folder of $out does not exist. Check the path."
detect_platform
install_system_packages
check_python
check_compiler

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
bundle=$work/limeline-offline
mkdir -p "$bundle"
"$python" -m venv "$work/venv"
constraints >"$work/constraints.txt"
"$work/venv/bin/pip" wheel --quiet --constraint "$work/constraints.txt" --wheel-dir "$bundle/wheels" pip "${top}[$extras]"
# The weights are fetched and proven by the very wheels that go with them.
"$work/venv/bin/pip" install --quiet --no-compile --no-index --find-links "$bundle/wheels" limeline
"$work/venv/bin/python" "$top/deploy/weights.py" "$bundle/weights" ${weights:+"$weights"}
cp -r "$top/deploy" "$top/docs" "$bundle/"
printf '%s\n%s %s\n' "$(platform_tag)" "$opencv" "$gpu" >"$bundle/made-for"
(cd "$bundle" && find . -type f -print0 | xargs -0 sha256sum) >"$work/SHA256SUMS"
mv "$work/SHA256SUMS" "$bundle/"
tar --create --file "$out" --owner 0 --group 0 --directory "$work" limeline-offline
echo "Made $out. On the box: tar xf $(basename "$out") && sudo limeline-offline/deploy/install.sh"
