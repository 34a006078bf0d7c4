"""The judges' page, the calls behind it, and the owner's results page."""

import hashlib
import logging
import re
from typing import Any

from flask import Flask, Response, abort, jsonify, make_response, render_template, request
from werkzeug.exceptions import HTTPException

from preflearn.errors import PreferenceDataError
from preflearn.study import records
from preflearn.study.access import Access, is_token
from preflearn.study.contents import Card, read_stored_image
from preflearn.study.images import MEDIA_TYPES
from preflearn.study.results import results_of
from preflearn.study.screen import screen_of
from preflearn.study.store import StudyFileError
from preflearn.study.study import AlreadyAnswered, Study, file_of
from preflearn.support.text import printable

LARGEST_REQUEST = 4096
_LONGEST_NAME = 60
_BROWSER_KEY = re.compile("[0-9a-f]{32}")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_IMAGE_HEADERS = {
    # An SVG that is opened on its own would otherwise run its scripts as this site.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    "Cache-Control": "private, max-age=86400, immutable",
}

_log = logging.getLogger("preflearn.study")


def create_app(study: Study, access: Access) -> Flask:
    """Make the WSGI application. Every link in it is relative, so it works under any prefix."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    app.jinja_env.filters["printable"] = printable
    site = _Site(study, access)
    app.before_request(site.check_access)
    app.after_request(_add_headers)
    app.get("/")(site.page)
    app.get("/results")(site.results)
    app.get("/images/<int(max=2147483647):item>")(site.image)
    for call in (site.join, site.question, site.answer, site.undo):
        app.post(f"/api/{call.__name__}")(call)
    app.register_error_handler(HTTPException, _refuse)
    app.register_error_handler(PreferenceDataError, _explain)
    return app


class _Site:
    """The views. Each call may be repeated without harm, so the page retries whatever fails."""

    def __init__(self, study: Study, access: Access) -> None:
        self.study, self.access = study, access
        self.store, self.settings = file_of(study).store, file_of(study).settings

    def check_access(self) -> None:
        host = request.headers.get("Host", "")
        if not self.access.knows_host(host):
            abort(400, "The study is not served under this name. Its owner can add --public-url.")
        origin = request.headers.get("Origin")
        if origin is not None and not self.access.knows_origin(origin, host):
            abort(403, "The study takes requests only from its own page.")
        if not self.access.needs_tokens or request.endpoint == "static":
            return
        token = request.args.get("token", "")
        if is_token(token, self.settings.owner_token):
            return
        if request.endpoint == "results":
            abort(403, "The results need the owner's link, which the server prints as it starts.")
        if not is_token(token, self.settings.judge_token):
            abort(403, "This link is incomplete or out of date. Ask for the study's whole link.")

    def page(self) -> str:
        return render_template("judge.html", settings=self.settings, longest_name=_LONGEST_NAME)

    def results(self) -> str:
        query = self.access.query(self.settings.judge_token)
        return render_template(
            "results.html",
            prompt=self.settings.prompt,
            link=(self.access.public_url or request.host_url).rstrip("/") + "/" + query,
            results=results_of(self.study),
        )

    def image(self, item: int) -> Response:
        with self.store.reading() as db:
            image = read_stored_image(db, item)
        if image is None or image.media_type not in MEDIA_TYPES:
            abort(404)
        return Response(image.data, mimetype=image.media_type, headers=_IMAGE_HEADERS)

    def join(self) -> Response:
        name = printable(" ".join(_field("name", str).split()))
        if len(name) > _LONGEST_NAME:
            abort(400, f"A name can have at most {_LONGEST_NAME} characters.")
        with self.store.writing() as db:
            judge = records.join(db, _browser(), name)
        return self._screen(judge)

    def question(self) -> Response:
        return self._screen(self._judge())

    def answer(self) -> Response:
        judge, number = self._judge(), _field("question", int)
        with self.store.reading() as db:
            entry = records.find_question(db, number)
        if entry is None or entry.judge != judge:
            abort(404, "You were not asked that question.")
        try:
            self.study.tell(number, _field("answer", str))
        except AlreadyAnswered:
            notice = "You had answered that question in another tab. That answer stands."
            return make_response(self._screen(judge, notice), 409)
        return self._screen(judge)

    def undo(self) -> Response:
        judge, number = self._judge(), _field("question", int)
        with self.store.writing() as db:
            last = records.last_answered(db, judge)
            if last is not None and last.id == number:
                records.undo_answer(db, number)
        return self._screen(judge)

    def _judge(self) -> str:
        browser = _browser()
        with self.store.reading() as db:
            return records.judge_at(db, browser) or abort(401, "Join the study first.")

    def _screen(self, judge: str, notice: str | None = None) -> Response:
        screen = screen_of(self.study, judge)
        return jsonify(
            judge=judge,
            question=screen.question,
            cards=[self._card(card) for card in screen.cards],
            n_votes=screen.n_votes,
            quota=self.settings.per_judge,
            last=screen.last,
            progress=screen.progress,
            settled=screen.settled,
            notice=notice,
        )

    def _card(self, card: Card) -> dict[str, str | None]:
        # Browsers keep images, so the address must differ from one study to the next.
        image = f"images/{card.position}?study={self.settings.identity}"
        return {
            "name": card.name and printable(card.name),
            "text": card.text,
            "image": image if card.has_image else None,
        }


def _field(name: str, kind: type) -> Any:
    try:
        body = request.get_json()
    except RecursionError:
        body = None
    if not isinstance(body, dict) or type(body.get(name)) is not kind:
        abort(400, f'The request needs "{name}", as {"text" if kind is str else "a number"}.')
    return body[name]


def _browser() -> str:
    """The file keeps only a hash of the key by which a browser proves who its judge is."""
    key = _field("key", str)
    if not _BROWSER_KEY.fullmatch(key):
        abort(400, "The key must be 32 hexadecimal digits.")
    return hashlib.sha256(key.encode()).hexdigest()


def _add_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _refuse(error: HTTPException) -> Response:
    return _problem(error.description or error.name, error.code or 500)


def _explain(error: PreferenceDataError) -> Response:
    if not isinstance(error, StudyFileError):
        return _problem(str(error), 400)
    # The owner gets the cause. Judges are not told where the file is.
    _log.error("%s", printable(error))
    return _problem("The study's file cannot be used just now. Earlier answers are safe.", 503)


def _problem(message: str, code: int) -> Response:
    if request.path.startswith("/api/"):
        return make_response(jsonify(error=message), code)
    return make_response(render_template("problem.html", message=message), code)
