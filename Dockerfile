ARG BASE=node:24-slim

# The RUN steps use only node, npm and the shell's built-ins, so that any image with Node 20.19 or later can be the base.
FROM ${BASE} AS build
WORKDIR /opt/rowferry
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json build.js ./
COPY bin bin
COPY runner runner
COPY plugin plugin
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ${BASE}
WORKDIR /opt/rowferry
COPY package.json LICENSE ./
COPY --from=build /opt/rowferry/node_modules node_modules
COPY --from=build /opt/rowferry/dist dist
RUN node -e " \
  const program = '/opt/rowferry/dist/bin/rowferry.js'; \
  fs.chmodSync(program, 0o755); \
  fs.mkdirSync('/usr/local/bin', { recursive: true }); \
  for (const name of ['rowferry', 'FastTransfer']) fs.symlinkSync(program, '/usr/local/bin/' + name);"
USER 1000:1000
WORKDIR /tmp
# Absolute, because Kestra replaces the working directory.
ENTRYPOINT ["/usr/local/bin/rowferry"]
