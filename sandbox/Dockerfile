# Builds the bundles for those who have Docker and no Node. The sandbox itself is BASE with the bundles copied in.
ARG BASE=node:22-bookworm-slim
FROM ${BASE}
ARG npm_config_registry
WORKDIR /tools
COPY package.json package-lock.json ./
RUN ["npm", "ci", "--ignore-scripts", "--omit=dev", "--no-audit", "--no-fund"]
LABEL bn-evals.image=tools
