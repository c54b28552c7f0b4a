# A tag such as v1.2.3 publishes a static binary and a Debian package for each architecture, a multi-architecture image
# and the Helm chart. A tag with a suffix, such as v1.2.3-rc.1, is a pre-release and does not move the image's `latest`.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # Native runners, because the package's manual page and completions come from running the binary.
        include:
          - runner: ubuntu-24.04
            target: x86_64-unknown-linux-musl
          - runner: ubuntu-24.04-arm
            target: aarch64-unknown-linux-musl
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/gc-exporter
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install the toolchain
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          rustup toolchain install 1.100 --profile minimal --target "$TARGET"
      - name: Build
        run: CC=musl-gcc cargo +1.100 build --release --locked --target "$TARGET"
      - name: Check that the tag is the binary's version
        run: test "$("$BINARY" --version)" = "gc-exporter ${GITHUB_REF_NAME#v}"
      - name: Tail a log with the binary
        run: tests/packaging/smoke-test "$BINARY"
      - name: Package
        run: |
          package=$(deploy/debian/build "$BINARY" dist)
          # GitHub replaces ~ with . in an asset's name, so the checksum file must list that name.
          if [[ $package == *~* ]]; then mv "$package" "${package//\~/.}"; fi
          tar -czf "dist/gc-exporter-$GITHUB_REF_NAME-$TARGET.tar.gz" LICENSE templates/vendor/uplot/LICENSE deploy/systemd -C "$(dirname "$BINARY")" gc-exporter
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/
          if-no-files-found: error

  image:
    needs: build
    strategy:
      matrix:
        include:
          - runner: ubuntu-24.04
            architecture: amd64
          - runner: ubuntu-24.04-arm
            architecture: arm64
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCHITECTURE: ${{ matrix.architecture }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build, run and push the image
        run: |
          version=${GITHUB_REF_NAME#v}
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$version-$ARCHITECTURE
          docker build --tag "$image" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          test "$(docker run --rm "$image" --version)" = "gc-exporter $version"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$image"

  publish:
    needs: [build, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Publish the multi-architecture image
        run: |
          version=${GITHUB_REF_NAME#v}
          repository=ghcr.io/${GITHUB_REPOSITORY,,}
          tags=(--tag "$repository:$version")
          if [[ $IS_PRERELEASE == false ]]; then tags+=(--tag "$repository:latest"); fi
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create "${tags[@]}" "$repository:$version-amd64" "$repository:$version-arm64"
      - name: Publish the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          runbook_url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs/alerts.md
          helm/package "$version" "ghcr.io/${GITHUB_REPOSITORY,,}" "$runbook_url" dist
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "dist/gc-exporter-$version.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
      - name: Publish the release
        working-directory: dist
        run: |
          sha256sum gc-exporter* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$IS_PRERELEASE" \
            gc-exporter* SHA256SUMS
