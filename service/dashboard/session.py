"""Signing in keeps the token in a cookie that scripts cannot read, and that only ever reads."""

import re

from flask import Blueprint, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from service.api.access import COOKIE, refuse_cross_site
from service.auth.tokens import authenticate
from service.errors import UnauthenticatedError

blueprint = Blueprint("session", __name__)

OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
COOKIE_SECONDS = 14 * 86400
REASONS = {
    "signed-out": "You are signed out.",
    "revoked": "The token that you signed in with has been revoked. Sign in with another.",
}


@blueprint.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("sign-in.html", reason=REASONS.get(request.args.get("reason", "")))
    refuse_cross_site()
    secret = request.form.get("token", "").strip()
    try:
        authenticate(current_app.extensions["database"], secret, required=True)
    except UnauthenticatedError:
        return render_template("sign-in.html", refused=True)
    target = request.args.get("next", "")
    response = redirect(target if OWN_PAGE.fullmatch(target) else url_for("dashboard.overview"), 303)
    over_tls = request.is_secure or request.headers.get("Origin", "").startswith("https:")  # a proxy may have ended it
    response.set_cookie(COOKIE, secret, COOKIE_SECONDS, httponly=True, samesite="Lax", secure=over_tls)
    return response


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    refuse_cross_site()
    response = redirect(url_for(".sign_in", reason="signed-out"), 303)
    response.delete_cookie(COOKIE)
    return response
