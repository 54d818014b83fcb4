# On a version tag: both images for amd64 and arm64, signed keylessly and with SBOMs, the archives, and the client.
name: release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - name: Check that the tag is the version in Cargo.toml
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

  # Each architecture builds on its own kind of machine: emulated, the compiler would take hours.
  build:
    needs: version
    strategy:
      matrix:
        image:
          - { suffix: "", file: Dockerfile }
          - { suffix: -debug, file: image/Dockerfile }
        platform:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.platform.runner }}
    permissions:
      contents: read
      packages: write
      id-token: write
    env:
      SUFFIX: ${{ matrix.image.suffix }}
      FILE: ${{ matrix.image.file }}
      ARCH: ${{ matrix.platform.arch }}
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build and push
        id: push
        run: |
          tag=ghcr.io/${GITHUB_REPOSITORY,,}$SUFFIX:$GITHUB_REF_NAME-$ARCH
          docker build --file "$FILE" --tag "$tag" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker push "$tag"
          mkdir out
          docker inspect --format '{{index .RepoDigests 0}}' "$tag" > "out/tower$SUFFIX-$ARCH.digest"
          echo "image=$(cat "out/tower$SUFFIX-$ARCH.digest")" >> "$GITHUB_OUTPUT"
      - uses: anchore/sbom-action@v0
        with:
          image: ${{ steps.push.outputs.image }}
          format: spdx-json
          output-file: out/tower${{ matrix.image.suffix }}-${{ matrix.platform.arch }}.spdx.json
          upload-artifact: false
          upload-release-assets: false
      - uses: sigstore/cosign-installer@v3
      - name: Attest the SBOM
        env:
          IMAGE: ${{ steps.push.outputs.image }}
        run: cosign attest --yes --type spdxjson --predicate "out/tower$SUFFIX-$ARCH.spdx.json" "$IMAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: image${{ matrix.image.suffix }}-${{ matrix.platform.arch }}
          path: out

  archive:
    needs: version
    strategy:
      matrix:
        # The older system, so that the binary also runs on an older C library.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - run: rustup toolchain install 1.95 --profile minimal --target wasm32-unknown-unknown
      - uses: azure/setup-helm@v4
      - run: cargo +1.95 xtask dist
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.runner }}
          path: target/dist

  client:
    needs: version
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu, platform: linux-amd64 }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu, platform: linux-arm64 }
          - { runner: macos-15, target: x86_64-apple-darwin, platform: darwin-amd64 }
          - { runner: macos-15, target: aarch64-apple-darwin, platform: darwin-arm64 }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, platform: windows-amd64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
      PROGRAM: kubectl-tower${{ matrix.suffix }}
      # For a Windows runner that has no assembler.
      AWS_LC_SYS_PREBUILT_NASM: 1
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET"
      - run: cargo +1.95 build --release --locked --package kubectl-tower --target "$TARGET"
      - run: cargo +1.95 test --locked --package kubectl-tower
      - name: Pack
        run: |
          mkdir out
          tar -czf "out/kubectl-tower-$GITHUB_REF_NAME-$PLATFORM.tar.gz" LICENSE -C "target/$TARGET/release" "$PROGRAM"
      - uses: actions/upload-artifact@v4
        with:
          name: client-${{ matrix.platform }}
          path: out

  publish:
    needs: [build, archive, client]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v4
        with: { path: out, merge-multiple: true }
      - name: Write the client's checksums and its krew manifest
        working-directory: out
        run: |
          sha256sum kubectl-tower-*.tar.gz > kubectl-tower.sha256
          ../deploy/krew/manifest.sh "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" > tower.yaml
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: sigstore/cosign-installer@v3
      - name: Join the architectures and sign
        run: |
          for suffix in "" -debug; do
            repository=ghcr.io/${GITHUB_REPOSITORY,,}$suffix
            docker buildx imagetools create --tag "$repository:$GITHUB_REF_NAME" \
              "$(cat "out/tower$suffix-amd64.digest")" "$(cat "out/tower$suffix-arm64.digest")"
            digest=$(docker buildx imagetools inspect "$repository:$GITHUB_REF_NAME" --format '{{json .Manifest}}' | jq -r .digest)
            cosign sign --yes --recursive "$repository@$digest"
            echo "- \`$repository@$digest\`" >> images.md
          done
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --notes-file images.md \
            out/*.tar.gz out/*.sha256 out/*.spdx.json out/tower.yaml
