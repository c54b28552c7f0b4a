# Injection into every namespace, with a Prometheus that scrapes every 5 s.
injection: {enabled: true}
scrape: {intervalSeconds: 5}
