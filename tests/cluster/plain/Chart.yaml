apiVersion: v2
name: plain
description: Uses gc-exporter's named templates as any other chart would. The files in deploy/ are its rendering.
version: 0.0.0
dependencies:
  - {name: gc-exporter, version: "*", repository: file://../../../helm/gc-exporter}
