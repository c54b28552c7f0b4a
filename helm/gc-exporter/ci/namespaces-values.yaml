# A DaemonSet for two namespaces, whose state directory already belongs to its user.
sidecar: {enabled: false}
daemonSet: {enabled: true, namespaces: [kafka, spark], chownImage: "", priorityClassName: system-node-critical}
podMonitor: {enabled: true}
image: {digest: "sha256:0000000000000000000000000000000000000000000000000000000000000000", pullSecrets: [registry]}
