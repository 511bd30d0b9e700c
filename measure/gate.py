"""Measure how often the regression gate raises an alarm: python -m measure.gate

Exits with 1 on over 5% of false alarms, or if it finds under 90% of rises in the first design.
"""

from tests.pipeline.compare.simulation import alarms, verdicts

EQUAL, RISEN, TRADED = (0.2, 0.2), (0.25, 0.2), (0.1, 0.3)
DESIGNS = {
    "hard patients and items are hard for both": {},
    "errors are independent": {"by_patient": 0, "by_item": 0},
    "each model also has hard patients of its own": {"own": 0.1},
    "it has only those": {"by_patient": 0, "by_item": 0, "own": 0.3},
    "the first, with 30 patients": {"patients": 30},
}


def main() -> int:
    print("design | false alarms | rises found | trades called better | trades that fail")
    alarm_rates = []
    for name, design in DESIGNS.items():
        traded = verdicts(EQUAL, TRADED, **design)
        alarm_rates.append([alarms(EQUAL, rates, **design) for rates in (EQUAL, RISEN)])
        shares = (*alarm_rates[-1], traded["better"], traded["worse"] + traded["traded"])
        print(name, *(f"{share:.1%}" for share in shares), sep=" | ")
    return 0 if max(false for false, _ in alarm_rates) <= 0.05 and alarm_rates[0][1] >= 0.9 else 1


if __name__ == "__main__":
    raise SystemExit(main())
