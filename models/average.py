"""A running average."""

from dataclasses import dataclass


@dataclass(slots=True)
class Average:
    """The plain mean of the first `span` values, and an exponential one from then on."""

    span: float
    value: float = 0.0
    count: float = 0.0

    def add(self, sample: float) -> float:
        if self.count < self.span:
            self.count += 1
        self.value += (sample - self.value) / self.count
        return self.value
