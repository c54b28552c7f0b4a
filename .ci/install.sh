# shellcheck shell=bash
# Installs the external programs that the linters and the second tier of tests need.
# Exports JDKS, LINTERS, PROMETHEUS3_DIR, SPARK_HOME and VICTORIA_METRICS_DIR, and puts a python3 with the tests'
# packages on PATH.

tools_directory=${XDG_CACHE_HOME:-$HOME/.cache}/gc-exporter-ci
missing_packages=()
for package in bindfs chromium curl iproute2 logrotate openssl prometheus shellcheck; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' $package 2>/dev/null) == installed ]] || missing_packages+=("$package")
done
if ((${#missing_packages[@]})); then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing_packages[@]}" >/dev/null
fi

export JDKS=${JDKS:-$tools_directory/jdk}
for version in 8 11 17 21 25; do
    [[ -x $JDKS/$version/bin/javac ]] || micromamba create -qy -p "$JDKS/$version" -c conda-forge "openjdk=$version"
done

# install_debian14_programs DIRECTORY PACKAGE...
# Debian 12 and conda-forge have neither Prometheus 3 nor an OTLP receiver, so this unpacks Debian 14's binaries, which
# need only glibc 2.34.
# apt uses a temporary source list and index, so the system's own are unchanged.
install_debian14_programs() (
    directory=$(realpath -m "$1")
    apt_directory=$(mktemp -d)
    trap 'rm -rf "$apt_directory"' EXIT
    cd "$apt_directory" || exit
    mkdir -p lists/partial cache
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian forky main" >sources.list
    options=(-qq -o APT::Sandbox::User=root -o Dir::Etc::SourceParts=- -o "Dir::Etc::SourceList=$PWD/sources.list"
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" download "${@:2}"
    for archive in *.deb; do dpkg-deb --extract "$archive" root; done
    install -D -t "$directory" root/usr/bin/*
)
export PROMETHEUS3_DIR=${PROMETHEUS3_DIR:-$tools_directory/prometheus3}
[[ -x $PROMETHEUS3_DIR/promtool ]] || install_debian14_programs "$PROMETHEUS3_DIR" prometheus promtool
export VICTORIA_METRICS_DIR=${VICTORIA_METRICS_DIR:-$tools_directory/victoria-metrics}
[[ -x $VICTORIA_METRICS_DIR/vmalert ]] || install_debian14_programs "$VICTORIA_METRICS_DIR" victoria-metrics

python3 -m venv "$tools_directory/python"
"$tools_directory/python/bin/pip" install -q ruff mypy types-PyYAML -r tests/alerts/requirements.txt

export SPARK_HOME=${SPARK_HOME:-$tools_directory/spark-4.3.0/pyspark}
[[ -d $SPARK_HOME/jars ]] || "$tools_directory/python/bin/pip" install -q --no-deps --target "${SPARK_HOME%/*}" pyspark==4.3.0

export LINTERS=$tools_directory/python/bin
export PATH=$tools_directory/python/bin:$PATH
