"""Requests and replies in the form in which they are recorded."""

from urllib.parse import urlencode

from prometheus_client.parser import text_string_to_metric_families

KEPT_HEADERS = ("Content-Type", "Content-Disposition", "Link", "Location", "WWW-Authenticate", "Podledger-Warning")


def request(method, path, body=None, *, token="admin", keep_body=True, **query):
    """`start` stands for `from`. `token` is a token's name. Without `keep_body`, only status and headers count."""
    query = urlencode({"from" if name == "start" else name: value for name, value in query.items()}, safe=":,/")
    url = f"{path}?{query}" if query else path
    return {"method": method, "url": url, "token": token, "body": body, "keep_body": keep_body}


def get(path, **options):
    return request("GET", path, **options)


def post(path, body=None, **options):
    return request("POST", path, body, **options)


def title(sent):
    return f"{sent['method']} {sent['url']} as {sent['token']}"


class Caller:
    def __init__(self, server, secrets):
        self.server, self.secrets = server, secrets

    def reply_to(self, sent):
        bearer = {"Authorization": f"Bearer {self.secrets[sent['token']]}"} if sent["token"] else {}
        status, body, headers = self.server.request(sent["url"], sent["body"], sent["method"], **bearer)
        kept = {name: ", ".join(headers.get_all(name)) for name in KEPT_HEADERS if name in headers}
        return {"status": status, "headers": kept, "body": body if sent["keep_body"] else None}

    def ok(self, sent):
        reply = self.reply_to(sent)
        assert reply["status"] < 300, (title(sent), reply)
        return reply["body"]

    def metric_names(self):
        """Each sample's name, alone and with its type and each label. Counters appear once they have counted."""
        return sorted(
            {
                f"{sample.name}{detail}"
                for family in text_string_to_metric_families(self.ok(get("/metrics")))
                for sample in family.samples
                for detail in ("", f" is a {family.type}", *(f" has the label {label}" for label in sample.labels))
            }
        )
