"""Prism as an independent judge of the requests that Tenon builds.

Every parameter is required and its schema admits one value, so Prism accepts a request only if it
decodes what the caller gave. `tests/cli/requests.rs` covers the forms that Prism cannot read.
"""

import json
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import pytest
import yaml

from support.prism import running_prism

VALUES = {
    "string": "a b&c",
    "number": 731,
    "array": ["red", "blue"],
    "object": {"low": "red", "high": "blue"},
}
# Prism crashes on a comma in a path, splits a label's object at commas and a spaced list at the text
# "%20", refuses a comma between a form's values, and keeps only the last of a form's repeated keys.
STYLES = [
    *product(["path"], ["simple", "label", "matrix"], [False, True], ["string", "number"]),
    *product(["path"], ["label", "matrix"], [True], ["array"]),
    ("path", "matrix", True, "object"),
    *product(["query", "cookie"], ["form"], [False, True], VALUES),
    *product(["header"], ["simple"], [False, True], VALUES),
    *product(["query"], ["pipeDelimited"], [False, True], ["array"]),
    ("query", "spaceDelimited", True, "array"),
    ("query", "deepObject", True, "object"),
]
COLLECTION_FORMATS = [
    *product(["query"], ["csv", "pipes", "multi"]),
    ("header", "csv"),
    ("formData", "pipes"),
]


def schema_of(value):
    match value:
        case list():
            return {"type": "array", "minItems": len(value), "items": {"type": "string", "enum": value}}
        case dict():
            properties = {key: schema_of(field) for key, field in value.items()}
            return {"type": "object", "required": list(value), "properties": properties}
        case _:
            return {"type": "string" if isinstance(value, str) else "integer", "enum": [value]}


def path_item(words, place, value, parameter):
    """A path whose operation, named after `words`, takes `value` as its one parameter."""
    name = "_".join(map(str, words)).lower()
    operation = {
        "operationId": name,
        "x-arguments": {"value": value},
        "parameters": [{"name": "value", "in": place, "required": True, **parameter}],
        "responses": {"204": {"description": "Accepted"}},
    }
    return f"/{name}/{{value}}" if place == "path" else f"/{name}", {"post": operation}


def styled(place, style, explode, kind):
    parameter = {"style": style, "explode": explode, "schema": schema_of(VALUES[kind])}
    return path_item([place, style, explode, kind], place, VALUES[kind], parameter)


def collected(place, collection_format):
    parameter = {"collectionFormat": collection_format, **schema_of(VALUES["array"])}
    return path_item([place, collection_format], place, VALUES["array"], parameter)


INFO = {"title": "Parameters", "version": "1"}
SPECS = {
    "styles": {"openapi": "3.0.3", "info": INFO, "paths": dict(styled(*case) for case in STYLES)},
    "swagger": {
        "swagger": "2.0",
        "info": INFO,
        "consumes": ["application/x-www-form-urlencoded"],
        "paths": dict(collected(*case) for case in COLLECTION_FORMATS),
    },
    "bodies": yaml.safe_load((Path(__file__).parent / "specs/bodies.yaml").read_text()),
}
CALLS = [
    pytest.param(spec, operation["operationId"], operation["x-arguments"], id=operation["operationId"])
    for spec, document in SPECS.items()
    for item in document["paths"].values()
    for operation in item.values()
]


@pytest.fixture(scope="module")
def judges(tmp_path_factory):
    """For each spec, its file and the URL of the Prism that knows it."""
    files = {spec: tmp_path_factory.mktemp("prism") / f"{spec}.json" for spec in SPECS}
    for spec, file in files.items():
        file.write_text(json.dumps(SPECS[spec]))
    with ExitStack() as stack:
        yield {spec: (file, stack.enter_context(running_prism(file))) for spec, file in files.items()}


@pytest.mark.parametrize(("spec", "tool", "arguments"), CALLS)
def test_prism_accepts_the_request(user, judges, spec, tool, arguments):
    file, url = judges[spec]

    assert user.call(file, tool, arguments, "--base-url", url)["status"] == 204


# Of these, Prism judges the media type at most.
UNREAD = ("cookie", "xml")


@pytest.mark.parametrize(
    ("spec", "tool", "arguments"), [call for call in CALLS if not call.id.startswith(UNREAD)]
)
def test_prism_refuses_the_same_request_with_other_values(user, judges, spec, tool, arguments):
    """Shows that Prism really reads each value, so that its acceptance means something."""

    def altered(document):
        text = json.dumps(document)
        for old, new in {
            "a b&c": "d",
            "731": "732",
            "blue": "pink",
            "A-1": "B-2",
            "aGVsbG8=": "Ynl0ZXM=",
        }.items():
            text = text.replace(old, new)
        return text

    file, url = user.write("altered.json", altered(SPECS[spec])), judges[spec][1]

    assert user.failure(file, tool, json.loads(altered(arguments)), "--base-url", url)["status"] == 422


def test_a_partial_optional_body_is_refused_before_it_is_sent(user, judges):
    file, url = judges["bodies"]

    assert user.call(file, "optional", {}, "--base-url", url)["status"] == 204
    error = user.failure(file, "optional", {"count": 731}, "--base-url", url)

    assert "`sku`" in error["message"]
    assert "status" not in error
