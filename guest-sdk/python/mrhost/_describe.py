"""The JSON in which a plugin tells the host its types."""

import inspect
import json

from ._role import Role

_FORMAT = 1


def describe(roles: list[Role]) -> str:
    """The description of a job's mappers, or of one of its other roles."""
    role = roles[0]
    takes = [codec.json for codec in role.signature.takes]
    emits = [codec.json for codec in role.signature.emits]
    members: dict[str, object]
    match role.kind:
        case "mapper":
            members = {"inputs": [_input(mapper) for mapper in roles]}
        case "combiner":
            members = {"value": takes[0]}
        case "partitioner":
            members = {"key": takes[0], "value": takes[1]}
        case _:
            members = {"key": takes[0], "value": takes[1], "output_key": emits[0], "output_value": emits[1]}
            members |= role.options
    parameters = [parameter.json() for role in roles for parameter in role.signature.parameters]
    counts = (role.options.get("reducers") for role in roles)
    reducers = next((count for count in counts if count is not None), None)
    return json.dumps({"format": _FORMAT, "parameters": parameters, "reducers": reducers, **members})


def _input(mapper: Role) -> object:
    key, value = mapper.signature.emits
    return {
        "name": mapper.options.get("input", ""),
        "type": mapper.signature.takes[0].json,
        "key": key.json,
        "value": value.json,
        "stateless": not inspect.isclass(mapper.target),
        "batches": "arrow" if mapper.signature.takes_batches else None,
        **{name: option for name, option in mapper.options.items() if name not in ("input", "reducers")},
    }
