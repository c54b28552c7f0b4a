# shellcheck shell=bash
# Functions that install the cluster tests' dependencies by package name. Source this file.

export LOCAL_CLUSTER_DIR=${LOCAL_CLUSTER_DIR:-/tmp/gc-exporter-cluster}

# install_once NAME COMMAND...
# Runs COMMAND, which fills $LOCAL_CLUSTER_DIR/NAME, unless it has succeeded before. A partial directory is deleted.
install_once() (
    directory=$LOCAL_CLUSTER_DIR/$1
    mkdir -p "$LOCAL_CLUSTER_DIR"
    exec 8>"$directory.lock"
    flock 8
    [[ ! -e $directory/.installed ]] || exit 0
    rm -rf "$directory"
    "${@:2}" >&2 && touch "$directory/.installed"
)

# install_conda_package NAME PACKAGE...
# Also adds the packages' programs to PATH.
install_conda_package() {
    install_once "$1" micromamba create -qy -p "$LOCAL_CLUSTER_DIR/$1" -c conda-forge "${@:2}"
    PATH=$LOCAL_CLUSTER_DIR/$1/bin:$PATH
}

# install_pip_package NAME PACKAGE
install_pip_package() {
    install_once "$1" python3 -m pip install -q --no-deps --target "$LOCAL_CLUSTER_DIR/$1" "$2"
}

install_apt_packages() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}"
}

install_helm() { install_conda_package helm kubernetes-helm; }
