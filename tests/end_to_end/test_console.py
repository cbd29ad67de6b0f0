"""The console in headless Chromium. Any script error or Content-Security-Policy violation fails a test."""

import os
import re
import shutil
from itertools import combinations

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP_TITLES = [
    "<script>document.title='run'</script> payload",
    "=SUM(A1) payload",
    "<img src=x onerror=alert(1)> payload",
]
PAGE_TITLES = ["Catalogs", "Playground", "Search", "Map", "Jobs", "Versions", "Cypher", "API reference"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, product):
    errors = []

    def record_console_error(message):
        # Chromium also logs each 4xx response as an error.
        if message.type == "error" and "status of 4" not in message.text:
            errors.append(message.text)

    def record_external_request(request):
        if not request.url.startswith(product.settings.url):
            errors.append(request.url)

    with browser.new_context(base_url=product.settings.url) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", record_console_error)
        page.on("request", record_external_request)
        yield page
    assert not errors


@pytest.fixture
def open_page(page, product):
    def open_route(route, key=product.settings.api_key):
        page.add_init_script(f"sessionStorage.setItem('edgewise-key', '{key}')")
        page.goto(f"/console/#/{route}")

    return open_route


@pytest.fixture(scope="module")
def markup_catalog(product):
    """A catalog whose titles, categories and user ids contain HTML and formulas."""
    items = [
        {"id": f"i{index}", "title": title, "categories": [title]}
        for index, title in enumerate(MARKUP_TITLES)
    ]
    product.send_request("PUT", "markup/items", {"items": items})
    events = [
        {"user": f"<b>{user}", "item": f"i{index}"} for user in range(5) for index in range(3 if user else 1)
    ]
    product.send_request("POST", "markup/events", {"events": events})
    product.run_cli("train", "markup", "bigi", "--set", "epochs=2")
    return "markup"


def get_region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def is_overlapping(first, second):
    return all(
        first[axis] < second[axis] + second[size] and second[axis] < first[axis] + first[size]
        for axis, size in (("x", "width"), ("y", "height"))
    )


def click_button(container, name):
    container.get_by_role("button", name=name, exact=True).click()


def test_sign_in_link_authenticates_and_removes_the_key_from_the_url(page, product, films):
    page.goto(product.run_cli("console").stdout.strip().replace("/console/", "/"))
    expect(get_region(page, films)).to_contain_text(re.compile(r"items120users400.*bigi"))
    assert product.settings.api_key not in page.url
    assert "script-src 'self'" in page.reload().headers["content-security-policy"]
    click_button(page, "Sign out")
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text(
        product.http.get(films, headers={"Authorization": "Bearer wrong"}).json()["detail"].replace("`", "")
    )
    page.get_by_label("API key").fill(product.settings.api_key)
    page.keyboard.press("Enter")
    expect(get_region(page, films)).to_be_visible()


def test_playground_matches_the_api_and_expands_the_graph_by_keyboard(page, open_page, product, films):
    open_page("playground?catalog=films&user=1&second=popular")
    for name, model in (("First list", "bigi"), ("Second list", "popular")):
        items = product.get("films/recommendations", user="1", k=6, model=model)["items"]
        expect(get_region(page, name).locator("b")).to_have_text([item["title"] for item in items])
    expect(
        page.get_by_text(product.get("films/users/history", user="1")["events"][0]["title"]).first
    ).to_be_visible()

    nodes = get_region(page, "Reasons").locator(".node")
    expect(nodes.filter(has_text=re.compile(r"\d+ (people|users)"))).to_be_visible()
    initial_node_count = nodes.count()
    nodes.first.press("Enter")
    expect(nodes.first).to_have_attribute("aria-expanded", "true")
    expect(nodes.first).to_be_focused()
    assert nodes.count() > initial_node_count
    rectangles = [node.locator("rect").bounding_box() for node in nodes.all()]
    assert not any(is_overlapping(*pair) for pair in combinations(rectangles, 2))

    page.get_by_label("Filter").fill("colour = red")
    click_button(page, "Recommend")
    expect(get_region(page, "First list").get_by_role("alert")).to_contain_text("no field 'colour'")
    page.get_by_label("Filter").fill("category = Western")
    click_button(page, "Recommend")
    page.reload()
    expect(get_region(page, "Second list").get_by_role("listitem")).to_contain_text(["Western"] * 6)


def test_markup_in_titles_is_rendered_as_text_on_every_page(page, open_page, markup_catalog):
    open_page("playground?catalog=markup&user=<b>0")
    expect(page.get_by_role("link", name=MARKUP_TITLES[0])).to_be_visible()
    for title in MARKUP_TITLES[1:]:
        expect(get_region(page, "First list")).to_contain_text(title)
    expect(page.get_by_role("button", name=MARKUP_TITLES[0], exact=True)).to_be_visible()
    for name, action in (("Search", "Search"), ("Map", "Show"), ("Cypher", "Run")):
        assert page.locator("main script, main img").count() == 0
        page.get_by_role("link", name=name, exact=True).click()
        if name == "Search":
            page.get_by_label("Search query").fill("payload")
        click_button(page, action)
        for title in MARKUP_TITLES:
            expect(page.locator("main")).to_contain_text(title)
    assert page.title() == "Cypher · Edgewise"


def test_search_result_links_to_similar_items(page, open_page, films):
    open_page("search?catalog=films&q=sheriff+mesa")
    get_region(page, "Results").get_by_role("link").first.click()
    expect(page.get_by_role("heading", name="The Sheriff of the Mesa", exact=True)).to_be_visible()
    expect(get_region(page, "First list").get_by_role("listitem").first).to_contain_text("Western")


def test_map_plots_every_item_and_supports_keyboard_selection(page, open_page, films):
    open_page("map?catalog=films&find=western")
    expect(page.locator(".map circle")).to_have_count(120)
    expect(page.locator(".map circle:not(.dimmed)")).to_have_count(20)
    page.get_by_role("application").press("ArrowRight")
    expect(get_region(page, "Selected item").get_by_role("listitem").first).to_contain_text("Western")


def test_map_excludes_hidden_items_and_rejects_models_without_vectors(product, markup_catalog, films):
    assert len(product.get("markup/map")["points"]) == 3
    product.send_request("PATCH", "markup/items", {"items": [{"id": "i1", "hidden": True}]})
    plotted_ids = [point["id"] for point in product.get("markup/map")["points"]]
    example_ids = [item["id"] for item in product.get("markup/examples")["items"]]
    product.send_request("PATCH", "markup/items", {"items": [{"id": "i1", "hidden": False}]})
    assert sorted(plotted_ids) == sorted(example_ids) == ["i0", "i2"]
    assert product.http.get("films/map?model=popular").status_code == 422


def test_jobs_page_trains_and_cancels_and_versions_page_rolls_back(
    page, open_page, product, make_films, catalog
):
    make_films(catalog, "popular")
    open_page(f"jobs?catalog={catalog}")
    job = get_region(page, "Job")

    def submit_training(model, settings):
        page.get_by_label("Model").select_option(model)
        page.get_by_role("textbox", name="Settings").fill(settings)
        click_button(page, "Train")

    submit_training("bigi", "epoks=3")
    expect(page.get_by_role("alert")).to_contain_text("no setting 'epoks'")
    submit_training("bigi", "epochs=100000")
    expect(job.get_by_role("img").first).to_be_visible()
    expect(job.get_by_role("progressbar")).to_be_visible()
    click_button(job, "Cancel")
    click_button(page, "Cancel the job")
    expect(job).to_contain_text("cancelled")
    submit_training("popular", "seed=1")
    expect(job).to_contain_text(re.compile("Train popularsucceeded.*seed=1"))

    page.get_by_role("link", name="Versions").click()
    for version in (1, 2):
        page.get_by_label(f"Compare popular v{version}").check()
    expect(get_region(page, "Comparison")).to_contain_text(re.compile("ndcg.*seed01"))
    for action, version in (("Roll back", 1), ("Promote", 2)):
        click_button(page, action)
        click_button(page.get_by_role("dialog"), action)
        expect(page.get_by_role("status")).to_have_text(f"popular v{version} is live.")
        assert product.get(catalog)["models"][0]["version"] == version


def test_cypher_page_runs_recipes_preserves_large_integers_and_rejects_writes(page, open_page, films):
    open_page("cypher?catalog=films")
    page.get_by_label("Recipe").select_option("recommend")
    click_button(page, "Run")
    expect(get_region(page, "Results")).to_contain_text("10 rows")
    for query, expected_text in (
        ("RETURN 9007199254740993", "9007199254740993" * 2),
        ("CREATE (:Note)", "read"),
    ):
        page.get_by_label("Query").fill(query)
        page.keyboard.press("Control+Enter")
        expect(get_region(page, "Results")).to_contain_text(expected_text)


def test_reference_page_describes_a_route(page, open_page):
    open_page("reference")
    page.get_by_label("Find a route").fill("/events")
    page.get_by_text("/events", exact=True).click()
    expect(page.locator("details:visible")).to_have_count(1)
    expect(page.get_by_role("row", name="impression string")).to_be_visible()


def test_single_catalog_read_key_on_a_mobile_viewport_in_dark_mode(
    page, open_page, product, films, markup_catalog
):
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    key = product.run_cli_json("keys", "create", "viewer", "--catalog", films)
    open_page("", key["key"])
    expect(page.get_by_label("Catalog").get_by_role("option")).to_have_text([films])
    for name in PAGE_TITLES:
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.get_by_role("alert").count() == 0
        assert page.get_by_role("button", name=re.compile("^(Train|Run|Promote|Roll back)$")).count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 375, name
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 20, 22)")
    click_button(page, "Theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 244)")
    product.run_cli("keys", "revoke", key["id"])
    page.get_by_role("link", name="Search").click()
    expect(page.get_by_role("alert")).to_contain_text("revoked")


def test_keys_without_read_scope_or_catalogs_get_an_explanation(page, product):
    page.goto(f"/console/#key={product.run_cli_json('keys', 'create', 'w', '--scope', 'write')['key']}")
    expect(page.get_by_role("alert")).to_contain_text("scope read")
    page.goto(f"/console/#key={product.run_cli_json('keys', 'create', 'r', '--catalog', 'missing')['key']}")
    expect(page.get_by_text("There is no catalog yet")).to_be_visible()


def test_playground_without_the_users_scope_shows_lists_but_no_history(page, open_page, product, films):
    open_page("playground?catalog=films", product.run_cli_json("keys", "create", "viewer")["key"])
    page.get_by_role("link", name="Recommendations").click()
    page.get_by_role("combobox", name="User").fill("1")
    click_button(page, "Recommend")
    expect(get_region(page, "First list").locator(".list-item")).to_have_count(6)
    expect(page.get_by_text("The history requires a key with the scope users")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
