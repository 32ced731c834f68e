"""Runs an mrjob script up to where it would start its runner, and prints as JSON what that would be given.

The arguments are the script and its own. `description.rs` is the other side.
"""

import importlib
import importlib.util
import json
import runpy
import shlex
import sys
from typing import Any, NoReturn

MARK = "\0mrjob\0"
ROLES = ("mapper", "combiner", "reducer")
UNSUPPORTED = [
    "cat_output",
    "conf_paths",
    "hadoop_extra_args",
    "max_output_files",
    "setup",
    "step_output_dir",
    "task_python_bin",
]


def refuse(what: str) -> NoReturn:
    sys.exit(f"mrhost cannot run {what}")


def describe(job: Any) -> None:
    options, settings = job.options, job._job_kwargs() | job._non_option_kwargs()
    for name in UNSUPPORTED:
        if getattr(options, name, None):
            refuse(f"a job with mrjob's option `{name}`")
    expand = importlib.import_module("mrjob.util").expand_path
    description = {
        "steps": [step(each, settings) for each in job._steps_desc()],
        "arguments": [argument(each) for each in settings["extra_args"]],
        "inputs": settings["input_paths"],
        "output": settings["output_dir"],
        "files": [*map(expand, settings["upload_files"] + settings["upload_dirs"])],
        "archives": [*map(expand, settings["upload_archives"])],
        "python_files": [*map(expand, options.py_files or [])],
        "variables": list((options.cmdenv or {}).items()),
        "input_format": settings["hadoop_input_format"],
        "output_format": settings["hadoop_output_format"],
        "partitioner": settings["partitioner"]
        or ("KeyFieldBasedPartitioner" if settings["sort_values"] else None),
        "reads_conf": options.conf_paths is None,
    }
    print(MARK + json.dumps(description) + MARK, file=sys.__stdout__)


def step(described: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    if described["type"] != "streaming":
        refuse(f"a step of the type `{described['type']}`")
    by_value = {"mapreduce.partition.keypartitioner.options": "-k1,1", "stream.num.map.output.key.fields": 2}
    jobconf = importlib.import_module("mrjob.conf").combine_jobconfs(
        by_value if settings["sort_values"] else None, settings["jobconf"], described.get("jobconf")
    )
    roles = {name: role(described.get(name)) for name in ROLES}
    return {"jobconf": list(jobconf.items()), "takes_whole_files": "input_manifest" in described, **roles}


def role(described: dict[str, Any] | None) -> object:
    if described is None:
        return None
    if described["type"] == "script":
        return {"script": {"filter": described.get("pre_filter")}}
    command = described["command"]
    return {"command": shlex.split(command) if isinstance(command, str) else command}


def argument(given: str | dict[str, Any]) -> object:
    if isinstance(given, str):
        return {"word": given}
    return {"file": f"{given['path']}#{given['name']}" if given["name"] else given["path"]}


def main() -> None:
    if importlib.util.find_spec("mrjob") is None:
        sys.exit("the script does not import mrjob, or your Python lacks it: pip install mrjob")
    job_class = importlib.import_module("mrjob.job").MRJob
    job_class.run_job = describe
    job_class.make_runner = lambda _: refuse("a script that makes its own runner")
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
