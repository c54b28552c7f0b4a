# An example configuration. To try it, run: gc-exporter --config config/exporter.yaml
# The file needs `sources` or `discover: true`. docs/configuration.md describes every key.

# The default address accepts only local clients. Use ":10142" to listen on all addresses.
# listen_address: 127.0.0.1:10142

# A file with the settings for TLS and passwords. There is none by default.
# web_config_file: web.yaml

# Counters are saved here across restarts. The default is $STATE_DIRECTORY, else $XDG_STATE_HOME/gc-exporter,
# else ~/.local/state/gc-exporter.
# state_dir: /var/lib/gc-exporter

# These three keys show their defaults.
# linger: 0s                    # after SIGTERM, the maximum time to wait for a final scrape
# detail: full                  # compact exports fewer series, which suits large fleets
# long_pause: 500ms             # pauses of at least this duration are written to the exporter's own log

# Also push the metrics over OTLP. docs/otlp.md describes the other keys.
# otlp: {endpoint: "http://127.0.0.1:4318/v1/metrics"}

# Also find this host's other JVMs and their GC logs through /proc.
# discover: true

sources:
  # The path in the JVM's options. Rotated files are included. A relative path starts from this file's directory.
  - log: ../examples/gc.log
    name: example               # the `jvm` label; by default the log's path

  # The logs that %p and %t match are restarts of one JVM, so they share one set of counters.
  # - log: /var/log/kafka/gc-%p.log
  #   name: kafka
  #   labels: {team: streaming}
  #   thresholds: {pause_p99_seconds: 0.2}    # overrides the global alert thresholds; see docs/alerts.md
  #   jfr: /var/log/kafka/jfr                 # identifies the callers of System.gc(), on JDK 17 and later
  #   profile: /var/log/kafka/gc-*.collapsed  # identifies them from async-profiler's output, on JDK 8 and 11

  # Each log that *, ? or ** matches is a separate JVM. {word} matches like * and also becomes the label `word`.
  # - log: /srv/spark/{app}/{executor}/gc.log
