"""How OpenAPI describes a body of Kubernetes objects."""

from typing import Any


def _objects(name: str, cpu: str, memory: str) -> dict[str, Any]:
    container = {"name": "app", "resources": {"limits": {"cpu": cpu, "memory": memory}}}
    example = {"kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [container]}}
    return {
        "description": "Whatever kubectl reads or prints, plain or with `Content-Encoding: gzip`.",
        "required": True,
        "content": {
            media_type: {"schema": {"type": "object"}, "example": example}
            for media_type in ("application/json", "application/yaml")
        },
    }


OBJECTS = _objects("web", "500m", "1Gi")
OBJECTS_TO_STORE = _objects("<name>", "<cores>", "<bytes>")
