import numpy as np
import pytest

from safety.errors import InputError
from sim.scenario import Activity, load_scenario, parse_duration, shipped_scenarios
from sim.virtual.person import Person
from sim.virtual.ward import Ward


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "mine.toml").write_text(text)
        return load_scenario(tmp_path / "mine.toml")

    return write


def test_the_shipped_scenarios_load_and_are_described():
    scenarios = [load_scenario(name) for name in shipped_scenarios()]
    assert all(scenario.description for scenario in scenarios)
    used = {episode.kind for scenario in scenarios for episode in scenario.episodes}
    assert set(Activity) - used == {Activity.REST, Activity.MOUTH_BREATHING}


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90 s", 90), ("6min", 360), (" 1 H 30 Minutes", 5400), ("1.5 days", 129600), (0, 0)],
)
def test_times_are_read_as_people_type_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text", [90, "90", "1:30", "1,5 h", "-5 s", "5 months", "5 ms", "", "61 days", "9" * 400 + " s"]
)
def test_an_unclear_or_endless_time_is_refused(text):
    with pytest.raises(InputError):
        parse_duration(text)


def test_episodes_repeat_within_their_ranges_and_stop_when_told(written):
    scenario = written("""duration = "1 h"
        [[episode]]
        kind = "Periodic breathing"
        start = "5 min"
        duration = ["1 min", "2 min"]
        every = "10 min"
        until = "40 min"
        intensity = [0.5, 1]""")
    bouts = scenario.bouts([1])
    assert [bout.start_s for bout in bouts] == [300, 900, 1500, 2100]
    assert all(60 <= bout.end_s - bout.start_s <= 120 and 0.5 <= bout.intensity <= 1 for bout in bouts)
    assert bouts == scenario.bouts([1]) != scenario.bouts([2])


def test_a_longer_run_begins_like_a_shorter_one():
    chores = load_scenario("chores")
    short, long = chores.bouts([1]), chores.lasting(86400).bouts([1])
    assert long[: len(short)] == short
    assert long[-1].start_s > 85000


def test_rest_and_sleep_stop_a_walk_and_rem_can_wait_for_sleep(written):
    scenario = written("""duration = "40 min"
        episode = [
            {kind = "walk"},
            {kind = "rem", only_asleep = true},
            {kind = "rest", start = "10 min", duration = "10 min"},
            {kind = "sleep", start = "30 min"},
        ]""")
    ward = Ward(Person(wander=0), scenario)
    drive = np.array([ward.step(2.0).demand.drive for _ in range(2400)])[599::600]
    assert drive == pytest.approx([2.17, 1, 2.17, 0.62], rel=0.08)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "duration is missing"),
        ("duration = 60", "with its unit"),
        ('duration = "0 s"', "greater than 0"),
        ('duration = "1 h"\nformat = 2', "format"),
        ('duration = "1 h"\nepisode = [{kind = "jog"}]', "'walk'"),
        ('duration = "1 h"\nepisode = [{kind = "walk", strat = "1 s"}]', "unknown key episode.0.strat"),
        ('duration = "1 h"\nepisode = [{kind = "walk", start = "2 h"}]', "scenario ends"),
        ('duration = "1 h"\nepisode = [{kind = "walk", every = "2 min"}]', "needs a `duration`"),
        ('duration = "1 h"\nepisode = [{kind = "walk", intensity = 80}]', "intensity"),
        ('duration = "1 h"\nepisode = [{kind = "walk", start = "9 min", until = "5 min"}]', "until"),
        ('duration = "1 h"\n[episode]\nkind = "walk"', r"\[\[episode\]\]"),
        ('duration = "1 h"\nfault = [{kind = "leak", size = 50}]', "0 to 1"),
        ('duration = "1 h"\nfault = [{kind = "frozen", size = 1}]', "takes no size"),
        (
            'duration = "60 d"\nepisode = [{kind = "walk", duration = "1 s", every = "1 s"}]',
            "lengthen `every`",
        ),
    ],
)
def test_a_bad_scenario_is_refused_by_its_cause(written, text, cause):
    with pytest.raises(InputError, match=cause):
        written(text)


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(InputError, match=r"neither a file nor.*walk"):
        load_scenario("wlak")
