import numpy as np
import pytest
from sklearn.metrics import r2_score

from oxyloop.studies.lung.cases import published_cases
from oxyloop.studies.lung.gases import body_of, inputs
from oxyloop.studies.lung.patient import read_gases
from oxyloop.studies.lung.stack import Stack
from safety.errors import InputError
from sim.virtual.lung import AIR
from sim.virtual.person_file import load_person
from sim.virtual.steady import Case, solve

HEADER = "FiO2,PaO2,PaCO2,pH,Hb\n"


def gases(tmp_path, text, home=False):
    (path := tmp_path / "gases.csv").write_text(text)
    return read_gases(path, home)


def test_two_exact_gases_at_90_percent_recover_the_lung():
    cases = published_cases(8000, np.random.default_rng(0), lambda _: None)
    body = body_of(cases.measured._make(column[:200] for column in cases.measured))
    assert solve(Case(body.fio2, *cases.lungs[:200].T, *body[4:])).sao2 == pytest.approx(90, abs=0.5)
    features = inputs(cases.measured)
    stack = Stack(features, cases.lungs)
    assert (
        r2_score(cases.lungs[stack.test], stack.predict(features[stack.test]), multioutput="raw_values").min()
        > 0.99
    )


def test_the_study_shows_what_a_second_gas_gains_and_error_loses(study):
    found = study("lung", "--cases", 1000)
    one, two, noisy = (row["Shunt, %"]["value"] for row in list(found["r2"].values())[:3])
    assert one < noisy < two
    assert "Simulated" in found["data"]


def test_a_home_patients_file_gives_back_their_gases(study, tmp_path):
    fio2 = np.array([AIR, 0.35])
    true = solve(Case(fio2, shunt=0.03, log_sd=1.3, mean_vq=0.5))
    rows = (
        ",".join(f"{value:.3f}" for value in row) + ",14"
        for row in zip(fio2, true.pao2, true.paco2, true.ph, strict=True)
    )
    (tmp_path / "ann.csv").write_text(HEADER + "\n".join(rows))
    found = study("lung", "ann.csv", "--home", "--cases", 2000)
    for row, value in zip(found["lung"].values(), (3, 1.3, 0.5), strict=True):
        assert row["Estimate"]["low"] < value < row["Estimate"]["high"]
    assert all(0.8 < row["Truth inside it"]["value"] < 0.98 for row in found["estimator"].values())
    person = load_person(tmp_path / "ann.toml")
    again = solve(Case(fio2, *(getattr(person, name) for name in Case._fields[1:])))
    assert [*again.pao2, *again.paco2] == pytest.approx([*true.pao2, *true.paco2], rel=0.04)
    assert "not validated for prescribing" in found["conclusions"][0]
    assert "not validated for prescribing" in (tmp_path / "ann.toml").read_text()
    with pytest.raises(InputError, match=r"ann\.toml exists"):
        study("lung", "ann.csv")


def test_units_and_the_order_of_rows_do_not_matter(tmp_path):
    plain = gases(tmp_path, HEADER + "0.21,52.5,45,7.39,14\n0.32,75,45,,\n")
    other = gases(
        tmp_path, "FiO2 (%);pO2 (kPa);pCO2 (kPa);pH;Hb (g/L)\n32;10,0;6,0;7,38;140\n21;7,0;6,0;7,39;\n"
    )
    assert np.array(other) == pytest.approx(np.array(plain), rel=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("rows", "home", "cause"),
    [
        ("0.21,52,44,7.39,14", False, "needs two rows"),
        ("0.21,7,6,7.39,14\n0.32,10,6,,", False, r"put \(kPa\)"),
        ("0.21,52,44,7.39,4\n0.32,70,45,,", False, "haemoglobin is 4 g/dL, outside the 6 to 20"),
        ("0.21,52,44,,14\n0.32,70,45,,", False, "pH on less oxygen is missing"),
        ("0.3,52,44,7.39,14\n0.3,54,45,,", False, "the rise in FiO2"),
        ("0.21,52,80,7.58,14\n0.32,70,80,,", False, "base excess"),
        ("0.21,75,44,7.39,14\n0.4,50,45,,", False, "no lung"),
        ("0.21,105,60,7.35,14\n0.32,170,60,,", False, "no lung"),
        ("0.6,60,40,7.4,12\n0.7,66,40,,", True, "with --home"),
    ],
)
def test_what_it_was_not_trained_on_is_refused(tmp_path, rows, home, cause):
    with pytest.raises(InputError, match=cause):
        gases(tmp_path, HEADER + rows, home)
