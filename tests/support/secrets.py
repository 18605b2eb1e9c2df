"""A pod with a secret in each place that is redacted."""

import base64
import gzip
import json

import yaml

VALUE_SECRET, COMMAND_SECRET = "hunter2", "swordfish"


def container_fields():
    get = {"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": VALUE_SECRET}]}}
    run = {"exec": {"command": ["login", COMMAND_SECRET]}}
    return {
        "env": [{"name": "PASSWORD", "value": VALUE_SECRET}],
        "command": ["run", COMMAND_SECRET],
        "args": [f"--password={COMMAND_SECRET}"],
        "livenessProbe": get,
        "startupProbe": get,
        "readinessProbe": run,
        "lifecycle": {"postStart": run, "preStop": get},
    }


def annotations():
    copy = {"spec": {"containers": [container_fields()]}}
    return {
        "kapp.k14s.io/original": json.dumps(copy),
        "workflows.argoproj.io/template": json.dumps(
            {"container": container_fields(), "resource": {"manifest": yaml.safe_dump(copy)}}
        ),
        "example.com/json-in-json": json.dumps([json.dumps(copy, indent=1)]),
        "example.com/yaml": yaml.safe_dump(copy),
        "example.com/cut-short": json.dumps(copy)[:-1],
        "objectset.rio.cattle.io/applied": base64.b64encode(gzip.compress(json.dumps(copy).encode())).decode(),
    }


def secrets_in(text):
    return {secret for secret in (VALUE_SECRET, COMMAND_SECRET, "H4sI") if secret in text}
