# The one image that runs every service and the command line. From the repository's root:
#   docker build --file deploy/Dockerfile --tag stillwatch:0.1.0 .

# Any Debian or Ubuntu image with Python 3.14 or later and its venv module.
ARG BASE=python:3.14-slim-bookworm

# Empty, unless `--build-context models=FOLDER` puts the model files here to spare the download.
FROM scratch AS models

FROM ${BASE} AS build
ENV UV_NO_CACHE=1 UV_TLS_CA_STORE=system UV_PYTHON=/opt/stillwatch/bin/python
WORKDIR /source
COPY pyproject.toml requirements.txt ./
# requirements.txt also pins the development tools, so it only constrains.
RUN python3 -m venv /opt/tools \
 && /opt/tools/bin/pip install --quiet --no-cache-dir --constraint requirements.txt uv \
 && python3 -m venv --without-pip /opt/stillwatch \
 && /opt/tools/bin/uv pip install --quiet \
      --requirements pyproject.toml --constraints requirements.txt \
 && /opt/tools/bin/uv pip uninstall --quiet openvino-telemetry
# None of this is ever loaded: OpenVINO's other devices and model formats, the cascades for things
# other than faces and eyes, and libraries' tests, C sources, type stubs and debugging symbols.
RUN apt-get -qq update \
 && apt-get -qq install --no-install-recommends binutils \
 && cd /opt/stillwatch/lib/python3*/site-packages \
 && rm -rf openvino/include openvino/libs/cache.json openvino/libs/*_[gn]pu_plugin.so \
      openvino/frontend/*/ openvino/tools openvino/torch \
 && find openvino/libs -name '*_frontend.so*' ! -name '*_onnx_*' ! -name '*_ir_*' -delete \
 && find cv2/data -name '*.xml' ! -name '*face*' ! -name '*eye*' -delete \
 && find . -type d -name tests -prune -exec rm -r {} + \
 && find . -type f -regex '.*\.\(pyi\|pyx\|pxd\|cpp\|c\|h\|a\)' -delete \
 && find av fontTools kiwisolver llvmlite sqlalchemy uvloop -name '*.so' \
      -exec strip --strip-unneeded {} +
COPY . .
RUN /opt/tools/bin/uv pip install --quiet --no-deps --build-constraints requirements.txt . \
 && rm /opt/stillwatch/.lock \
 && /opt/stillwatch/bin/python -m compileall -q -j 0 /opt/stillwatch/lib

# `mounted` leaves the model files out; a volume at /opt/stillwatch/models then has to hold them.
ARG MODELS=baked
COPY --from=models / /opt/stillwatch/models/
RUN mkdir -p /opt/stillwatch/models \
 && if [ "$MODELS" != mounted ]; then /opt/stillwatch/bin/python -c "\
from pathlib import Path; \
from stillwatch.vision.models import DEFAULT_FILES, Models; \
[Models(Path('/opt/stillwatch/models')).locate(file) for file in DEFAULT_FILES]"; fi \
 && chmod -R a+rX /opt/stillwatch/models

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-log-init --home-dir /tmp stillwatch \
 && install --directory --owner 10001 --group 10001 --mode 700 /var/lib/stillwatch
COPY --from=build /opt/stillwatch /opt/stillwatch
# Only /tmp is written to, and STILLWATCH_HOME by a site that keeps its records in SQLite.
ENV PATH=/opt/stillwatch/bin:/usr/local/bin:/usr/bin:/bin \
    HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/numba \
    STILLWATCH_HOME=/var/lib/stillwatch \
    STILLWATCH_MODELS=/opt/stillwatch/models
# A number, as Kubernetes cannot tell from a name that the user is not root.
USER 10001:10001
EXPOSE 50051 8080
ENTRYPOINT ["stillwatch"]
CMD ["serve"]
