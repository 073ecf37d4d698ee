"""The Dash app: one frame, and one callback from the address to the page."""

from pathlib import Path
from typing import Any

from dash import ALL, ClientsideFunction, Dash, Input, Output, dcc, html
from flask import Flask

from ..db.database import Database
from . import routes
from .endpoints import add_endpoints, stamp
from .frame import frame
from .guard import Access, add_guard
from .jobs import Jobs

_HERE = Path(__file__).parent


def make_app(database: Database, access: Access, jobs: Jobs | None) -> Dash:
    """With no `jobs` it is read-only."""
    server: Any = Flask(__name__, static_folder=None)
    server.debug = False
    # Flask runs these hooks in the order in which they were added, and Dash adds its own.
    policy = add_guard(server, access)
    add_endpoints(server, database, jobs)
    app = Dash(
        __name__,
        server=server,
        assets_folder=str(_HERE / "assets"),
        assets_ignore=r"^theme\.js$",
        use_pages=False,
        url_base_pathname="/",
        title="ptxwatch",
        update_title="",
        index_string=frame({page.path: page for page in routes.PAGES if page.in_menu}, read_only=jobs is None),
        enable_mcp=False,
        add_log_handler=False,
    )
    app.layout = html.Div([dcc.Store("address"), dcc.Store("shown"), html.Div(id="page")], id="root")

    @app.callback(Output("page", "children"), Output("shown", "data"), Input("address", "data"))
    def show(address: Any) -> tuple[Any, dict[str, str]]:
        url = str(address.get("url") if isinstance(address, dict) else "/")
        # Taken first: what is stored while the page is made then causes another look.
        shown = {"url": url, "stamp": stamp(database, jobs)}
        return html.Div(routes.render(database, url, jobs), className="stack", key=url.partition("?")[0]), shown

    app.clientside_callback(ClientsideFunction("ptxwatch", "start"), Output("address", "data"), Input("root", "id"))
    app.clientside_callback(ClientsideFunction("ptxwatch", "shown"), Input("shown", "data"))
    app.clientside_callback(ClientsideFunction("ptxwatch", "follow"), Input({"graph": ALL}, "clickData"))
    policy.allow_scripts(app.csp_hashes())
    return app
