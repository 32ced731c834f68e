"""Buckets as they really are: odd keys, narrow credentials, other regions and outages."""

import itertools
import json
import time

import polars
import pytest

import s3_mock
import s3_store
from harness import contents, run


def test_folder_markers_are_no_inputs(tmp_path):
    objects = {"in/": b"", "in/sub/": b"", "in/sub_$folder$": b"", "in/sub/a": b"a\n", "empty/": b""}
    with s3_mock.bucket(objects) as settings:
        run("wordcount", "s3://data/in", "-r", 0, "-o", tmp_path / "out", settings=settings)
        assert run("sort", "s3://data/empty", settings=settings) == ""
    assert contents(tmp_path / "out") == {"_SUCCESS": b"", "part-m-00000": b"a\t1\n"}


@pytest.mark.parametrize(
    ("address", "expected"),
    [("in", "a\nb\nc\n"), ("in//a", "a\n"), ("in//b%2F&", "b\n"), ("in/d//", "c\n"), ("in/d//e", "c\n")],
)
def test_keys_with_two_slashes(address, expected):
    with s3_mock.bucket({"in//a": b"a\n", "in/b%2F&": b"b\n", "in/d//e/c": b"c\n"}) as settings:
        assert run("sort", f"s3://data/{address}", settings=settings) == expected


def test_credentials_that_are_limited_to_a_prefix():
    with s3_mock.bucket({"team/a": b"a\n", "other/b": b"b\n"}, allowed="team/") as settings:
        assert run("sort", "s3://data/team", settings=settings) == "a\n"
        assert "AccessDenied" in run("sort", "s3://data/other", settings=settings, status=1)


def test_a_wrong_region_names_the_right_one():
    with s3_mock.bucket({"a": b"a\n"}, region="eu-north-1") as settings:
        for address in ("s3://data/a", "s3://data/*"):
            assert "set AWS_REGION=eu-north-1" in run("sort", address, settings=settings, status=1)
        assert run("sort", "s3://data/a", settings=settings | {"AWS_REGION": "eu-north-1"}) == "a\n"


@pytest.mark.parametrize("source", ["keys", "process"])
def test_a_profile_gives_credentials_region_and_endpoint(source, tmp_path):
    (tmp_path / "keys").write_text("[work]\naws_access_key_id = of-profile\naws_secret_access_key = secret\n")
    (tmp_path / "answer").write_text(
        '{"Version": 1, "AccessKeyId": "of-profile", "SecretAccessKey": "secret"}'
    )
    with s3_mock.bucket({"a": b"a\n"}, region="eu-north-1", key_id="of-profile") as settings:
        (tmp_path / "config").write_text(
            "[profile work]\nregion = eu-north-1\nservices = own\n"
            + (f"credential_process = cat {tmp_path}/answer\n" if source == "process" else "")
            + f"[services own]\ns3 =\n  endpoint_url = {settings['AWS_ENDPOINT_URL']}\n"
        )
        # Were the endpoint overlooked, the request would go to this proxy, and still not leave the machine.
        files = {
            "AWS_PROFILE": "work",
            "HTTPS_PROXY": settings["AWS_ENDPOINT_URL"],
            "AWS_CONFIG_FILE": "config",
        }
        files["AWS_SHARED_CREDENTIALS_FILE"] = source
        assert run("sort", "s3://data/a", cwd=tmp_path, settings=files) == "a\n"


def test_google_storage_is_read_and_not_written():
    with s3_mock.bucket({"in/": b"", "in/a": b"a\n", "in/sub/b c": b"b\n", "in/_no": b"c\n"}) as settings:
        google = {"GOOGLE_BASE_URL": settings["AWS_ENDPOINT_URL"], "GOOGLE_SKIP_SIGNATURE": "true"}
        google["GOOGLE_BEARER_TOKEN"] = "test-token"
        assert run("sort", "gs://data/in", settings=google) == "a\nb\n"
        assert run("sort", "gs://data/in/*/b?c", settings=google) == "b\n"
        assert "gs://data/out can only be read" in run(
            "sort", "-o", "gs://data/out", settings=google, status=2
        )


def test_a_public_bucket():
    with s3_mock.bucket({"a": b"a\n"}) as settings:
        anonymous = {"AWS_ENDPOINT_URL": settings["AWS_ENDPOINT_URL"], "AWS_EC2_METADATA_DISABLED": "true"}
        assert "AWS_SKIP_SIGNATURE=true" in run("sort", "s3://data/a", settings=anonymous, status=1)
        assert run("sort", "s3://data/a", settings=anonymous | {"AWS_SKIP_SIGNATURE": "true"}) == "a\n"


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "a Delta"),
        ("metadata/v1.metadata.json", "an Iceberg"),
        ("_spark_metadata/0", "a Spark streaming"),
    ],
)
def test_a_table_with_a_log_is_refused(log, name):
    with s3_mock.bucket({"lake/t/data/a": b"a\n", f"lake/t/{log}": b"{}", "lake/u/b": b"b\n"}) as settings:
        for address in ("lake", "lake/t", "lake/t/*/a", "lake/t/data", "lake/t/data/*"):
            message = run("sort", f"s3://data/{address}", settings=settings, status=1)
            assert f"s3://data/lake/t is {name} table" in message
        assert run("sort", "s3://data/lake/*/b", settings=settings) == "b\n"


@pytest.mark.parametrize("output", ["s3a://data/guarded", "S3://data//guarded/"])
def test_no_spelling_of_an_output_overwrites_an_input(s3, output):
    s3.put({"guarded/part-r-00000": b"a\n", "guarded/_SUCCESS": b""})
    message = run("sort", "s3://data/guarded", "-o", output, "--overwrite", settings=s3.settings, status=2)
    assert "holds the input" in message


def test_an_outage_of_several_seconds_is_waited_out(s3):
    s3.put({"outage": b"a\n"})
    tries = []

    def verdict(_method, _path):
        tries.append(time.monotonic())
        return "refuse" if tries[-1] - tries[0] < 6 else "pass"

    with s3_store.proxy(s3, verdict) as settings:
        assert run("sort", "s3://data/outage", settings=settings) == "a\n"


@pytest.fixture
def many_pages(s3, tmp_path):
    """A Parquet object with one row group of several hundred pages."""
    table = polars.DataFrame({"key": [f"w{n}" for n in range(100_000)], "value": range(100_000)})
    table.write_parquet(tmp_path / "t", data_page_size=4096)
    s3.put({"pages.parquet": (tmp_path / "t").read_bytes()})
    return "s3://data/pages.parquet"


def test_parquet_is_not_fetched_page_by_page(s3, many_pages):
    requests = []
    with s3_store.proxy(s3, lambda *request: requests.append(request) or "pass") as settings:
        assert run("top", many_pages, "-Dn=1", settings=settings) == "w99999\t99999\n"
    assert len(requests) < 15


def test_a_failure_of_the_service_is_not_blamed_on_the_parquet_file(s3, many_pages, tmp_path):
    requests = []
    with s3_store.proxy(s3, lambda *request: requests.append(request) or "pass") as settings:
        run("top", many_pages, settings=settings)
    for served in range(1, len(requests)):
        verdicts = itertools.chain(["pass"] * served, itertools.repeat("deny"))
        with s3_store.proxy(s3, lambda *_, verdicts=verdicts: next(verdicts)) as settings:
            run("top", many_pages, "--report=r.json", cwd=tmp_path, settings=settings, status=1)
        error = json.loads((tmp_path / "r.json").read_text())["error"]
        assert error["kind"] == "system", error
        assert "damaged" not in error["message"]
