# From the top of a clone: docker build --file slim/Dockerfile --tag hidec .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /venv \
    && /venv/bin/pip install --no-cache-dir --constraint /source/requirements.txt /source/slim

FROM python:3.11-slim
COPY --from=build /venv /venv
ENV PATH=/venv/bin:$PATH
USER 65534
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["hidec"]
# It starts only with the variable HIDEC_TOKEN: a secret, or `none` to let anyone in.
CMD ["serve", "/models/current", "--host", "0.0.0.0"]
