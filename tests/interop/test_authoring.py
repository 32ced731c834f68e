"""A plugin author's first minutes: `mrhost new`, its test, a build, and the errors on the way."""

import shlex
import shutil

import pytest

import cargo_component
from authoring import assert_counts_words, build, call, new, path_for
from bench.places import MRHOST, ROOT


@pytest.fixture(scope="module")
def rust(tmp_path_factory):
    return new(tmp_path_factory.mktemp("with space"), "word-count", "rust")


@pytest.mark.parametrize("language", ["rust", "python"])
def test_the_commands_that_new_prints_work(language, tmp_path):
    # An enclosing workspace must not claim the project.
    (tmp_path / "Cargo.toml").write_text("[workspace]\n")
    advice = call(MRHOST, "new", "first-job", "--lang", language, cwd=tmp_path)
    enter, *commands = (shlex.split(line) for line in advice.splitlines() if line.startswith("    "))
    assert enter == ["cd", "first-job"]

    path = f"{MRHOST.parent}:{path_for(language)}"
    outputs = [call(*command, cwd=tmp_path / "first-job", path=path) for command in commands]
    assert "\nfor\t" in outputs[-1]
    assert_counts_words(tmp_path / "first-job" / ("job.py" if language == "python" else "first-job.wasm"))


@pytest.mark.parametrize("target", cargo_component.TARGETS)
def test_cargo_component_builds_the_project(rust, target, tmp_path):
    components = cargo_component.build(rust, target, ROOT / "target/cargo-component" / target)
    assert_counts_words(shutil.copyfile(components / "word_count.wasm", tmp_path / "job.wasm"))


@pytest.fixture
def overflowing(tmp_path):
    """A new project whose count of two words does not fit."""
    project = new(tmp_path, "overflowing", "rust")
    source = project / "src/lib.rs"
    source.write_text(source.read_text().replace("out.emit(word, 1)", "out.emit(word, i64::MAX)"))
    (project / "text").write_text("to be or not to")
    return project


def assert_overflow_fails(project, component):
    for options in ([], ["--no-combiner"]):
        assert "with overflow" in call(
            MRHOST, "run", component, "text", *options, cwd=project, succeeds=False
        )


def test_overflow_fails_though_the_profile_does_not_ask_for_that(overflowing):
    manifest = overflowing / "Cargo.toml"
    assert "overflow-checks = true\n" in manifest.read_text()
    manifest.write_text(manifest.read_text().replace("overflow-checks = true\n", ""))
    assert_overflow_fails(overflowing, build(overflowing, "rust"))


def test_overflow_fails_in_what_cargo_component_builds(overflowing):
    target = cargo_component.DEFAULT_TARGET
    components = cargo_component.build(overflowing, target, ROOT / "target/cargo-component" / target)
    assert_overflow_fails(overflowing, components / "overflowing.wasm")


def test_a_python_project_has_the_whole_sdk_and_passes_mypy(tmp_path):
    project = new(tmp_path, "typed", "python")
    copied, original = (
        {file.name for file in sdk.glob("mrhost/*.py")} for sdk in (project, ROOT / "guest-sdk/python")
    )
    assert copied == original
    assert "no issues" in call("mypy", "--strict", ".", cwd=project, path=path_for("python"))


@pytest.mark.parametrize("name", ["", "9lives", "a/b", "..", "two words", "naïve", 'a"b', "mrhost-sdk"])
def test_a_bad_name_is_refused(name, tmp_path):
    assert "cannot name a project" in call(MRHOST, "new", name, cwd=tmp_path, succeeds=False)
    assert not list(tmp_path.iterdir())


def test_an_existing_folder_is_left_alone(tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/notes").write_text("mine")
    assert "`job` already exists" in call(MRHOST, "new", "job", cwd=tmp_path, succeeds=False)
    assert [file.name for file in (tmp_path / "job").iterdir()] == ["notes"]


def test_a_folder_without_a_project_is_explained(tmp_path):
    assert "no Cargo.toml or job.py" in call(MRHOST, "build", cwd=tmp_path, succeeds=False)


def test_a_missing_componentize_py_is_explained(tmp_path):
    message = call(MRHOST, "build", cwd=new(tmp_path, "job", "python"), path=str(tmp_path), succeeds=False)
    requirements = (ROOT / "tools/requirements.txt").read_text().split()
    assert (
        f"pip install {next(line for line in requirements if line.startswith('componentize-py'))}" in message
    )


def test_an_error_in_a_python_job_stops_the_build(tmp_path):
    (tmp_path / "job.py").write_text("import mrhost\n\n@mrhost.mapper\ndef bare(line): ...\n")
    message = call(MRHOST, "build", cwd=tmp_path, path=path_for("python"), succeeds=False)
    assert "the mapper `bare`: it needs arguments and type hints" in message
    assert "Traceback" not in message
    assert [file.name for file in tmp_path.iterdir()] == ["job.py"]


COMBINER = """impl Combiner for A {
    type Value = i64;
    fn combine(&mut self, _: &mut i64, _: i64) -> Result<()> { Ok(()) }
}"""
STAGES = """
#[mapper] fn m(line: &str, out: &mut Output<&str, i64>) { out.emit(line, 1) }
#[mapper] fn lines(line: &str, out: &mut Output<&str, f64>) { out.emit(line, 1.0) }
#[mapper] fn sided(_: &str, out: &mut Output<i64, i64>, #[side] total: i64) { out.emit(total, 1) }
#[reducer] fn r(key: i64, values: Group<i64>, out: &mut Output<i64, i64>) { out.emit(key, values.sum()) }
"""
MISFITS = {
    "job.input().map::<m>().reduce::<r>()": "this takes keys of type `i64`, but the keys here are `&str`",
    "job.input().map::<m>().merge(job.input().map::<lines>()).sort()": "but the values here are `i64`",
    "job.input().map::<m>().sort().map::<m>().sort()": "but the dataset holds `(&str, i64)`",
    "job.input().map_with::<sided>(&job.input().map::<m>().sort()).sort()": "takes `Counter` as side data",
    "job.input().map::<sided>().sort()": "must run it with `map_with` or `reduce_with`",
}
PRODUCTS = {
    "let _ = price * price": "use `exact_mul` or `rounded_mul`",
    "let _: Decimal<3> = price.exact_mul(price)": "an exact product needs the digits of both its factors",
}
MISUSES = {
    **{
        f"#[mapper] fn m(price: Decimal<2>, _: &mut Output<(), ()>) {{ {body}; }} export!(mapper: m);": words
        for body, words in PRODUCTS.items()
    },
    "#[mapper] fn m(line: &str) {}": "a mapper is `fn name(input: I, out: &mut Output<K, V>)`",
    "#[mapper] fn m(_: &str, _: Output<i64, i64>) {}": "expected `&mut Output<KEY, VALUE>`",
    "#[mapper] fn m(_: &str, _: &mut Output<(), ()>, n: i64) {}": "is marked #[parameter], #[state] or",
    "#[mapper] fn m(_: &str, _: &mut Output<(), ()>) -> bool { true }": "must return `()` or `Result<()>`",
    "#[mapper] fn m(_: &str, _: &mut Output<usize, ()>) {}": "`usize` cannot be an input, key or value",
    "#[mapper(reducer = 1)] fn m(_: &str, _: &mut Output<(), ()>) {}": "the options of a mapper are",
    "#[combiner] fn c(total: i64, next: i64) -> i64 { total + next }": "`fn name(total: &mut V, next: V)`",
    "#[reducer] fn r(_: i64, _: Vec<i64>, _: &mut Output<(), ()>) {}": "expected `Group<VALUE>`",
    **{
        f"{STAGES} fn p(job: &Pipeline) {{ {stages}.output() }} export!(pipeline: p);": words
        for stages, words in MISFITS.items()
    },
    "#[derive(Record)] struct A { n: usize }": "`usize` cannot be an input, key or value",
    "struct B; #[derive(Record)] struct A { b: Vec<B> }": "`B` cannot be an input, key or value",
    f"struct A; {COMBINER}": "mrhost does not know how to make a `A`",
    **{
        f"#[derive(Default)] struct A; export!({role}: A);": f"`A` is used as a {role} but is not one"
        for role in ("mapper", "combiner", "partitioner", "reducer")
    },
    "export!(shuffler: A);": "the roles are mapper, combiner, partitioner and reducer",
    "#[derive(Record)] struct A { #[record(desc)] n: i64 }": "the options of a field are descending",
    "#[derive(Record)] #[record(descending)] struct A(i64);": "#[record] goes on a field",
    "#[derive(Record)] enum A { #[record(default)] B }": "#[record] goes on a field",
    "#[derive(Record)] struct A(#[record(secondary)] i64, i64);": "secondary fields come last",
    "#[derive(Record)] struct A<'a, 'b>(&'a str, &'b str);": "a record has at most one lifetime",
}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return new(tmp_path_factory.mktemp("misuse"), "misuse", "rust")


@pytest.mark.parametrize(("source", "words"), MISUSES.items())
def test_misuse_of_the_sdk_is_an_error_in_plain_words(scratch, source, words):
    (scratch / "src/lib.rs").write_text(f"use mrhost_sdk::prelude::*;\n{source}\n")
    messages = call(MRHOST, "build", cwd=scratch, path=path_for("rust"), succeeds=False)
    assert words in next(line for line in messages.splitlines() if line.startswith("error"))
