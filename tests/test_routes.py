"""Every route of both servers: none is open, and no request makes one fail.

`TUTELAGE_TEST_REQUESTS=150` makes a longer run.
"""

import os
import re
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
import schemathesis
from fastapi.routing import APIRoute
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from starlette.routing import Mount
from support import ROWS, TOKEN, TOPICS, Server, check_database, eventually, free_port, prediction_routes, write_csv

from tutelage import Project
from tutelage.web.labelling.app import create_routes

REQUESTS = int(os.environ.get("TUTELAGE_TEST_REQUESTS", 12))  # For each route.
IN_A_PROCESS = ("/api/export", "/api/report")  # Seconds each.
CONFIG = '<View><Text name="t" value="$text"/><Choices name="label" toName="t"><Choice value="bug"/></Choices></View>'
ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)
NAMES, LABELS = st.sampled_from(["label", "size", "tags"]), st.sampled_from([*TOPICS, "x", "y"])
# Made-up names would all stop at the first check.
REAL = {
    **dict.fromkeys(["text_id", "like", "showing"], st.integers(1, 60)),
    **dict.fromkeys(["question", "other"], NAMES),
    **dict.fromkeys(["label", "to"], LABELS),
    **dict.fromkeys(["schema", "label_config"], st.just(CONFIG)),
    "text_ids": st.lists(st.integers(1, 60), max_size=3),
    "answers": st.just({"label": "bug"}) | st.dictionaries(NAMES, LABELS | st.lists(LABELS) | ANY, min_size=1),
    "labels": st.lists(LABELS, min_size=2, max_size=3, unique=True),
    "not_applicable": st.lists(NAMES, max_size=1),
    "where": st.fixed_dictionaries({"channel": st.text(max_size=2)}),
    "state": st.sampled_from(["open", "answered", "skipped", "flagged", "noted"]),
    "tasks": st.lists(st.fixed_dictionaries({"data": st.fixed_dictionaries({"text": ANY})}), max_size=3),
    "format": st.sampled_from(["csv", "xlsx", "parquet", "label-studio"]),
    "goal": st.sampled_from(["label.accuracy=0.9", "label.recall:bug=0.9", "size.precision=0.8"]),
    "precision": st.floats(0, 1),
    "annotators": st.integers(1, 3),
    "role": st.just("annotator"),
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("routes"), free_port()
    file = write_csv(folder / "in.csv", ["text", "channel"], [[row[0], "ab"[at % 2]] for at, row in enumerate(ROWS)])
    questions = ["size=rating:0..5", "tags=multi:x,y"]
    with Project.create(folder / "p", file, labels=TOPICS, questions=questions, encoder="none") as project:
        for text_id in project.audit_texts(40):
            given = {"label": ROWS[text_id - 1][1], "size": text_id % 5, "tags": ["xy"[text_id % 2]]}
            project.answer(text_id, given, reason="audit")
        project.train(model="fast").save(folder / "model")
    labelling, url = Server(project.path, [], folder / "server.log"), f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "tutelage", "serve", folder / "model", "--port", str(port)]

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False).is_success

    with subprocess.Popen(command, env=os.environ | {"TUTELAGE_TOKEN": TOKEN}) as predicting:
        try:
            labelling.start()
            eventually(is_up)
            yield {"label": (labelling.url, create_routes()), "serve": (url, prediction_routes())}
            check_database(project.path)
        finally:
            predicting.kill()
            labelling.kill()


@pytest.mark.parametrize(("command", "open_paths"), [("label", {"/static/main.js"}), ("serve", set())])
def test_only_the_health_check_and_the_page_need_no_token(servers, command, open_paths):
    url, app = servers[command]
    paths = {*app.openapi()["paths"], *(route.path for route in app.routes if isinstance(route, APIRoute))}
    paths |= {f"{route.path}/main.js" for route in app.routes if isinstance(route, Mount)}
    paths |= {"/docs", "/redoc", "/openapi.json", "/health/", "/static"}
    assert len(paths) > 12
    with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
        answering = {
            path
            for path in paths
            for method in ("GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS")
            if client.request(method, re.sub("{.*}", "1", path)).status_code != 401
        }
        assert answering == {"/", "/health", *open_paths}
        for sideways in ("/static/%2e%2e/api/status", "/static/..%2fapp.py"):
            assert client.get(sideways).status_code in (401, 404)


@pytest.mark.parametrize("command", ["label", "serve"])
def test_schemathesis_finds_no_server_error(servers, command):
    url, app = servers[command]
    statuses = []
    for found in schemathesis.openapi.from_dict(app.openapi()).get_all_operations():
        operation = found.ok()
        cases = operation.as_strategy()
        if operation.body or operation.query:
            cases |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)

        @settings(
            max_examples=1 + REQUESTS // 25 if operation.path in IN_A_PROCESS else REQUESTS,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],
        )
        @given(cases, st.data())
        def send(case, data):
            for part in (case.body, case.query, case.path_parameters):
                for key in sorted(REAL.keys() & part.keys()) if hasattr(part, "keys") else ():
                    if data.draw(st.integers(0, 3)) < 3:
                        part[key] = data.draw(REAL[key])
            reply = case.call(url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, proxies={"http": ""})
            assert reply.status_code < 500, (case.as_curl_command(), reply.content)
            statuses.append(reply.status_code)

        send()
    print(f"{command}: {len(statuses)} requests, {statuses.count(200)} of them accepted")
    assert {200, 422} <= set(statuses) and 401 not in statuses
