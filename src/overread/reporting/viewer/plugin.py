"""The viewer inside Airflow's UI, behind its login.

Every Airflow process loads this module, so all else is imported at the first request.
"""

import os
from functools import cache
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit, urlunsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

from overread.reporting.viewer.rights import may_see_restricted

_PREFIX = "/overread"
_DAG = f"{os.environ.get('OVERREAD_DAG_PREFIX', 'overread')}_nightly"
_HEADERS = {
    # Plotly sets styles on its elements.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline';"
    " img-src 'self' data:; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
}


@cache
def _application() -> Any:
    from airflow.api_fastapi.app import get_auth_manager
    from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
    from airflow.api_fastapi.core_api.security import get_user
    from fastapi import Depends, FastAPI, HTTPException, Request, Response
    from fastapi.responses import PlainTextResponse, RedirectResponse

    application = FastAPI(openapi_url=None)

    @application.exception_handler(HTTPException)
    def refuse(request: Request, error: HTTPException) -> Response:
        """A browser without a login is sent to get one. An invalid token gives 403."""
        is_stranger = error.status_code == 401 or "JWT" in str(error.detail)
        if is_stranger and "text/html" in request.headers.get("accept", ""):
            here = urlunsplit(("", "", request.url.path, request.url.query, ""))
            return RedirectResponse(f"{_root()}/api/v2/auth/login?{urlencode({'next': here})}")
        return PlainTextResponse(f"Overread: {error.detail}", error.status_code, _HEADERS)

    # The only route, so that none can be added without a login.
    @application.get("/{path:path}")
    def serve(path: str, request: Request, user: Annotated[Any, Depends(get_user)]) -> Response:
        details = DagDetails(id=_DAG)
        if not get_auth_manager().is_authorized_dag(method="GET", details=details, user=user):
            raise HTTPException(403, f"Overread's pages are for those who may read the DAG {_DAG}")
        from overread.core.errors import UsageError

        try:
            viewer = _viewer()
        except UsageError as error:
            raise HTTPException(503, str(error)) from None
        reply = viewer.reply(path, request.query_params, may_see_restricted(user.get_name()))
        # No picture or report may stay in a browser's cache after its user has logged out.
        kept = "private, max-age=3600" if path.startswith("assets/") else "no-store"
        headers = _HEADERS | {"Cache-Control": kept}
        return Response(reply.body, reply.status, headers, reply.media_type)

    return application


@cache
def _viewer() -> Any:
    from overread.config.settings import CONFIG_VARIABLE
    from overread.core.errors import UsageError, require

    require("viewer", "duckdb", "plotly")
    if not (config := os.environ.get(CONFIG_VARIABLE)):
        raise UsageError(
            f"give Airflow's API server the path of overread.toml in {CONFIG_VARIABLE}"
        )
    from overread.reporting.viewer.server import Viewer

    return Viewer(Path(config), airflow_root=_root())


async def _serve(scope: Any, receive: Any, send: Any) -> None:
    await _application()(scope, receive, send)


def _root() -> str:
    return urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")


def _link() -> dict[str, str]:
    root = _root()
    page = f"{root}{_PREFIX}/index.html"
    icon = f"{root}{_PREFIX}/assets/icon.svg"
    return {
        "name": "Overread",
        "href": page,
        "icon": icon,
        "destination": "nav",
        "url_route": "overread",
    }


class OverreadPlugin(AirflowPlugin):
    name = "overread"
    fastapi_apps = [{"app": _serve, "url_prefix": _PREFIX, "name": "Overread"}]  # noqa: RUF012
    external_views = [_link()]  # noqa: RUF012
