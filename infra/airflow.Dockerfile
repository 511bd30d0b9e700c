# Airflow with Overread's DAGs. From the clone's top:
#   docker build -f infra/airflow.Dockerfile -t overread-airflow .
FROM python:3.11-slim-bookworm AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheels /source

FROM apache/airflow:slim-3.3.2-python3.11
# Enough when every stage runs in a pod. EXTRAS=all,kubernetes also runs stages in Airflow itself.
ARG EXTRAS=kubernetes,viewer
COPY constraints.txt /constraints.txt
RUN --mount=from=wheel,source=/wheels,target=/wheels \
    pip install --no-cache-dir -c /constraints.txt "$(echo /wheels/*.whl)[$EXTRAS]" \
    apache-airflow-providers-fab asyncpg psycopg2-binary
COPY dags/overread_*.py /opt/airflow/dags/
ENV OVERREAD_CONFIG=/opt/airflow/overread/overread.toml DO_NOT_TRACK=1 HF_HUB_DISABLE_TELEMETRY=1
