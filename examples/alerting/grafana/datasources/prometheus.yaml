# The alert rules in deploy/grafana/alert.yaml name their data source by this UID.
apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:19090
