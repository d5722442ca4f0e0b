# Shared by scripts/demo and scripts/test: each function installs only what is missing.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
display_packages="xvfb xauth xdotool libgl1 libglu1-mesa libgl1-mesa-dri libfontconfig1"

# Install system packages on Debian or Ubuntu; elsewhere do nothing.
need_packages() {
    command -v apt-get >/dev/null || return 0
    missing=""
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q "ok installed" || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing:$missing"
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

# Put uv on the PATH, from a copy in .tools if the machine has none.
need_uv() {
    PATH="$PATH:$root/.tools/bin"
    command -v uv >/dev/null && return 0
    python3 -c "import ensurepip" 2>/dev/null || need_packages python3-venv
    python3 -m venv "$root/.tools"
    "$root/.tools/bin/python" -m pip install --quiet uv
}

# Add the language-model extra to .venv. PyTorch's build for the CPU saves several GB, where its index can be reached.
need_language_model() {
    uv pip show --quiet torch 2>/dev/null || UV_HTTP_RETRIES=0 uv pip install --quiet --torch-backend cpu torch 2>/dev/null || true
    uv pip install --quiet torch "transformers>=5,<6"
}
