# From the top of the checkout:  docker build -f deploy/Dockerfile -t limeline .
#
# The base image selects the platform, with --build-arg BASE=...
#   CPU      debian:bookworm-slim
#   x86 GPU  a "devel" image of nvidia/cuda on Ubuntu 22.04 or later
#   Jetson   NVIDIA's l4t-jetpack image for the box's JetPack
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# No driver is loaded during a build, so the CUDA compiler is what shows a GPU image.
RUN --mount=type=bind,target=/source \
    if [ -x /usr/local/cuda/bin/nvcc ]; then set -- --gpu; else set -- --no-gpu; fi; \
    if [ "$1" = --gpu ] && [ "$(uname -m)" = aarch64 ]; then set -- "$@" --opencv system; fi; \
    if [ -d /source/weights ]; then set -- "$@" --weights /source/weights; fi; \
    PIP_NO_CACHE_DIR=1 /source/deploy/install.sh --no-services "$@" && rm -rf /var/lib/apt/lists/* /root/.cache

USER limeline
WORKDIR /var/lib/limeline
VOLUME /var/lib/limeline
CMD ["edge-run", "--config", "/etc/limeline/limeline.toml"]
