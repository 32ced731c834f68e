"""Every plugin, built by `cargo component` for either target, writes what our own build of it writes."""

import pytest

import cargo_component
import seeded
from bench.places import ROOT
from harness import contents, run

PLUGINS = sorted(manifest.parent.name for manifest in ROOT.glob("plugins/*/Cargo.toml"))
EMP, DEPT = ROOT / "samples/emp.csv", ROOT / "samples/dept.csv"
ARGUMENTS = {
    "daily-top-urls": ["access.log"],
    "emp-by-id": [EMP],
    "emp-dept-average": [EMP],
    "emp-dept-total": [EMP],
    "emp-join": ["--input", f"emp={EMP}", "--input", f"dept={DEPT}"],
    "emp-partition": [EMP],
    "emp-sort": [EMP],
    "grep": ["prose.txt", "-D", "pattern=[a-c]+"],
    "inverted-index": ["prose.txt", "--file", "stop-words=counts.csv"],
    "pagerank": ["pages.jsonl", "--repeat", 2],
    "sessionize": ["access.log"],
    "sort": ["prose.txt"],
    "teragen": ["-D", "rows=100"],
    "terasort": ["rows"],
    "teravalidate": ["rows"],
    "top": ["counts.csv"],
    "wordcount": ["prose.txt"],
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    files = {
        "access.log": seeded.access_log(1, 200),
        "counts.csv": "a,3\nb,7\nc,5\n",
        "pages.jsonl": '{"page": "a", "links": ["b", "c"]}\n{"page": "b", "links": ["a"]}\n',
        "prose.txt": seeded.prose(1, 200),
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
