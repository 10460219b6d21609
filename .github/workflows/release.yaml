# Publishes a tag such as v1.2.3. CONTRIBUTING.md has the settings.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-24.04
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
      DOWNLOADS: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - name: Check the settings
        run: ': "${REGISTRY:?set this repository variable to HOST/PATH}"'
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          check-latest: true
      - uses: mamba-org/setup-micromamba@v2
      - name: Install buildah, and an emulator for the arm64 image
        run: sudo apt-get update && sudo apt-get install --yes buildah runc qemu-user-static
      - run: .ci/run
      - run: .ci/release
      - name: Push the image and the chart
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          # The workflow's own token is for GitHub's registry alone.
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || (startsWith(vars.REGISTRY, 'ghcr.io/') && github.token) || '' }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          .ci/publish
      - name: Attach the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd dist
          mapfile -t files < <(awk '{print $2}' checksums.txt)
          [[ ${GITHUB_REF_NAME%%+*} == *-* ]] && prerelease=true || prerelease=false
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$prerelease" checksums.txt krew/appset.yaml "${files[@]}"
