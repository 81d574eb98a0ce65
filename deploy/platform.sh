# shellcheck shell=bash disable=SC2034
# Read by install.sh and bundle.sh: what this box is, and so what to install on it.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=/usr/bin/python3
opencv=auto
gpu=auto
weights=
apt=yes
PATH=$PATH:/usr/local/cuda/bin
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

platform_options="\
  --python PATH         The Python to build on, 3.10 or newer.  [default: /usr/bin/python3]
  --opencv system|pip   Only the system's has GStreamer.  [default: system on a Jetson, else pip]
  --gpu, --no-gpu       With TensorRT and pycuda.  [default: where there are an NVIDIA driver and nvcc]
  --weights DIR         Take model.safetensors, u2netp.onnx or both from here, in place of downloads.
  --no-apt              Install no system packages."

fail() {
    echo "Error: $*" >&2
    exit 2
}

# Calls the script's own_option for a flag that is not shared. That sets `taken` if the flag has a value.
read_options() {
    while (($#)); do
        taken=1
        case $1 in
            -h | --help) usage && exit ;;
            --python) python=${2:-} taken=2 ;;
            --opencv) opencv=${2:-} taken=2 ;;
            --weights) weights=${2:-} taken=2 ;;
            --gpu) gpu=yes ;;
            --no-gpu) gpu=no ;;
            --no-apt) apt=no ;;
            *) own_option "$@" || fail "There is no option $1. See --help." ;;
        esac
        ((taken == 1)) || [[ -n ${2:-} ]] || fail "$1 needs a value. See --help."
        shift "$taken"
    done
    [[ $opencv =~ ^(auto|system|pip)$ ]] || fail "--opencv cannot be $opencv. Give system or pip."
    [[ -z $weights || -d $weights ]] || fail "$weights is not a folder. Check the path."
}

detect_platform() {
    local release=${TEGRA_RELEASE:-/etc/nv_tegra_release} major
    jetson=no
    if [[ -f $release ]]; then
        jetson=yes
        major=$(sed -n 's/^# R\([0-9]*\).*/\1/p' "$release")
        ((${major:-0} >= 36)) || fail "This Jetson runs L4T R$major, older than JetPack 6. Flash JetPack 6 or 7."
    fi
    if [[ $opencv == auto ]]; then
        opencv=pip
        [[ $jetson == no ]] || opencv=system
    fi
    if [[ $gpu == auto ]]; then
        gpu=no
        if [[ $jetson == yes ]] || { has nvidia-smi && has nvcc; }; then gpu=yes; fi
    fi
    extras=opcua,gpio
    [[ $gpu == no ]] || extras+=,gpu
}

has() { command -v "$1" >/dev/null; }

install_system_packages() {
    [[ $apt == yes ]] || return 0
    ((EUID == 0)) || fail "System packages need root. Run this with sudo, or give --no-apt."
    local packages=(ca-certificates python3 python3-venv libaravis-0.8-0)
    [[ $gpu == no ]] || packages+=(build-essential python3-dev) # pycuda comes only as source
    # JetPack's own OpenCV must stay: Ubuntu's would replace it.
    if [[ $opencv == system ]] && ! "$python" -c 'import cv2' 2>/dev/null; then
        packages+=(python3-opencv gstreamer1.0-plugins-base gstreamer1.0-plugins-good)
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

check_python() {
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
        fail "$python is not Python 3.10 or newer. Give one with --python."
    [[ $opencv == pip ]] || "$python" -c 'import cv2' 2>/dev/null ||
        fail "$python has no OpenCV. Run: sudo apt install python3-opencv"
}

check_compiler() {
    [[ $gpu == no ]] || has nvcc ||
        fail "Building pycuda needs nvcc. Install the CUDA toolkit (nvidia-jetpack on a Jetson), or give --no-gpu."
}

# The system's OpenCV and TensorRT are compiled against the system's numpy, and crash beside a later major version.
constraints() {
    if [[ $opencv == system ]] && "$python" -s -c 'import numpy, sys; sys.exit(numpy.__version__ >= "2")'; then
        echo 'numpy<2'
    fi
}

# Wheels that are built for one of these do not install on another.
platform_tag() {
    "$python" -c 'import platform, sys; print("%s, Python %d.%d" % (platform.machine(), *sys.version_info[:2]))'
}
