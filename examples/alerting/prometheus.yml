global: {scrape_interval: 2s, evaluation_interval: 2s}
rule_files: [../../deploy/prometheus/rules.yaml]
scrape_configs:
  - job_name: gc-exporter
    static_configs:
      - targets: ["127.0.0.1:10142"]
