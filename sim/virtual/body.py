"""The lung in time: gas in each compartment, gas in the veins, and the reflexes that set breathing."""

from typing import NamedTuple

import numpy as np

from sim.virtual.blood import Blood, Values
from sim.virtual.lung import ML_PER_L_MMHG, PERFUSION, Gases, compartments, exchange
from sim.virtual.person import Person
from sim.virtual.steady import Case, Steady, solve
from sim.virtual.supply import at_least, at_most, cannula_fio2, purity_percent

TISSUE_CO2 = 8.0  # what lung tissue holds, in the unit of `airing`
LEAST_MMHG = 0.5
VOLUME_WITH_BLOOD = 0.7  # this share of the lung's gas lies where the blood goes, the rest where the air does
REFLEX_LAG_S = 40.0
LEAST_VENOUS_SHARE = 0.12  # of the blood's capacity; tissues cannot take the rest


class Demand(NamedTuple):
    """What life asks of a body in one second."""

    vo2_ml_min: Values
    vco2_ml_min: Values
    cardiac_output_lpm: Values
    drive: Values
    """Ventilation as a multiple of the resting one, before reflexes."""
    airflow: Values
    """A further multiple that swings from breath to breath: 0 in an apnoea."""
    reflex: Values
    """How awake the reflexes are, from 0 to 1."""
    shunt: Values
    efficiency: Values
    """The share of the usual alveolar ventilation that each litre breathed still gives."""
    caught: Values
    """The share of the cannula's flow that is breathed in."""


def resting_ventilation_lpm(person: Person) -> Values:
    vq = PERFUSION @ compartments(person.mean_vq, person.log_sd)
    return person.cardiac_output_lpm * (1 - person.shunt) * vq / (1 - person.dead_space)


def resting_case(person: Person, flow_lpm: Values) -> Case:
    purity = purity_percent(person, flow_lpm)
    fio2 = cannula_fio2(flow_lpm, purity, person.inspiratory_share, resting_ventilation_lpm(person))
    return Case(fio2, *(getattr(person, name) for name in Case._fields[1:]))


def at_rest(person: Person) -> Steady:
    """Sitting awake on the prescribed flow."""
    return solve(resting_case(person, person.prescribed_flow))


class Body:
    """One person, or a `stack` of them. It starts at rest on the prescribed flow."""

    def __init__(self, person: Person) -> None:
        rest = at_rest(person)
        alone = (..., 0) if np.ndim(person.shunt) == 0 else ...
        self._person = person
        self._blood = Blood(person.haemoglobin_g_dl, person.p50_mmhg, person.base_excess)
        self._gases = Gases(*(part[alone][()] for part in rest.gases))
        self.sao2, self.pao2, self.paco2 = (part[alone][()] for part in rest[:3])
        self.resting_sao2, self._resting_paco2 = self.sao2, self.paco2
        self._resting_lpm = self.ventilation_lpm = resting_ventilation_lpm(person)
        self._resting_blood_lpm = person.cardiac_output_lpm * (1 - person.shunt)
        # Exertion opens more capillaries, so diffusing capacity keeps pace with blood flow.
        self._diffusion = person.diffusion_ml_min_mmhg / self._resting_blood_lpm
        vq = compartments(person.mean_vq, person.log_sd)
        self._airing = ML_PER_L_MMHG * vq
        volume = VOLUME_WITH_BLOOD + (1 - VOLUME_WITH_BLOOD) * vq / (PERFUSION @ vq)
        self._store = 60 * ML_PER_L_MMHG * person.lung_volume_l * volume
        # Capillary blood and tissue share each compartment's store, which also keeps a 1 s step stable.
        self._capillary_o2 = 0.4 * self._blood.capacity / person.p50_mmhg
        self._urge = 0.0

    def breathe(self, demand: Demand, flow_lpm: Values, purity_percent: Values) -> None:
        """One second on a nasal cannula."""
        person = self._person
        # Oxygen takes away the hypoxic urge. Where the response to CO2 is weak, PaCO2 then climbs.
        urge = person.co2_response * (self.paco2 - self._resting_paco2)
        urge = urge + person.hypoxic_response * (self.resting_sao2 - self.sao2)
        self._urge = self._urge + (demand.reflex * urge - self._urge) / REFLEX_LAG_S
        drive = demand.drive * (1.0 + self._urge / (1.0 + 1.5 * abs(self._urge)))
        self.ventilation_lpm = self._resting_lpm * drive
        # Big breaths dilute the oxygen, but what flows during an apnoea is lost.
        diluting_lpm = self.ventilation_lpm * at_least(demand.airflow, 1.0)
        self._exchange(demand, drive, cannula_fio2(flow_lpm, purity_percent, demand.caught, diluting_lpm))

    def _exchange(self, demand: Demand, drive: Values, fio2: Values) -> None:
        """One second of breathing this gas, at `drive` times the resting ventilation."""
        person, blood, gases = self._person, self._blood, self._gases
        vo2, vco2, output_lpm, _, airflow, _, shunt, efficiency, _ = demand
        blood_lpm = output_lpm * (1.0 - shunt)
        pace = blood_lpm / self._resting_blood_lpm
        airing = self._airing * (drive * airflow * efficiency / pace)
        o2_gain, co2_gain, uptake, output = exchange(blood, gases, airing, fio2, self._diffusion)
        store = self._store / blood_lpm + airing
        uptake, output = blood_lpm * PERFUSION.dot(uptake), blood_lpm * PERFUSION.dot(output)
        o2, co2 = gases.venous_o2 + uptake / output_lpm, gases.venous_co2 - output / output_lpm
        self.pao2, self.paco2 = blood.refine(self.pao2, self.paco2, o2, co2)
        self.sao2 = at_most(blood.sao2(o2, self.pao2), 100.0)
        venous_o2 = gases.venous_o2 + (uptake - vo2) / (60.0 * person.o2_store_l)
        self._gases = Gases(
            np.maximum(gases.po2 + o2_gain / (store + self._capillary_o2), LEAST_MMHG),
            np.maximum(gases.pco2 + co2_gain / (store + TISSUE_CO2), LEAST_MMHG),
            at_least(venous_o2, LEAST_VENOUS_SHARE * blood.capacity),
            gases.venous_co2 + (vco2 - output) / (60.0 * person.co2_store_l),
        )
