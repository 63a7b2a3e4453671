# Publishes the image, the npm package, Kestra's JAR and Airflow's wheel. CONTRIBUTING.md says what to set up first.
name: Release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+']

permissions: {}

concurrency:
  group: release

jobs:
  # Nothing is published until everything has been built. This job runs the dependencies' code, so it can publish nothing.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - name: Check that the image has a name
        if: vars.IMAGE == '' || vars.IMAGE_REGISTRY == ''
        run: |
          echo "::error::Set the repository's variables IMAGE_REGISTRY and IMAGE. See CONTRIBUTING.md."
          exit 1
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25
      - uses: actions/setup-python@v5
        with:
          python-version: '3.12'
      - name: Install PostgreSQL and MariaDB
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends postgresql mariadb-server
      - run: npm ci
      - run: npm test
      - run: npm run build:kestra
      - run: npm run build:airflow
      - run: npm pack --pack-destination build
      - name: Check that the versions agree
        run: npx tsx scripts/release/main.ts "$GITHUB_REF_NAME"
      - name: Check that the image builds and starts
        run: |
          docker build --tag rowferry .
          test "$(docker run --rm rowferry --version)" = "rowferry ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          if-no-files-found: error
          path: |
            build/*.tgz
            build/*.jar
            build/*.whl

  # The image comes first, since the plugin and the provider start it.
  image:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: release
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - id: names
        uses: docker/metadata-action@v5
        with:
          images: ${{ vars.IMAGE_REGISTRY }}/${{ vars.IMAGE }}
          tags: type=semver,pattern={{version}}
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.IMAGE_REGISTRY }}
          username: ${{ vars.IMAGE_USER }}
          password: ${{ secrets.IMAGE_TOKEN }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ steps.names.outputs.tags }}
          labels: ${{ steps.names.outputs.labels }}

  npm:
    needs: image
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: npm publish ./rowferry-*.tgz

  wheel:
    needs: image
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: mkdir dist && mv ./*.whl dist/
      - uses: pypa/gh-action-pypi-publish@release/v1

  # The JAR is published here, with a copy of the other two files.
  github:
    needs: [npm, wheel]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum ./*.jar ./*.tgz ./*.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --title "rowferry ${GITHUB_REF_NAME#v}" \
            --notes "See [the changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md)." \
            ./*.jar ./*.tgz ./*.whl SHA256SUMS
