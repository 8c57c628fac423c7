# The server and the worker, with no Qt. From the repository's top: docker build -f deploy/Dockerfile .
FROM python:3.13-slim AS build
# Add `embeddings` for a local embedding model.
ARG EXTRAS="redis kafka qdrant metrics models"
WORKDIR /source
COPY pyproject.toml constraints.txt ./
COPY deploy/requirements.py deploy/
RUN python -m venv /opt/pantheon \
    && python deploy/requirements.py $EXTRAS > requirements.txt \
    && /opt/pantheon/bin/pip install --no-cache-dir -c constraints.txt -r requirements.txt
COPY README.md ./
COPY resources resources
COPY pantheon_desktop pantheon_desktop
RUN /opt/pantheon/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 pantheon \
    && install --directory --owner pantheon /data
COPY --from=build /opt/pantheon /opt/pantheon
ENV PATH=/opt/pantheon/bin:$PATH PANTHEON_HOME=/data PANTHEON_TEAM_LISTEN=0.0.0.0:8765
USER pantheon
WORKDIR /home/pantheon
VOLUME /data
EXPOSE 8765
ENTRYPOINT ["pantheon"]
CMD ["serve"]
