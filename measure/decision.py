"""Run the decision marts' SQL on 1,000 seeded cohorts: false gaps, thresholds and power.

Run it from the clone's top: python -m measure.decision. Exits with 1 if a promise is broken.
"""

import numpy as np

from tests.decision.simulation import false_alarms, false_alarms_by_case_mix, power, thresholds

COHORTS, ALPHA = 1000, 0.05
GROUPS = ([(20, 20)], [(10, 90)], [(150, 150)], [(50, 50), (12, 28, 40, 20), (85, 15)])
RISKS = {
    "calibrated": lambda margin: 1 / (1 + np.exp(margin)),
    "overconfident": lambda margin: 1 / (1 + np.exp(margin / 1.6)),
    "uninformative": lambda margin: 0.105 + 0 * margin,
}


def main() -> int:
    held = []
    for sizes in GROUPS:
        shares = [false_alarms(COHORTS, sizes, rate) for rate in (0.05, 0.2, 0.5)]
        print(f"False gaps among {sizes}: {', '.join(f'{share:.1%}' for share in shares)}")
        held.append(max(shares) <= ALPHA)
    shares = [false_alarms_by_case_mix(COHORTS, n, constant_share=0) for n in (100, 200, 600)]
    print(f"False gaps from case mix: {', '.join(f'{share:.1%}' for share in shares)}")
    held.append(max(shares) <= ALPHA)
    for name, risk_at in RISKS.items():
        chosen = thresholds(COHORTS, 300, 0.1, risk_at)
        true, seen = ((chosen[column] > 0.1).mean() for column in ("true_risk", "risk"))
        print(
            f"A threshold for 10% errors, {name}: takes {chosen['coverage'].mean():.0%}; its true"
            f" risk is higher in {true:.1%}, and that on the unseen half in {seen:.1%}"
        )
        held.append(true <= ALPHA)
    for case in (
        (0.1, 0.05, "hallucination_rate"),
        (0.3, 0.1, "hallucination_rate"),
        (0.25, 0.1, "skill"),
    ):
        needed, achieved = power(COHORTS, *case)
        print(f"{case}: {needed} patients give a power of {achieved:.1%}")
        held.append(abs(achieved - 0.8) <= ALPHA)
    return int(not all(held))


if __name__ == "__main__":
    raise SystemExit(main())
