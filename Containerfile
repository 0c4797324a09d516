# buildah build --tag stream-xml .
# docker build --file Containerfile --tag stream-xml .

# A Linux image with glibc, Python 3.11 or later, and venv. Alpine has no wheel of confluent-kafka.
ARG BASE=python:3.11-slim

FROM ${BASE} AS runtime
# Kernels are compiled for this CPU, not for the machine that builds, and are looked up under its name.
ARG CPU=generic
ENV NUMBA_CPU_NAME=${CPU} \
    NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/opt/stream-xml/kernels \
    OPENBLAS_NUM_THREADS=1 \
    ORT_DISABLE_TELEMETRY=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    PATH=/opt/stream-xml/bin:${PATH}

FROM runtime AS build
# Any of avro, cluster, encoder, msk, parquet, registry, skos and xlsx, with commas
ARG EXTRAS=""
WORKDIR /source
COPY . .
RUN python3 -m venv /opt/stream-xml \
    && pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}" \
    && pip uninstall --yes pip setuptools \
    && find /opt/stream-xml -type d -name tests -prune -exec rm -r {} +
RUN python scripts/compile_kernels.py

FROM runtime
COPY --from=build /opt/stream-xml /opt/stream-xml
# The official Python images come without the standard library's bytecode, and a read-only root cannot keep it.
RUN python -c "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)" \
    && install --directory --owner 65532 --group 65532 /var/lib/stream-xml
ENV HOME=/tmp \
    STREAM_XML_HTTP__HOST=0.0.0.0 \
    STREAM_XML_MODEL__STORE=/var/lib/stream-xml/model
USER 65532:65532
WORKDIR /tmp
EXPOSE 9464
ENTRYPOINT ["stream-xml"]
CMD ["serve"]
