import numpy as np
import pytest

from sim.virtual.blood import Blood, po2_at, saturation_at
from sim.virtual.lung import AIR, PERFUSION
from sim.virtual.steady import Case, admixture_percent, alveolar_po2, solve

HEALTHY = Case(AIR, shunt=0.01, log_sd=0.4, mean_vq=0.85)


def test_the_curve_passes_through_the_textbook_points_and_inverts():
    po2 = np.array([26.86, 40, 60, 100])
    assert saturation_at(po2) == pytest.approx([0.5, 0.75, 0.905, 0.977], abs=0.003)
    assert po2_at(saturation_at(po2)) == pytest.approx(po2)


@pytest.mark.parametrize("p50", [20, 26.8, 33])
def test_normal_blood_is_half_saturated_at_its_p50(p50):
    blood = Blood(15, p50, 0)
    assert blood.contents(p50, 40)[2] == pytest.approx(0.5, abs=0.001)
    assert blood.ph(40) == pytest.approx(7.4)


def test_blood_carries_textbook_amounts_with_the_bohr_and_haldane_effects():
    blood = Blood(15, 26.8, 0)
    assert blood.contents(100, 40)[0] == pytest.approx(205, rel=0.02)
    # By Douglas's equation: 572 mL/L in plasma, times 0.799 for the red cells.
    assert blood.contents(100, 40)[1] == pytest.approx(457, abs=1)
    assert blood.contents(50, 60)[2] < blood.contents(50, 40)[2] - 0.03
    assert blood.contents(40, 40)[1] > blood.contents(100, 40)[1] + 3


def test_a_healthy_lung_gives_a_normal_blood_gas():
    found = solve(HEALTHY)
    assert 85 < found.pao2[0] < 100
    assert 37 < found.paco2[0] < 44
    assert 7.37 < found.ph[0] < 7.43


def test_a_perfect_lung_obeys_the_alveolar_gas_equation():
    case = HEALTHY._replace(shunt=0, log_sd=0.001, fio2=0.4)
    found = solve(case)
    assert found.pao2 == pytest.approx(alveolar_po2(case, found.paco2), abs=0.1)


def test_pure_shunt_is_all_of_the_admixture():
    case = HEALTHY._replace(shunt=0.25, log_sd=0.001, fio2=0.5)
    found = solve(case)
    assert admixture_percent(case, found.pao2, found.paco2) == pytest.approx(25, abs=0.5)


def test_oxygen_mends_mismatch_and_a_diffusion_limit_but_not_a_shunt():
    def on(fio2, **change):
        return solve(HEALTHY._replace(fio2=fio2, **change)).sao2[0]

    for fault in {"log_sd": 1.5, "mean_vq": 0.5}, {"diffusion_ml_min_mmhg": 6}:
        assert on(AIR, **fault) < 90
        assert on(0.6, **fault) > 98
    assert on(0.6, shunt=0.35) < 95


def test_all_the_co2_made_is_breathed_out():
    gases = solve(HEALTHY._replace(log_sd=1.2, shunt=0)).gases
    leaving = Blood(14, 26.8, 0).contents(gases.po2, gases.pco2)
    assert 5 * (PERFUSION @ leaving[0] - gases.venous_o2) == pytest.approx(250, abs=0.1)
    assert 5 * (gases.venous_co2 - PERFUSION @ leaving[1]) == pytest.approx(200, abs=0.1)


def test_cases_solve_together_as_they_do_alone_and_an_impossible_one_is_nan():
    case = HEALTHY._replace(log_sd=np.array([0.4, 2.0, 1.0]), mean_vq=np.array([0.9, 0.6, 0.05]))
    together = solve(case)
    assert together.sao2[1] == pytest.approx(solve(HEALTHY._replace(log_sd=2.0, mean_vq=0.6)).sao2[0])
    assert np.isnan(together.sao2).tolist() == [False, False, True]
    richer = case._replace(fio2=0.9)
    assert solve(richer, start=together).pao2 == pytest.approx(solve(richer).pao2, rel=1e-4, nan_ok=True)
