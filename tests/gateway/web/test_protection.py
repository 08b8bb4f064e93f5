import pytest

CREATE = "PeopleService/CreateWatchlist"


def watchlists(http):
    return http.post("PeopleService/ListWatchlists", json={}).json()


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example:80", "Sec-Fetch-Site": "same-origin"},
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/x-www-form-urlencoded"},
        {"Content-Type": "text/plain; application/json"},
        {"Content-Type": ""},
    ],
)
def test_what_another_sites_page_can_send_changes_nothing(http, headers):
    before = watchlists(http)
    answer = http.post(CREATE, json={"watchlist_id": "planted"}, headers=headers)
    assert answer.status_code == (400 if "Content-Type" in headers else 403)
    assert watchlists(http) == before


@pytest.mark.parametrize(
    "host", ["localhost", "localhost:8080", "127.0.0.1:8080", "[::1]", "[::1]:80"]
)
def test_the_consoles_own_calls_pass(http, host):
    for number, more in enumerate([{}, {"Sec-Fetch-Site": "same-origin"}]):
        headers = {"Host": host, "Origin": f"http://{host}", **more}
        name = f"own {host} {number}"
        assert http.post(CREATE, json={"watchlist_id": name}, headers=headers).status_code == 200


@pytest.mark.parametrize("path", ["/", "/metrics", "/access.json", "/api/v1/openapi.json"])
def test_another_site_may_link_to_a_page_but_not_read_it(http, path):
    def status(headers):
        return http.get(http.base_url.join(path), headers=headers).status_code

    assert status({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}) == 200
    assert status({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}) == 403
    assert status({"Host": "rebound.example"}) == 403


def test_every_answer_is_marked_and_none_allows_another_origin(http):
    page = http.get(http.base_url.join("/"))
    call = http.post("SiteService/GetStatus", json={})
    asking = {"Origin": "http://other.example", "Access-Control-Request-Method": "POST"}
    preflight = http.options(CREATE, headers=asking)
    assert page.headers["content-type"].startswith("text/html")
    assert page.headers["cache-control"] == "no-cache"
    assert call.headers["cache-control"] == preflight.headers["cache-control"] == "no-store"
    for answer in (page, call, preflight):
        policy = answer.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["x-content-type-options"] == "nosniff"
        assert not [name for name in answer.headers if name.startswith(("access-", "set-cookie"))]


@pytest.mark.parametrize(
    "path", ["/%2e%2e/service.py", "/..%2fservice.py", "/%00", "/" + "a" * 999]
)
def test_only_the_consoles_files_are_served(http, path):
    assert http.get(http.base_url.copy_with(raw_path=path.encode())).status_code == 404
