# The configuration of gc-exporter.service. After a change: systemctl reload gc-exporter

# Only this host can scrape. To allow other hosts, use 0.0.0.0:10142 and restart the service.
listen_address: 127.0.0.1:10142

sources:
  # Each matching path is one JVM, such as /var/log/app/gc.log or /var/log/kafka/kafkaServer-gc.log.
  - log: /var/log/*/*gc.log

  # Set `log` to the path in the JVM's options. Its rotated files are found automatically.
  # - log: /srv/shop/logs/gc-%p.log
  #   name: shop
  #   labels: {team: checkout}
  #   jfr: /srv/shop/jfr
