import pytest

from tests.releases.openapi_promises import api_promises

STEP = {"in": "query", "name": "step", "schema": {"type": "string", "enum": ["day", "week"]}}
NODE = {"type": ["string", "null"]}
UNIT = {"type": "string", "enum": ["cores"]}
ROW = {"type": "object", "properties": {"node": NODE, "unit": UNIT}}
REPLY = "GET /r/{} 200 application/json $"


def document(row=ROW, parameters=(STEP,), path="/r/{id}", component="Row", **schemas):
    rows = {"type": "array", "items": {"$ref": f"#/components/schemas/{component}"}}
    operation = {"parameters": parameters, "responses": {"200": {"$ref": "#/components/responses/Rows"}}}
    responses = {"Rows": {"content": {"application/json": {"schema": rows}}}}
    return {
        "paths": {path: {"get": operation}},
        "components": {"schemas": {component: row, **schemas}, "responses": responses},
    }


def lost(new):
    return api_promises(document()) - api_promises(new)


def test_spelling_and_additions_lose_nothing():
    more = {"node": {"anyOf": [{"type": "null"}, {"type": "string"}]}, "parent": {"$ref": "#/components/schemas/Line"}}
    row = {"allOf": [{"$ref": "#/components/schemas/Base"}, {"type": "object", "properties": more}]}
    base = {"properties": {"unit": {"const": "cores"}}}
    step = STEP | {"schema": {"enum": ["hour", "week", "day", None]}}
    assert lost(document(row, [step], "/r/{number}", "Line", Base=base)) == set()


@pytest.mark.parametrize(
    ("change", "promise"),
    [
        ({"path": "/other/{id}"}, "GET /r/{}"),
        ({"parameters": []}, "GET /r/{} query step"),
        ({"parameters": [STEP | {"schema": {"enum": ["day"]}}]}, "GET /r/{} query step = week"),
        ({"parameters": [STEP | {"required": True}]}, "GET /r/{} query step is optional"),
        ({"row": ROW | {"properties": {"unit": UNIT}}}, f"{REPLY}[].node"),
        ({"row": ROW | {"properties": {"unit": UNIT, "node": {"type": "integer"}}}}, f"{REPLY}[].node is string"),
        ({"row": ROW | {"properties": {"unit": {"enum": ["cpus"]}, "node": NODE}}}, f"{REPLY}[].unit = cores"),
    ],
)
def test_a_removal_is_noticed(change, promise):
    assert promise in lost(document(**change))
