"""The API as the tests call it. Every reply is checked against openapi.yaml."""

import json

from tests.support.specification import check_reply


class Api:
    def __init__(self, client, **headers):
        self.client, self.headers = client, headers

    def with_token(self, token):
        return Api(self.client, Authorization=f"Bearer {token}")

    def send(self, method, path, body=None, headers=None, **query):
        """`start` stands for `from`. A list is sent as JSON Lines."""
        if isinstance(body, dict | list):
            body = "\n".join(map(json.dumps, body if isinstance(body, list) else [body]))
        query = {"from" if name == "start" else name: value for name, value in query.items()}
        response = self.client.open(
            path, method=method, data=body, query_string=query, headers=self.headers | (headers or {})
        )
        check_reply(self.client.application, response)
        return response

    def call(self, method, path, body=None, status=200, **query):
        response = self.send(method, path, body, **query)
        assert response.status_code == status, response.text
        if status >= 400:
            assert response.content_type == "application/problem+json"
        return response.json if response.is_json else response.text

    def get(self, path, status=200, **query):
        return self.call("GET", path, None, status, **query)

    def post(self, path, body=None, status=200, **query):
        return self.call("POST", path, body, status, **query)

    def put_prices(self, *rules, status=200, currency="EUR"):
        return self.call("PUT", "/v1/prices", {"currency": currency, "rules": list(rules)}, status)

    def ingest(self, body, at=None, status=200, **query):
        return self.post("/v1/ingest", body, status, **({} if at is None else {"observed_at": at}), **query)

    def holds(self, **query):
        """Of each stored pod, by name: (start, end, cpu)."""
        return {
            item["name"]: [(hold["start"], hold["end"], hold["requests"].get("cpu")) for hold in item["holds"]]
            for item in self.get("/v1/pods", **query)["items"]
        }

    def total(self, start, end, path="/v1/reports", **query):
        return self.get(path, start=start, to=end, **query)["total"]

    def core_hours(self, start, end, **query):
        return self.total(start, end, **query)["resources"]["cpu"]["request_hours"]
