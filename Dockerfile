FROM python:3.13-slim AS build
WORKDIR /src
COPY requirements/runtime.txt .
RUN python -m venv /opt/podledger && /opt/podledger/bin/pip install --no-cache-dir --require-hashes -r runtime.txt
COPY pyproject.toml hatch_build.py README.md ./
COPY migrations migrations
COPY service service
RUN /opt/podledger/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home podledger
COPY --from=build /opt/podledger /opt/podledger
ENV PATH=/opt/podledger/bin:$PATH
USER 10001
WORKDIR /home/podledger
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz', timeout=4)"]
ENTRYPOINT ["podledger"]
CMD ["serve", "--host", "0.0.0.0", "--require-token"]
