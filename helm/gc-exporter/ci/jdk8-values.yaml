# An ordinary Deployment on JDK 8, scraped by its annotations.
sidecar: {jdk: 8, detail: full, config: {long_pause: 200ms}}
spark: {enabled: false}
