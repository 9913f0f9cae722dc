"""One measurement, with what it is compared to."""

import math
from dataclasses import dataclass


@dataclass
class Figure:
    name: str
    value: float
    unit: str = ""
    baseline: float | None = None
    baseline_name: str = ""
    # Targets apply to the ratio if there is a baseline, else to the value.
    at_most: float | None = None
    at_least: float | None = None

    @property
    def judged(self):
        return self.value / self.baseline if self.baseline else self.value

    @property
    def met(self):
        if self.at_most is None and self.at_least is None:
            return None
        return self.judged <= self.at_most if self.at_most is not None else self.judged >= self.at_least

    def __str__(self):
        text = f"{self.name}: {self._shown(self.value)}"
        if self.baseline:
            text += f" against {self._shown(self.baseline)} for {self.baseline_name} = {self.judged:.2f}x"
        if self.met is not None:
            target = f"at most {self.at_most:g}" if self.at_most is not None else f"at least {self.at_least:g}"
            text += f" (target: {target})"
        return {True: "ok      ", False: "MISSED  ", None: "        "}[self.met] + text

    def _shown(self, value):
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + (f" {self.unit}" if self.unit else "")


def percentile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]
