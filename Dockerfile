# One image for the master, the workers and the driver, so that all have the same Python and Spark.
ARG BASE=python:3.11-slim-bookworm
FROM $BASE AS system

# Spark's scripts call ps, and the health checks call curl.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 spark \
    && install --directory --owner spark /output
ENV PIP_NO_CACHE_DIR=1
WORKDIR /opt/spark-anchor

# Airflow has its own environment: its Spark provider brings pyspark-client, which clashes with
# pyspark.
FROM system AS airflow-environment
COPY conf/airflow.lock ./
RUN python -m venv /opt/airflow \
    && /opt/airflow/bin/pip install --no-deps --requirement airflow.lock

# The dependencies are installed for an empty package, so that a change of code leaves their layer.
FROM system AS spark
ENV PATH=/opt/venv/bin:$PATH
COPY pyproject.toml requirements.lock source/
ARG EXTRAS=demo
RUN python -m venv /opt/venv \
    && mkdir source/spark_anchor \
    && touch source/README.md \
    && echo '__version__ = "0"' > source/spark_anchor/version.py \
    && pip install --constraint source/requirements.lock "./source[$EXTRAS]"
COPY README.md LICENSE source/
COPY spark_anchor source/spark_anchor
RUN pip install --no-deps ./source && python -m spark_anchor.cli.warm
COPY conf conf
COPY jobs jobs
USER 1000

# Airflow comes last on PATH, so that python and spark-submit are still those above.
FROM spark AS airflow
USER root
COPY --from=airflow-environment /opt/airflow /opt/airflow
RUN install --directory --owner spark /home/spark/airflow
ENV PATH=$PATH:/opt/airflow/bin
USER 1000
