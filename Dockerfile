ARG BUILDER=rust:1.100-bookworm
FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
# Naming the target keeps +crt-static away from the procedural macros, which cannot be static.
# Relocations are packed, because the image has a size limit.
RUN target=$(rustc --print host-tuple) \
    && export RUSTFLAGS="-C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs" \
    && cargo rustc --profile image --locked --bin gc-exporter --target "$target" \
        -- -C link-arg=-Wl,--no-eh-frame-hdr,-T,/src/image.ld \
    && cp "target/$target/image/gc-exporter" /gc-exporter

FROM scratch
LABEL org.opencontainers.image.title="gc-exporter" \
      org.opencontainers.image.description="Prometheus exporter and analyser for the JVM's GC logs" \
      org.opencontainers.image.version="0.1.0" \
      org.opencontainers.image.licenses="Apache-2.0 AND MIT"
COPY --from=build /gc-exporter /gc-exporter
USER 65532:65532
# The directory is not in the image: state that died with the container would pass for a first start.
ENV GC_EXPORTER_WEB_LISTEN_ADDRESS=:10142 \
    STATE_DIRECTORY=/var/lib/gc-exporter
EXPOSE 10142
ENTRYPOINT ["/gc-exporter"]
