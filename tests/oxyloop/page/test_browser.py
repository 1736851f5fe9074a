import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from oxyloop.page.demo import Walker
from safety.events import Event, EventKind
from safety.modes import Mode
from sim.virtual.person import Person
from tests.controller.support import until
from tests.oxyloop.page.support import serving

PHONE = {"width": 390, "height": 760}
# The least contrast between any visible text and what lies behind it, as WCAG defines it.
LEAST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((v) => v / 255)
    .map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const ground = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.endsWith(", 0)") && colour.startsWith("rgba") ? ground(node.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("p, h2, b, button, dt, dd, summary")]
    .filter((node) => node.checkVisibility())
    .map((node) => light(getComputedStyle(node).color) / light(ground(node)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.set_default_timeout(60_000)
        yield tab


@pytest.fixture
def page(tab, service, url):
    tab.set_viewport_size(PHONE)
    tab.goto(url)
    expect(tab.locator("#spo2")).to_have_text("90")
    return tab


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_what_matters_is_on_a_phone_s_first_screen_and_the_rest_one_tap_away(page, service, url):
    for text in ("On target", "Pulse", "Oxygen flow", "Automatic flow", "Set flow"):
        expect(page.get_by_text(text).filter(visible=True).first).to_be_in_viewport()
    expect(page.locator("#mode")).to_contain_text(str(service.decision.reason))
    expect(page.locator("#waveform polyline")).to_be_visible()
    expect(page.locator("#trend")).to_contain_text("Target 88")
    service.problems.append("cannot open <b>port</b>")
    expect(page.locator("#detail")).to_be_hidden()
    page.locator("summary").click()
    for text in ("Forecast", "Normal", "cannot open <b>port</b>"):
        expect(page.locator("#detail")).to_contain_text(text)
    fetched = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert set(fetched) == {f"{url}view"}


def test_an_alarm_comes_into_view_says_what_to_do_and_can_be_paused(page, service):
    page.evaluate("scrollTo(0, 999)")
    service.step(83, 40)
    banner = page.locator("#alarms .banner")
    expect(banner).to_contain_text("Urgent Your oxygen level is very low. Stop and rest.")
    expect(banner).to_be_in_viewport()
    expect(page.locator(".verdict")).to_have_text("Very low")
    press(page, "Pause sound")
    assert until(lambda: service.step(83)) == [Event(EventKind.PAUSE_AUDIO)]
    expect(banner).to_contain_text("Sound paused for 2 min")


def test_it_fits_every_screen_with_high_contrast_by_day_and_night(page, service):
    for spo2, seconds, verdict in (
        (90, 1, "On target"),
        (83, 40, "Very low"),
        (95, 20, "Over"),
        (None, 70, "No"),
    ):
        service.step(spo2, seconds)
        expect(page.locator(".verdict")).to_contain_text(verdict)
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(LEAST_CONTRAST) >= 7
    for width, height in ((320, 568), (800, 480), (1280, 800)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#pause")).to_be_in_viewport(ratio=1)


def test_a_manual_flow_and_probe_off_each_need_a_second_tap(page, service):
    for name in ("Probe off", "Cancel", "Set flow", "More", "More", "Less"):
        press(page, name)
    wanted = float(page.locator("#wanted").inner_text())
    assert service.step(90) == []
    press(page, "Hold this flow")
    assert until(lambda: service.step(90)) == [Event(EventKind.MANUAL, wanted)]
    press(page, "Back to automatic")
    until(lambda: service.step(90) and service.decision.mode is Mode.AUTO)
    press(page, "Probe off")
    press(page, "Yes, off on purpose")
    until(lambda: service.step(None) and service.decision.mode is Mode.PROBE_OFF)
    expect(page.locator("#mode")).to_contain_text("Probe off on purpose")


def test_a_failed_valve_shows_the_measured_flow_and_not_the_command(page, service):
    service.step(90, 20, flow=0.0)
    expect(page.locator("#flow")).to_have_text("0.0")


def test_a_lost_service_leaves_no_number_and_the_page_comes_back_by_itself(page, service):
    unanswered = []
    for lose, mend in (
        (service.hang_up, service.listen),
        (lambda: setattr(service, "stalled", True), lambda: setattr(service, "stalled", False)),
        (lambda: page.route("**/view", lambda route: unanswered.append(route)), page.unroute_all),
    ):
        lose()
        expect(page.locator("#lost")).to_be_visible()
        expect(page.locator("#spo2, #pulse, #flow, polyline, .chart")).to_have_count(0)
        mend()
        expect(page.locator("#spo2")).to_have_text("90")
        expect(page.locator("#lost")).to_be_hidden()


def test_the_live_demo_obeys_its_buttons(tab):
    with serving("demo", "--live") as url:
        tab.goto(url)
        press(tab, "Start a walk")
        expect(tab.locator("#answer")).to_contain_text("done")
        press(tab, "Pull off the probe")
        expect(tab.locator(".verdict")).to_have_text("No reading")
        press(tab, "Put it back on")
        expect(tab.locator("#spo2")).to_have_text(re.compile(r"\d\d"))


def test_the_demo_s_patient_walks_when_asked_and_not_before():
    walker = Walker(Person())
    resting = [walker.step(2.0).sao2 for _ in range(1000)]
    walker.asked_to_walk = True
    walking = [walker.step(2.0).sao2 for _ in range(180)]
    assert walking[0] == pytest.approx(resting[-1], abs=2)
    assert min(walking) < min(resting) - 2
