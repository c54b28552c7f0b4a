# Loads the JSON files of this directory as dashboards.
apiVersion: 1
providers:
  - name: gc-exporter
    type: file
    options: {path: /etc/grafana/provisioning/dashboards}
