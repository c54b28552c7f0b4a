sources:
  - log: ../../demo/gc.log    # relative to this file
    name: shop
    labels: {team: checkout}
    thresholds: {pause_p99_seconds: 0.001}
