"""An S3 server on loopback, and the settings with which every client reaches only that."""

import logging
import os
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs

from pyarrow.fs import S3FileSystem

JARS = Path(__file__).parents[2] / os.environ.get("S3A", "build/s3a") / "sagemaker_pyspark/jars"
KEY = "dummy"


@contextmanager
def s3_server():
    """It has the bucket `lake`, and `limited`, of which only what is under team/ may be touched."""
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    moto, requests, is_ready = DomainDispatcherApplication(create_backend_app), [], False

    def application(request, respond):
        _, bucket, key = (request["PATH_INFO"] + "/").split("/", 2)
        key = key.rstrip("/") or parse_qs(request["QUERY_STRING"]).get("prefix", [""])[0]
        requests.append((request["REQUEST_METHOD"], key))
        is_bulk_delete = request["QUERY_STRING"].startswith("delete")
        if is_ready and bucket == "limited" and not (key.startswith("team") or is_bulk_delete):
            respond("403 Forbidden", [("Content-Length", "0")])
            return []
        return moto(request, respond)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.port}"
    variables = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": KEY,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    keys = {"access_key": KEY, "secret_key": KEY, "region": "us-east-1"}
    files = S3FileSystem(**keys, endpoint_override=endpoint, allow_bucket_creation=True)
    try:
        for bucket in ("lake", "limited"):
            files.create_dir(bucket)
        is_ready = True
        yield SimpleNamespace(
            endpoint=endpoint, variables=variables, files=files, requests=requests
        )
    finally:
        server.shutdown()


def spark_settings(endpoint):
    """For Hadoop's own connector, as a properties file."""
    jars = [JARS / "hadoop-aws-3.3.1.jar", JARS / "aws-java-sdk-bundle-1.11.901.jar"]
    assert all(jar.exists() for jar in jars), f"No connector in {JARS}. Run `make test-slow`."
    s3a = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "access.key": KEY,
        "secret.key": KEY,
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "path.style.access": "true",
        "connection.ssl.enabled": "false",
        "change.detection.mode": "none",
        # Spark 4's Hadoop gives these units, which this older connector cannot read.
        "threads.keepalivetime": 60,
        "connection.establish.timeout": 30_000,
        "connection.timeout": 200_000,
        "multipart.purge.age": 86_400,
    }
    settings = {f"hadoop.fs.s3a.{name}": value for name, value in s3a.items()} | {
        "hadoop.fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "driver.extraJavaOptions": "-Dcom.amazonaws.sdk.disableEc2Metadata=true "
        "-XX:TieredStopAtLevel=1",
        "ui.enabled": "false",
        "sql.shuffle.partitions": 1,
    }
    return "".join(f"spark.{name} {value}\n" for name, value in settings.items())
