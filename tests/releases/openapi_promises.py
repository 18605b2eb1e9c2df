"""What an OpenAPI document promises, as a set of lines that do not depend on how it is spelt."""

import re

METHODS = ("get", "put", "post", "delete", "patch")
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def api_promises(document):
    """Every route, parameter, status, media type and field, with its type and its enum's values."""
    promises = set()
    for path, item in document["paths"].items():
        for method in filter(item.__contains__, METHODS):
            route = f"{method.upper()} {re.sub(r'{[^}]*}', '{}', path)}"
            parameters = [*item.get("parameters", ()), *item[method].get("parameters", ())]
            promises |= {route, *_parameters(document, parameters, route), *_bodies(document, item[method], route)}
    return promises


def _parameters(document, parameters, route):
    for parameter in (_resolved(document, each) for each in parameters):
        if parameter["in"] != "path":
            name = f"{route} {parameter['in']} {parameter['name']}"
            yield from _fields(document, parameter.get("schema", {}), name)
            if not parameter.get("required"):
                yield f"{name} is optional"


def _bodies(document, operation, route):
    for part, body in {"request": operation.get("requestBody", {}), **operation["responses"]}.items():
        yield f"{route} {part}"
        for media_type, content in _resolved(document, body).get("content", {}).items():
            yield from _fields(document, content.get("schema", {}), f"{route} {part} {media_type} $")


def _fields(document, schema, path, within=()):
    yield path
    if not isinstance(schema, dict):
        return
    if (reference := schema.get("$ref")) and reference not in within:
        yield from _fields(document, _target(document, reference), path, (*within, reference))
    for part in (*schema.get("allOf", ()), *schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _fields(document, part, path, within)
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    types = schema.get("type") or [JSON_TYPES[type(value)] for value in values]
    yield from (f"{path} is {type_}" for type_ in ([types] if isinstance(types, str) else types) if type_ != "null")
    yield from (f"{path} = {value}" for value in values if value is not None)
    for name, field in schema.get("properties", {}).items():
        yield from _fields(document, field, f"{path}.{name}", within)
    for keyword, step in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(keyword), dict):
            yield from _fields(document, schema[keyword], path + step, within)


def _resolved(document, node):
    return _resolved(document, _target(document, node["$ref"])) if "$ref" in node else node


def _target(document, reference):
    for key in reference.split("/")[1:]:
        document = document[key]
    return document
