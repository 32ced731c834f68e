"""Every plugin, built by `cargo component` for either target, writes what our own build of it writes."""

import pytest

import cargo_component
import seeded
from bench.places import ROOT
from harness import contents, run

PLUGINS = sorted(manifest.parent.name for manifest in ROOT.glob("plugins/*/Cargo.toml"))
EMP, DEPT = ROOT / "samples/emp.csv", ROOT / "samples/dept.csv"
ARGUMENTS = {
    "components": ["edges.csv"],
    "daily-top-urls": ["access.log"],
    "decontaminate": ["documents.jsonl", "--input", "against=question.jsonl", "-D", "run=2"],
    "dedup": ["documents.jsonl"],
    "dedup-lines": ["documents.jsonl"],
    "emp-by-id": [EMP],
    "emp-dept-average": [EMP],
    "emp-dept-total": [EMP],
    "emp-join": ["--input", f"emp={EMP}", "--input", f"dept={DEPT}"],
    "emp-partition": [EMP],
    "emp-sort": [EMP],
    "extract": ["page.warc"],
    "grep": ["prose.txt", "-D", "pattern=[a-c]+"],
    "inverted-index": ["prose.txt", "--file", "stop-words=counts.csv"],
    "kmeans": ["points.jsonl", "-D", "k=2"],
    "language": ["documents.jsonl"],
    "pagerank": ["pages.jsonl", "--repeat", 2],
    "quality": ["documents.jsonl", "-D", "skip=too_few_words,short_words,stop_words,top_2_gram"],
    "sessionize": ["access.log"],
    "shipping-priority": [f"--input={table}={table}.csv" for table in ("customer", "orders", "lineitem")],
    "sort": ["prose.txt"],
    "teragen": ["-D", "rows=100"],
    "terasort": ["rows"],
    "teravalidate": ["rows"],
    "tfidf": ["documents.jsonl"],
    "top": ["counts.csv"],
    "wordcount": ["prose.txt"],
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    files = {
        "access.log": seeded.access_log(1, 200),
        "counts.csv": "a,3\nb,7\nc,5\n",
        "customer.csv": "c_custkey,c_mktsegment\n1,BUILDING\n",
        "documents.jsonl": '{"id": "a", "text": "to be"}\n{"id": "b", "text": "to do"}\n',
        "edges.csv": "from,to\n4,3\n3,1\n7,8\n",
        "lineitem.csv": "l_orderkey,l_extendedprice,l_discount,l_shipdate\n5,100.00,0.05,1995-04-01\n",
        "orders.csv": "o_orderkey,o_custkey,o_orderdate,o_shippriority\n5,1,1995-03-01,0\n",
        "page.warc": "WARC/1.0\r\nContent-Length: 10\r\n\r\n<html>text\r\n\r\n",
        "pages.jsonl": '{"page": "a", "links": ["b", "c"]}\n{"page": "b", "links": ["a"]}\n',
        "points.jsonl": '{"point": [0, 0]}\n{"point": [9, 9]}\n{"point": [1, 0]}\n',
        "prose.txt": seeded.prose(1, 200),
        "question.jsonl": '{"text": "To do?"}\n',
        "rows": "".join(f"{number:010}".ljust(100, ".") for number in range(50)),
    }
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    return folder


@pytest.fixture(scope="module", params=cargo_component.TARGETS)
def components(request):
    packages = [f"--package={name}" for name in PLUGINS]
    # A folder for each target, since their environments differ and each would make the other's build stale.
    target_dir = ROOT / "target/cargo-component" / request.param
    return cargo_component.build(ROOT, request.param, target_dir, *packages)


@pytest.mark.parametrize("name", PLUGINS)
def test_plugin_runs(name, components, inputs, tmp_path):
    component = components / f"{name.replace('-', '_')}.wasm"
    run(component, *ARGUMENTS[name], "-o", tmp_path / "theirs", cwd=inputs)
    run(name, *ARGUMENTS[name], "-o", tmp_path / "ours", cwd=inputs)

    written = contents(tmp_path / "theirs")
    assert any(written.values())
    assert written == contents(tmp_path / "ours")
