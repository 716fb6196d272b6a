"""A real server on loopback, its endpoints and its page."""

import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

import dynrep
from dynrep.service.app import create_app
from dynrep.service.limits import Limits

HEBB = {"rule": "hebbian", "alpha": 2, "output_noise": 0.2}
OPTIONS = "--rule hebbian --alpha 2 --output-noise 0.2"
WIDE = {"rule": "z - x", "alpha": "inf", "weight_noise": 0.5}  # so that z has many nodes
LONG_JOB = {"scenario": HEBB, "n": 1000, "runs": 256, "times": [1000]}


@pytest.fixture(scope="module")
def client():
    command = [sys.executable, "-m", "dynrep", "serve", "--port", "0", "--workers", "1", "--queue", "20"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()  # which also waits for the workers to end


@pytest.mark.parametrize(
    ("kind", "body", "options"),
    [
        ("curve", {"times": [1, 10]}, f"{OPTIONS} --times 1,10"),
        ("simulate", {"n": 100, "runs": 1, "seed": 3}, f"{OPTIONS} --n 100 --runs 1 --seed 3"),
        ("fields", {"bins": 10}, f"{OPTIONS} --bins 10 --method auto"),
        ("derive", {"scenario": {"rule": "linear"}}, "--rule linear"),
    ],
)
def test_an_answer_is_the_json_of_the_command_line(cli, client, kind, body, options):
    expected = cli(f"{kind} {options} --format json").stdout
    assert client.post(f"/v1/{kind}", json={"scenario": HEBB} | body).text == expected


@pytest.mark.parametrize(("name", "value"), [("rule", "percptron"), ("rule", "x.real"), ("alpha", "-1")])
def test_bad_input_gets_the_message_of_the_command_line(refusal, client, name, value):
    answer = client.post("/v1/curve", json={"scenario": HEBB | {name: value}})
    assert answer.status_code == 422
    assert refusal(f"curve {OPTIONS} --{name} {value}").endswith(answer.json()["detail"])


@pytest.mark.parametrize(
    ("kind", "body", "words"),
    [
        ("curve", {"tims": [1]}, "did you mean 'times'"),
        ("curve", {"scenario": {"rule": "linear", "alpah": 1}}, "did you mean 'alpha'"),
        ("curve", {"scenario": None}, "JSON object"),
        ("curve", {"scenario": HEBB | {"alpha": [1, 2]}}, "alpha"),
        ("curve", {"scenario": HEBB | {"rule": {"a": 1}}}, "rule"),
        ("curve", {"times": [[1]]}, "times"),
        ("curve", {"times": []}, "times"),
        ("curve", {"method": 7}, "method"),
        ("curve", {"points": 1002}, "at most 1001"),
        ("curve", {"tol": 1e-6}, "at least"),
        ("curve", {"method": "simulation", "n": 100_000}, "at most"),
        ("simulate", {"t_max": 1000}, "the work"),
        ("fields", {"bins": 10**9}, "bins"),
        ("fields", {"scenario": WIDE, "bins": 400, "points": 20}, "joint"),
    ],
)
def test_refusals(client, kind, body, words):
    answer = client.post(f"/v1/{kind}", json={"scenario": HEBB} | body)
    assert answer.status_code == 422 and words in answer.json()["detail"]


def test_bodies_that_are_no_request(client):
    for content in (b"", b"\xff\xfe{", b"[" * 50_000, b"[]"):
        assert client.post("/v1/curve", content=content).status_code == 422
    assert client.post("/v1/curve", content=iter([b" " * 40_000] * 2)).status_code == 413


def test_a_divergence_comes_with_its_finite_part(client):
    body = {"scenario": {"rule": "linear", "alpha": "inf", "eta": 3}, "times": [1, 1000]}
    answer = client.post("/v1/curve", json=body).json()
    assert "diverges" in answer["detail"] and answer["partial"]["curves"][0]["t"] == [1]


def test_other_sites_are_refused(client):
    def status(**headers):
        return client.post("/v1/curve", json={"scenario": HEBB}, headers=headers).status_code

    local = f"localhost:{client.base_url.port}"
    assert status(Host=local, Origin=f"http://{local}") == 200
    assert (
        status(Origin="http://other.example")
        == status(Origin="null")
        == status(Origin="http://127.0.0.1")
        == 403
    )
    assert status(Host="other.example", Origin="http://other.example") == 403  # a name pointed at loopback


@pytest.mark.parametrize("path", ["/", "/openapi.json", "/missing"])
def test_every_path_checks_the_host(client, path):
    answer = client.get(path, headers={"Host": "other.example"})
    assert answer.status_code == 403 and "--allow-host" in answer.json()["detail"]


def test_the_schema(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert list(paths) == ["/v1/curve", "/v1/simulate", "/v1/fields", "/v1/derive"]
    body = paths["/v1/curve"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert set(body["properties"]["scenario"]["properties"]) == set(dynrep.Scenario(**HEBB).as_dict())


def test_fifty_clients_each_get_their_own_answer_or_a_clean_refusal(client):
    def ask(alpha):
        return client.post(
            "/v1/simulate", json={"scenario": HEBB | {"alpha": alpha}, "n": 500, "times": [20]}
        )

    with ThreadPoolExecutor(50) as clients:
        answers = dict(enumerate(clients.map(ask, range(1, 51)), 1))
    served = {alpha: answer.json() for alpha, answer in answers.items() if answer.status_code == 200}
    assert len(served) > 20
    for alpha, answer in answers.items():
        if alpha in served:
            expected = dynrep.measure(dynrep.Scenario(**HEBB | {"alpha": alpha}), [20], n=500)
            assert served[alpha]["curves"][0]["Eg"] == expected.Eg.tolist()
        else:
            assert answer.status_code == 503 and "busy" in answer.json()["detail"]


def test_a_job_whose_client_left_frees_its_worker(client):
    client.post("/v1/simulate", json={"scenario": HEBB, "n": 100})
    with pytest.raises(httpx.ReadTimeout):
        client.post("/v1/simulate", json=LONG_JOB, timeout=0.3)
    assert client.post("/v1/simulate", json={"scenario": HEBB, "n": 100}, timeout=3).status_code == 200


def test_a_job_past_the_time_limit_is_killed_and_a_full_queue_refuses():
    app = create_app(1, Limits(seconds=0.5, waiting=0))
    with TestClient(app, base_url="http://localhost") as client, ThreadPoolExecutor(2) as clients:
        (worker,) = app.state.pool.workers
        first = worker.process.pid
        answers = clients.map(lambda _: client.post("/v1/simulate", json=LONG_JOB), range(2))
        assert sorted(answer.status_code for answer in answers) == [503, 504]
        assert not psutil.pid_exists(first) and worker.process.is_alive()


def test_a_worker_full_of_rules_is_replaced():
    app = create_app(1, Limits(rules=1))
    with TestClient(app, base_url="http://localhost") as client:
        pids = []
        for rule in ("hebbian", "hebbian", "linear"):
            assert (
                client.post("/v1/curve", json={"scenario": {"rule": rule, "alpha": "inf"}}).status_code == 200
            )
            pids.append(app.state.pool.workers[0].process.pid)
    assert pids[0] == pids[1] != pids[2]


def test_a_port_in_use(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in refusal(f"serve --port {taken.getsockname()[1]}")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page(cli, client):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        expect.set_options(timeout=120_000)
        requests, problems, held = [], [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.route(
            "**/v1/fields", lambda r: held.append(r) if '"auto"' in r.request.post_data else r.continue_()
        )
        status, line = page.locator("#status"), page.locator("#errors .line.first")

        page.goto(str(client.base_url))
        page.fill("#rule", "sign(z)")
        expect(status).to_contain_text("Approximate (large-alpha)")
        expect(page.locator("#fields .line")).to_have_count(2)
        page.unroute("**/v1/fields")  # lets the exact curve through
        page.fill("#alpha", "2")
        expect(status).to_contain_text("Exact (hebbian)")
        before = line.get_attribute("d")
        page.fill("#gamma", "0.5")
        expect(line).not_to_have_attribute("d", before)

        with page.expect_response(
            lambda response: '"simulation"' in response.request.post_data
        ) as simulation:
            page.check("#simulate")
        expect(page.locator("#errors .dot")).to_have_count(82)
        expect(page.locator("#fields .histogram")).to_have_count(2)
        page.click("#copy")
        command = shlex.split(page.evaluate("navigator.clipboard.readText()"))
        copied = json.loads(cli(shlex.join(command[1:]), "--format", "json").stdout)["curves"]
        assert copied[1]["Eg"] == simulation.value.json()["fields"][0]["curve"]["Eg"]

        page.fill("#rule", "<img src=x>")
        expect(page.locator("#error")).to_contain_text("<img src=x>")
        assert page.locator("img").count() == line.count() == 0
        assert problems == [] and all(url.startswith(str(client.base_url)) for url in requests)
        browser.close()
