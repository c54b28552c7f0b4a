# shellcheck shell=bash
# Variables and functions that the packaging tests share. The functions scrape the daemon at $address.

sample_directory=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../data/logs/jdk21-g1-pressure")
# The sample log's pause count, which matches the JVM's own counters.
sample_pause_count=$(sed -n 's/^ *"pauses": \([0-9]*\),$/\1/p' "$sample_directory/expected.json")
address=127.0.0.1:10142

# fail_test MESSAGE...
fail_test() {
    echo "FAILED: $*" >&2
    exit 1
}

# wait_until COMMAND...: repeats COMMAND until it succeeds. Fails the test after 60 s.
wait_until() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail_test "timed out after 60 s waiting for: $*"
        sleep 0.1
    done
}

# has_metric_line LINE: succeeds if a scrape contains exactly this line.
has_metric_line() {
    grep -qxF "$1" <<<"$(curl --silent --noproxy '*' --max-time 10 "http://$address/metrics")"
}

# has_counted_runs JVM RUN_COUNT: succeeds if JVM's pause count is RUN_COUNT times that of the sample log.
has_counted_runs() {
    has_metric_line "gclog_pause_seconds_count{jvm=\"$1\"} $((sample_pause_count * $2))"
}
