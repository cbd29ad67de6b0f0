FROM python:3.14-slim AS build

# gensim has no wheel for this Python version, so it is compiled.
RUN apt-get update && apt-get install -y --no-install-recommends build-essential
RUN python -m venv /opt/edgewise
ENV PATH=/opt/edgewise/bin:$PATH PIP_NO_CACHE_DIR=1

COPY requirements.lock /source/
# PyPI's torch includes 5 GB of CUDA libraries. For a small image, set this to the index of PyTorch's CPU wheels.
ARG TORCH_INDEX=""
RUN pip install --constraint /source/requirements.lock ${TORCH_INDEX:+--extra-index-url "$TORCH_INDEX"} torch

COPY pyproject.toml README.md LICENSE /source/
COPY cypher /source/cypher
COPY platform /source/platform
COPY workers /source/workers
RUN pip install --constraint /source/requirements.lock "/source[workers]"
RUN --mount=type=cache,target=/var/cache/edgewise EDGEWISE_CACHE=/var/cache/edgewise edgewise install-gensim

FROM python:3.14-slim

RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/edgewise /opt/edgewise
ENV PATH=/opt/edgewise/bin:$PATH

# The id of the user who owns the directory that is mounted at /data.
ARG CONTAINER_UID=1000
RUN useradd --no-log-init --create-home --non-unique --uid "$CONTAINER_UID" edgewise \
    && install -d -o edgewise /home/edgewise/.cache /data
ENV HOME=/home/edgewise
USER edgewise
# Reject files, and backups and exports with a relative path, are written here.
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["edgewise"]
CMD ["serve", "api", "--host", "0.0.0.0"]
