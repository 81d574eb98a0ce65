"""Fills the templates, in English or Spanish."""

import json
from datetime import datetime
from pathlib import Path
from typing import get_args

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from limeline.config.web import Language, WebConfig

FOLDER = Path(__file__).parent
_LANGUAGES: tuple[str, ...] = get_args(Language)
_YEAR_S = 365 * 86400


def read_words(language: str) -> dict[str, str]:
    """Each entry is an English text and its Spanish, side by side so that neither is forgotten."""
    files = sorted((FOLDER / "words").glob("*.json"))
    column = _LANGUAGES.index(language)
    return {key: pair[column] for file in files for key, pair in json.loads(file.read_bytes()).items()}


class Pages:
    def __init__(self, web: WebConfig) -> None:
        self._web = web
        self._words = {language: read_words(language) for language in _LANGUAGES}
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(FOLDER / "templates"), autoescape=True, undefined=jinja2.StrictUndefined
        )
        self._templates.filters["when"] = lambda at: f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"

    def render(self, request: Request, template: str, **values: object) -> HTMLResponse:
        language = self._language(request)
        words, other = self._words[language], "es" if language == "en" else "en"
        response = HTMLResponse(
            self._templates.get_template(template).render(
                language=language,
                other_language=f"?{request.url.include_query_params(language=other).query}",
                words=words,
                t=lambda key: words[key],
                cause=lambda word: words.get(f"reason.{word}", word),
                name=self._web.name,
                has_login=bool(self._web.password_file),
                **values,
            )
        )
        if request.query_params.get("language") == language:
            response.set_cookie("language", language, max_age=_YEAR_S)
        return response

    def _language(self, request: Request) -> str:
        browser = [part.strip()[:2].lower() for part in request.headers.get("accept-language", "").split(",")]
        wishes = request.query_params.get("language"), request.cookies.get("language"), self._web.language, *browser
        return next((wish for wish in wishes if wish and wish in _LANGUAGES), "en")
