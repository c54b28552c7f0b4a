sidecar: {enabled: false}
daemonSet: {enabled: true, chownImage: "localhost/busybox:latest"}
podMonitor: {enabled: true}
