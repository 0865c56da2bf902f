"""Parquet on S3-compatible storage, against a server on loopback."""

import io
import logging

import boto3
import polars as pl
import pytest
from moto.server import ThreadedMotoServer

from ..support import SMALL, assert_same, free_port, tables_of


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    # Everything is given, so that nothing looks for credentials or an endpoint anywhere else.
    for name, value in {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }.items():
        monkeypatch.setenv(name, value)
    server.start()
    yield boto3.resource("s3").create_bucket(Bucket="scores")
    server.stop()


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_objects_are_read_again_only_when_their_version_changes(project, bucket):
    def put(key, rows):
        rows.write_parquet(body := io.BytesIO())
        bucket.put_object(Key=key, Body=body.getvalue())

    months = list(SMALL.by_period())
    for number, rows in enumerate(months):
        put(f"model/{number}.parquet", rows)
    put("model-two/0.parquet", months[0])
    bucket.put_object(Key="model/_SUCCESS", Body=b"")
    assert_same(project.configure(source={"path": "s3://scores/model"}).run(), tables_of(SMALL.frame()))
    months[4] = months[4].with_columns(pl.col("risk") / 2)
    put("model/4.parquet", months[4])
    tables = project.run()
    assert tables["runs"]["rows_read"].to_list() == [3600, 600]
    assert_same(tables, tables_of(pl.concat(months)), ["metrics"])
    assert "Cannot list" in project.configure(source={"path": "s3://absent/*.parquet"}).refusal()
