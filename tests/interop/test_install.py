"""mrhost installs away from the checkout, and then makes, builds and runs a job with its source gone."""

import json
import os
import re
import shutil
import tarfile
import tomllib
from pathlib import Path

import pytest

from authoring import assert_counts_words, build, call, new
from bench.places import CACHE, MRHOST, ROOT

MANIFEST = tomllib.loads((ROOT / "Cargo.toml").read_text())
VERSION = MANIFEST["workspace"]["package"]["version"]
# The same place every time, so that each run overwrites the last one's files in target/ and adds none.
SOURCE = CACHE / "mrhost-install-test"
LAYERS = [f"mrhost-{manifest.parent.name}" for manifest in sorted(ROOT.glob("host/*/Cargo.toml"))]
CARGO_GIT = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo") / "git"


def remove_source():
    for folder in [SOURCE, *CARGO_GIT.glob(f"*/{SOURCE.name}-*")]:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def repository():
    """The working tree, committed to a repository of its own."""
    remove_source()
    for name in call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if name and os.path.lexists(ROOT / name):
            (SOURCE / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, SOURCE / name, follow_symlinks=False)
    call("git", "init", cwd=SOURCE)
    call("git", "add", ".", cwd=SOURCE)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    call("git", *author, "commit", "--message=Snapshot", cwd=SOURCE)
    yield SOURCE
    remove_source()


def install(folder, *arguments):
    """Shares the checkout's compiled dependencies but not its binary, which other tests are using."""
    shared = ["--config", f"build.build-dir='{ROOT / 'target'}'", "--target-dir", folder / "target"]
    shared += ["--config", ROOT / ".cargo/config.toml"]
    # A profile of its own keeps this build apart from the checkout's, and is quicker.
    shared += [f"--config=profile.release.package.{crate}.opt-level=0" for crate in ["mrhost", *LAYERS]]
    call("cargo", "install", "--locked", "--root", folder, *shared, *arguments, cwd=folder)
    remove_source()
    return folder / "bin/mrhost"


def assert_works(mrhost, folder):
    assert not mrhost.samefile(MRHOST)
    for language in "rust", "python":
        project = new(folder, f"wordcount-{language}", language, mrhost)
        assert_counts_words(build(project, language, mrhost), mrhost)


def test_from_git(repository, tmp_path):
    # Cargo takes a git checkout never to change, so other contents need another profile to be built at all.
    tree = int(call("git", "rev-parse", "HEAD^{tree}", cwd=repository)[:3], 16)
    crates = ["mrhost", "mrhost-wire", *LAYERS]
    anew = [f"--config=profile.release.package.{crate}.codegen-units={256 + tree}" for crate in crates]
    assert_works(install(tmp_path, *anew, "--git", repository.as_uri(), "mrhost"), tmp_path)


def test_from_packaged_crates(repository, tmp_path):
    crates = ["mrhost", "mrhost-wire", "mrhost-sdk", "mrhost-sdk-derive", *LAYERS]
    packages = [f"--package={crate}" for crate in crates]
    call("cargo", "package", "--no-verify", "--target-dir", tmp_path, *packages, cwd=repository)
    remove_source()
    for crate in crates:
        with tarfile.open(tmp_path / f"package/{crate}-{VERSION}.crate") as archive:
            archive.extractall(SOURCE, filter="data")
    # A crate's files all have one old date, which would let the last run's build pass for this one's.
    for file in SOURCE.rglob("*"):
        os.utime(file)
    assert "package mrhost:plugin" in (SOURCE / f"mrhost-sdk-{VERSION}/plugin.wit").read_text()

    # The patches stand in for a registry that has the sibling crates.
    lock = SOURCE / f"mrhost-{VERSION}/Cargo.lock"
    lock.write_text(re.sub(r'(name = "mrhost-.*"\n.*\n)source.*\nchecksum.*\n', r"\1", lock.read_text()))
    siblings = ["mrhost-wire", *LAYERS]
    settings = [f"patch.crates-io.{crate}.path='{SOURCE}/{crate}-{VERSION}'" for crate in siblings]
    # A crate has none of its workspace's profiles, and without them the dependencies would be rebuilt.
    settings += flatten("profile.release", MANIFEST["profile"]["release"])
    options = [f"--config={setting}" for setting in settings]
    assert_works(install(tmp_path, "--path", lock.parent, *options), tmp_path)


def flatten(key, value):
    if not isinstance(value, dict):
        return [f"{key}={json.dumps(value)}"]
    return [setting for name, inner in value.items() for setting in flatten(f'{key}."{name}"', inner)]


def test_the_archive_holds_a_working_mrhost(tmp_path):
    with tarfile.open(ROOT / call(ROOT / "tools/dist", cwd=tmp_path).strip()) as archive:
        archive.extractall(tmp_path, filter="data")
    (folder,) = tmp_path.glob(f"mrhost-{VERSION}-*")
    texts = ["LICENSE", "README.md", "man/mrhost.1"]
    for name in texts + [f"completions/{name}" for name in ("mrhost.bash", "_mrhost", "mrhost.fish")]:
        assert "mrhost" in (folder / name).read_text()
    assert_counts_words(folder / "plugins/wordcount.wasm", folder / "mrhost")
    assert call(folder / "mrhost", "run", "grep", "-Dpattern=^MIT", "LICENSE", cwd=folder) == "MIT\t1\n"
