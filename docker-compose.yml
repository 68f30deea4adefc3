# A Spark cluster on one machine. docs/deployment.md has the details.
#   docker compose run --rm job                 fit the demo
#   docker compose --profile airflow up -d      run the daily DAG
name: spark-anchor

x-spark: &spark
  build:
    context: .
    target: spark
    args: &build-arguments
      EXTRAS: ${EXTRAS:-demo}
  init: true  # reaps the Python workers of executors that have ended
  # Executors read the input and write the output themselves, so all see the same paths.
  volumes:
    - &corpus ${CORPUS:-./corpus}:/corpus:ro
    - &output output:/output

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 120s

services:
  master:
    <<: *spark
    command: [spark-class, org.apache.spark.deploy.master.Master]
    environment:
      SPARK_MASTER_HOST: master
      SPARK_MASTER_PORT: "7077"
      SPARK_MASTER_WEBUI_PORT: "8080"
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      <<: *health
      test: curl -fsS http://127.0.0.1:8080/json/ | grep -q '"status" *. *"ALIVE"'
    restart: unless-stopped

  worker:
    <<: *spark
    command: [spark-class, org.apache.spark.deploy.worker.Worker, "spark://master:7077"]
    environment:
      SPARK_WORKER_CORES: ${WORKER_CORES:-1}
      SPARK_WORKER_MEMORY: ${WORKER_MEMORY:-2g}
      SPARK_WORKER_WEBUI_PORT: "8081"
      SPARK_WORKER_DIR: /home/spark/work
      SPARK_WORKER_OPTS: -Dspark.worker.cleanup.enabled=true
    deploy:
      replicas: ${WORKERS:-2}
    depends_on:
      master: {condition: service_healthy}
    healthcheck:  # the page names the master once the worker has registered
      <<: *health
      test: curl -fsS http://127.0.0.1:8081/json/ | grep -q 'spark://'
    restart: unless-stopped

  job:
    <<: *spark
    profiles: [job]  # so that `up` starts the cluster alone
    entrypoint:
      - spark-submit
      - --master=spark://master:7077
      - --driver-memory=${DRIVER_MEMORY:-2g}
      - --executor-memory=${WORKER_MEMORY:-2g}
      - --driver-java-options=-Dlog4j2.configurationFile=conf/log4j2.properties
    command: [jobs/demo.py, --output, /output/demo, --overwrite]
    environment:
      XDG_STATE_HOME: /output/state  # so that the run's summary outlasts the container
    depends_on:
      worker: {condition: service_healthy}

  airflow:
    <<: *spark
    profiles: [airflow]
    build:
      context: .
      target: airflow
      args: *build-arguments
    command:
      - bash
      - -c
      - |
        airflow db migrate || exit
        airflow api-server &
        airflow dag-processor &
        airflow scheduler --skip-serve-logs &
        wait -n  # if one of them ends, so does the container
    environment:
      AIRFLOW_HOME: /home/spark/airflow
      AIRFLOW__API__HOST: 0.0.0.0
      AIRFLOW__API__PORT: "8082"
      AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://127.0.0.1:8082/execution/
      AIRFLOW__CORE__DAGS_FOLDER: /opt/spark-anchor/jobs
      AIRFLOW__CORE__LOAD_EXAMPLES: "false"
      AIRFLOW__CORE__PARALLELISM: "2"
      AIRFLOW_CONN_SPARK_ANCHOR: '{"conn_type": "spark", "host": "spark://master:7077"}'
      SPARK_ANCHOR_INPUT: /corpus/{day}
      SPARK_ANCHOR_OUTPUT: /output/daily
      SPARK_ANCHOR_K: ${SPARK_ANCHOR_K:-20}
      SPARK_ANCHOR_DRIVER_MEMORY: ${DRIVER_MEMORY:-2g}
      SPARK_ANCHOR_EXECUTOR_MEMORY: ${WORKER_MEMORY:-2g}
      SPARK_ANCHOR_PYTHON: /opt/venv/bin/python
    volumes:
      - *corpus
      - *output
      - airflow:/home/spark/airflow
    ports:
      - 127.0.0.1:8082:8082
    depends_on:
      worker: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: >-
        curl -fsS http://127.0.0.1:8082/api/v2/monitor/health
        | grep -q '"scheduler":{"status":"healthy"'
    restart: unless-stopped

volumes:
  output:
  airflow:
